// Package look is the terminal interface's colours, and the measuring of its lines.
//
// A line is a string with no line feed or tab, whose only escape sequences are those
// of a [Theme], each closed within the line. Text from outside becomes one through [Clean].
package look

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/pawl-runtime/pawl/internal/plain"
)

// A Theme paints text. It keeps to the terminal's own sixteen colours, which suit
// any background, except where it sets a background itself.
type Theme struct {
	Light bool // the terminal's background is
	Plain bool // no colours, as NO_COLOR asks; bold and the like stay
}

func style(on, off, text string) string {
	if text == "" {
		return ""
	}
	return "\x1b[" + on + "m" + text + "\x1b[" + off + "m"
}

func (t Theme) colour(on, off, text string) string {
	if t.Plain {
		return text
	}
	return style(on, off, text)
}

func (t Theme) either(dark, light string) string {
	if t.Light {
		return light
	}
	return dark
}

// Bold is for what the eye should find first.
func (Theme) Bold(text string) string { return style("1", "22", text) }

// Dim is for what it may skip.
func (Theme) Dim(text string) string { return style("2", "22", text) }

// Italic is for emphasis.
func (Theme) Italic(text string) string { return style("3", "23", text) }

// Accent marks what is chosen, and names.
func (t Theme) Accent(text string) string { return t.colour(t.either("36", "34"), "39", text) }

// Good marks success.
func (t Theme) Good(text string) string { return t.colour("32", "39", text) }

// Bad marks failure.
func (t Theme) Bad(text string) string { return t.colour("31", "39", text) }

// Warn marks what needs a person. Yellow cannot be read on white.
func (t Theme) Warn(text string) string { return t.colour(t.either("33", "35"), "39", text) }

// Added is the background of a diff's new lines.
func (t Theme) Added(text string) string {
	return t.colour(t.either("48;5;22", "48;5;194"), "49", text)
}

// Removed is the background of a diff's old lines.
func (t Theme) Removed(text string) string {
	return t.colour(t.either("48;5;52", "48;5;224"), "49", text)
}

// Clean spells out what a terminal would obey, and turns tabs into spaces. Line feeds stay.
func Clean(text string) string {
	return strings.ReplaceAll(plain.Visible(strings.ReplaceAll(text, "\r\n", "\n")), "\t", "    ")
}

// Width returns how many cells a line takes.
func Width(line string) int { return ansi.StringWidth(line) }

// Fit cuts a line to width cells, and marks the cut.
func Fit(line string, width int) string { return ansi.Truncate(line, max(width, 1), "…") }

// Wrap breaks clean, unpainted text into lines of at most width cells, between words where it can.
func Wrap(text string, width int) []string {
	return strings.Split(ansi.Wrap(text, max(width, 2), ""), "\n")
}

// Fold breaks clean, unpainted text into lines of at most width cells, and keeps every space.
func Fold(text string, width int) []string {
	return strings.Split(ansi.Hardwrap(text, max(width, 2), true), "\n")
}

// Paint returns each line after a prefix, painted by paint.
func Paint(prefix string, lines []string, paint func(string) string) []string {
	painted := make([]string, len(lines))
	for i, line := range lines {
		painted[i] = prefix + paint(line)
	}
	return painted
}
