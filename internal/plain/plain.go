// Package plain makes text fit to read, above all that from outside.
package plain

import (
	"fmt"
	"strings"
	"unicode"
)

// Output returns what a person would have seen of a command's output: no escape
// sequences, of a line that was redrawn only its last state, and U+FFFD for each
// run of bytes that are not text.
func Output(raw string) string {
	raw = strings.ToValidUTF8(raw, "\uFFFD")
	out := make([]byte, 0, len(raw))
	lineStart, redraw := 0, false
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '\x1b':
			i += escapeLength(raw[i:]) - 1
		case c == '\r':
			redraw = true
		case c == '\n':
			out = append(out, c)
			lineStart, redraw = len(out), false
		case c < ' ' && c != '\t' || c == '\x7f':
			if !strings.HasSuffix(string(out[max(0, len(out)-3):]), "\uFFFD") {
				out = append(out, "\uFFFD"...)
			}
		default:
			if redraw {
				out, redraw = out[:lineStart], false
			}
			out = append(out, c)
		}
	}
	return string(out)
}

// escapeLength measures the ECMA-48 sequence that s starts with. One that is
// malformed is only its ESC, so that no text is swallowed.
func escapeLength(s string) int {
	skip := func(i int, low, high byte) int {
		for i < len(s) && low <= s[i] && s[i] <= high {
			i++
		}
		return i
	}
	end := skip(1, ' ', '/')
	switch {
	case strings.HasPrefix(s, "\x1b["):
		end = skip(2, ' ', '?')
	case strings.HasPrefix(s, "\x1b]"):
		if n := strings.IndexAny(s[2:], "\a\x1b\n"); n >= 0 && s[2+n] == '\a' {
			return 2 + n + 1
		} else if n >= 0 && s[2+n] == '\x1b' {
			return 2 + n // its terminator is a sequence too
		}
		return 1
	}
	if end < len(s) && '0' <= s[end] && s[end] <= '~' {
		return end + 1
	}
	return 1
}

// Visible spells out every character that a terminal would obey or that could
// disguise the text around it. Line feeds and tabs stay.
func Visible(text string) string {
	if !strings.ContainsFunc(text, hidden) {
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	var out strings.Builder
	for _, r := range text {
		switch {
		case !hidden(r):
			out.WriteRune(r)
		case r < 0x80:
			fmt.Fprintf(&out, `\x%02x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

func hidden(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || r > 0xff && unicode.Is(unicode.Bidi_Control, r))
}

// Line returns text as one visible line of at most width characters.
func Line(text string, width int) string {
	line := []rune(Visible(strings.Join(strings.Fields(fmt.Sprintf("%.*s", 4*width, text)), " ")))
	if len(line) > width {
		line = append(line[:max(width-1, 0)], '…')
	}
	return string(line)
}

// Count is "1 file" or "2 files".
func Count[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
