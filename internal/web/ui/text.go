// Package ui is the parts that pages are made of. Their styles are in base.css.
//
// Markup is built from typed nodes, which escape all text, and nothing here or above uses g.Raw.
package ui

import (
	"fmt"
	"hash/crc32"
	"net/url"
	"strconv"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
)

// HTML renders a node.
func HTML(n g.Node) string {
	var out strings.Builder
	_ = g.Group{n}.Render(&out) // to memory
	return out.String()
}

// Text is for what a user, a model or a tool wrote. It spells out the characters that could disguise their neighbours.
func Text(text string) g.Node { return g.Text(plain.Visible(strings.ReplaceAll(text, "\r\n", "\n"))) }

// Line is [Text] on one line, of a length that a row can hold.
func Line(text string) g.Node { return g.Text(plain.Line(text, 300)) }

// Sentence makes one of a phrase, such as an error. A first word that may be a name, as of a file, keeps its case.
func Sentence(phrase string) string {
	if phrase == "" {
		return ""
	}
	if word, _, _ := strings.Cut(phrase, " "); strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" {
		phrase = strings.ToUpper(phrase[:1]) + phrase[1:]
	}
	return strings.TrimSuffix(phrase, ".") + "."
}

// Size shortens a number of bytes.
func Size(n int64) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n, " B")
	case n < 1e6:
		return fmt.Sprintf("%.1f kB", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(n)/1e6)
}

// Share is a part of a whole, in percent.
func Share(part, whole int64) string { return fmt.Sprintf("%d%%", 100*part/max(whole, 1)) }

// Cost never shows an unknown price as zero.
func Cost(u event.Usage) string {
	text := fmt.Sprintf("$%.2f", u.Cost)
	if 0 < u.Cost && u.Cost < 0.1 {
		text = fmt.Sprintf("$%.4f", u.Cost)
	}
	if u.Unpriced && u.Cost == 0 {
		return "unpriced"
	}
	if u.Unpriced {
		return text + " + unpriced"
	}
	return text
}

// Span says how long something took. From ten seconds on it agrees with time.js.
func Span(d time.Duration) string {
	switch s := int(d.Seconds()); {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case s < 10:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %ds", s/60, s%60)
	default:
		return fmt.Sprintf("%dh %dm", s/3600, s%3600/60)
	}
}

// Duration is [Span] as a node.
func Duration(d time.Duration) g.Node { return g.Text(Span(d)) }

// The browser words these times, since it knows the zone and goes on counting.

// Ago shows an age, such as 5m.
func Ago(t time.Time) g.Node { return moment("ago", t) }

// When shows a date and a time.
func When(t time.Time) g.Node { return moment("when", t) }

// Clock counts the seconds since a time, or until it.
func Clock(t time.Time) g.Node { return moment("clock", t) }

func moment(as string, t time.Time) g.Node {
	if t.IsZero() {
		return nil
	}
	return h.Time(h.Data("as", as), h.DateTime(t.UTC().Format("2006-01-02T15:04:05.000Z")))
}

// Path fills in each %s of a format with a part that stays one segment.
func Path(format string, parts ...string) string {
	escaped := make([]any, len(parts))
	for i, part := range parts {
		escaped[i] = url.PathEscape(part)
	}
	return fmt.Sprintf(format, escaped...)
}

// WithQuery sets parameters of a path, from names and values in turn. An empty value takes one out.
func WithQuery(path string, pairs ...string) string {
	path, raw, _ := strings.Cut(path, "?")
	query, _ := url.ParseQuery(raw)
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Del(pairs[i])
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// Itoa is for attributes.
func Itoa[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

// Digest is short, and changes when a text does.
func Digest(text string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(text))), 36)
}
