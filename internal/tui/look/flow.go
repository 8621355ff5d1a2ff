package look

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/pawl-runtime/pawl/internal/syntax"
)

// A Style is a set of ways to paint text. Of several colours, the last in this list shows.
type Style uint16

// The styles.
const (
	Bold Style = 1 << iota
	Dim
	Italic
	Underline
	Strike
	Reverse
	Accent
	Good
	Bad
	Warn
	Keyword
	Quoted
	Literal
)

// Styled paints clean text in a style.
func (t Theme) Styled(s Style, text string) string {
	switch {
	case s == 0:
		return text
	case s&Literal != 0: // bright on dark, to be read on the backgrounds of a diff
		text = t.colour(t.either("96", "34"), "39", text)
	case s&Quoted != 0:
		text = t.colour(t.either("92", "32"), "39", text)
	case s&Keyword != 0:
		text = t.colour(t.either("95", "35"), "39", text)
	case s&Warn != 0:
		text = t.Warn(text)
	case s&Bad != 0:
		text = t.Bad(text)
	case s&Good != 0:
		text = t.Good(text)
	case s&Accent != 0:
		text = t.Accent(text)
	}
	for i, code := range [...][2]string{{"1", "22"}, {"2", "22"}, {"3", "23"}, {"4", "24"}, {"9", "29"}, {"7", "27"}} {
		if s&(1<<i) != 0 {
			text = style(code[0], code[1], text)
		}
	}
	return text
}

// Within returns a line that is sure to take at most width cells.
func Within(line string, width int) string {
	for room := width; len(line) > width && Width(line) > width; room-- {
		if room < 1 {
			return ""
		}
		line = Fit(line, room)
	}
	return line
}

// A Flow breaks styled text into lines as it comes, and never inside a character.
type Flow struct {
	Theme Theme
	Width int
	// Verbatim keeps every space and fills every line, as code needs. Otherwise lines break between words.
	Verbatim bool

	cells []cell // of the line being filled
	used  int
	lines []string
}

type cell struct {
	text  string
	width int
	style Style
}

// Write adds text from outside, which it cleans. A line feed ends a line.
func (f *Flow) Write(text string, s Style) {
	text = f.rejoin(Clean(text))
	for text != "" {
		c := cell{text[:1], 1, s}
		if text[0] >= utf8.RuneSelf || len(text) > 1 && text[1] >= utf8.RuneSelf {
			c.text, c.width = ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
		}
		if text = text[len(c.text):]; c.text == "\n" {
			f.Break()
			continue
		}
		f.cells, f.used = append(f.cells, c), f.used+c.width
		f.spill()
	}
}

// rejoin gives the last cell what text has of its character, such as an accent, and returns the rest.
func (f *Flow) rejoin(text string) string {
	const longest = 64 // bytes of a character that is still added to
	if len(f.cells) == 0 || text == "" {
		return text
	}
	last := &f.cells[len(f.cells)-1]
	if len(last.text) > longest || len(last.text) == 1 && text[0] < utf8.RuneSelf {
		return text
	}
	joined, width := ansi.FirstGraphemeCluster(last.text+text, ansi.GraphemeWidth)
	if len(joined) <= len(last.text) {
		return text
	}
	text = text[len(joined)-len(last.text):]
	f.used += width - last.width
	last.text, last.width = joined, width
	f.spill()
	return text
}

// spill ends lines until the rest fits. Cells of no width count too, so that a line is never endless.
func (f *Flow) spill() {
	for len(f.cells) > 1 && (f.used > f.Width || len(f.cells) > 2*f.Width) {
		fits := 1
		for used := f.cells[0].width; fits < len(f.cells)-1 && used+f.cells[fits].width <= f.Width; fits++ {
			used += f.cells[fits].width
		}
		end := fits
		for !f.Verbatim && end > 0 && !f.breaksBefore(end) {
			end--
		}
		if end == 0 {
			end = fits
		}
		f.end(end)
	}
}

func (f *Flow) breaksBefore(i int) bool {
	before, after := f.cells[i-1], f.cells[i]
	if after.text == " " {
		return before.text != " "
	}
	// Wide scripts have no spaces, and break anywhere but before a closing mark.
	return (before.width > 1 || after.width > 1) && !strings.ContainsAny(after.text, "、。，．！？：；）」』,.!?:;)")
}

// end makes a line of the first n cells.
func (f *Flow) end(n int) {
	var line, run strings.Builder
	for i, c := range f.cells[:n] {
		run.WriteString(c.text)
		f.used -= c.width
		if i == n-1 || f.cells[i+1].style != c.style {
			line.WriteString(f.Theme.Styled(c.style, run.String()))
			run.Reset()
		}
	}
	f.lines = append(f.lines, line.String())
	for ; !f.Verbatim && n < len(f.cells) && f.cells[n].text == " "; n++ {
		f.used--
	}
	f.cells = slices.Delete(f.cells, 0, n)
}

// Break ends the line, even if it is empty.
func (f *Flow) Break() {
	f.spill()
	f.end(len(f.cells))
}

// Take returns the lines that have been ended since it was last called.
func (f *Flow) Take() []string {
	lines := f.lines
	f.lines = nil
	return lines
}

// Close ends the line unless it is empty, and returns what [Flow.Take] does.
func (f *Flow) Close() []string {
	if len(f.cells) > 0 {
		f.Break()
	}
	return f.Take()
}

// Clone returns a flow that goes on from the same place, and shares nothing.
func (f *Flow) Clone() Flow {
	c := *f
	c.cells, c.lines = slices.Clone(f.cells), slices.Clone(f.lines)
	return c
}

// Code is Write for a piece of source code.
func (f *Flow) Code(text string, k syntax.Kind) {
	f.Write(text, [...]Style{syntax.Keyword: Keyword, syntax.Quoted: Quoted, syntax.Literal: Literal, syntax.Comment: Dim, syntax.Added: Good, syntax.Removed: Bad}[k])
}
