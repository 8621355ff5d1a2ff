package conversation

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// How much of an entry is shown unless it is open.
const (
	promptRows  = 10
	toldRows    = 20
	outputRows  = 4
	failureRows = 8
	diffRows    = 30
	groupRows   = 8
)

const (
	maxTail    = 4 << 10 // bytes that are looked at of a text whose end is shown
	maxSubject = 400     // characters
)

// A page is what entries are laid out on.
type page struct {
	look.Theme
	width int
	open  bool      // nothing is left out
	key   string    // that shows the rest, or empty if what is left out goes unsaid
	now   time.Time // zero if nothing runs
}

// wrap breaks text between words, for lines behind a margin.
func (p page) wrap(text string, style look.Style, margin int) []string {
	flow := look.Flow{Theme: p.Theme, Width: p.width - margin}
	flow.Write(text, style)
	return flow.Close()
}

// start is like wrap, but unless the page is open it keeps to the first rows.
func (p page) start(text string, style look.Style, margin, rows int) []string {
	if p.open {
		return p.wrap(text, style, margin)
	}
	var lines []string
	for text != "" && len(lines) <= rows {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		lines = append(lines, p.wrap(fmt.Sprintf("%.*s\n", 2*(rows+1)*max(p.width, 1), line), style, margin)...)
	}
	switch left := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; {
	case len(lines) <= rows:
		return lines
	case text == "":
		return append(lines[:rows-1], p.Dim("… "+p.key+" shows the rest"))
	default:
		return append(lines[:rows-1], p.more(left+len(lines)-rows+1, "more"))
	}
}

func (p page) more(n int, which string) string {
	return p.Dim("… " + plain.Count(n, which+" line", which+" lines") + " (" + p.key + ")")
}

// output sets off what a tool printed: all of it if the page is open, and otherwise its last lines.
func (p page) output(text string, rows int) []string {
	if text = strings.TrimRight(text, " \t\r\n"); text == "" {
		return nil
	}
	bar := "  " + p.Dim("│") + " "
	if p.open {
		flow := look.Flow{Theme: p.Theme, Width: p.width - 4, Verbatim: true}
		flow.Write(text, 0)
		return hang(bar, bar, flow.Close())
	}
	first := len(text)
	for n := 0; n < rows && first > 0; n++ {
		first = strings.LastIndexByte(text[:first-1], '\n') + 1
	}
	var lines []string
	switch hidden := strings.Count(text[:first], "\n"); {
	case hidden == 0, p.key == "":
	case hidden == 1: // saying so would take as much room
		first = 0
	default:
		lines = append(lines, p.more(hidden, "earlier"))
	}
	for line := range strings.SplitSeq(text[first:], "\n") {
		line = fmt.Sprintf("%.*s", 2*max(p.width, 1), strings.TrimSuffix(line, "\r"))
		lines = append(lines, p.Dim(look.Fit(look.Clean(line), p.width-4)))
	}
	return hang(bar, bar, lines)
}

// within makes sure that lines fit.
func (p page) within(lines []string) []string {
	for i, line := range lines {
		lines[i] = look.Within(line, p.width)
	}
	return lines
}

// hang puts first before the first line, and rest before the others.
func hang(first, rest string, lines []string) []string {
	for i, line := range lines {
		lines[i], first = first+line, rest
		if line == "" {
			lines[i] = strings.TrimRight(lines[i], " ")
		}
	}
	return lines
}

// oneLine returns text as a clean line of at most so many characters.
func oneLine(text string, most int) string { return plain.Line(text, most) }

// fit returns text as a clean line of at most width cells.
func fit(text string, width int) string { return look.Fit(oneLine(text, 2*max(width, 1)), width) }

// tail returns the last bytes of text, from the start of a character.
func tail(text string, size int) string {
	i := max(len(text)-size, 0)
	for i < len(text) && !utf8.RuneStart(text[i]) {
		i++
	}
	return text[i:]
}

func duration(d time.Duration) string {
	switch s := int(d / time.Second); {
	case s < 1:
		return fmt.Sprintf("%.1fs", max(d, 0).Truncate(100*time.Millisecond).Seconds())
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %02ds", s/60, s%60)
	default:
		return fmt.Sprintf("%dh %02dm", s/3600, s/60%60)
	}
}
