// Package markdown turns Markdown into lines for a terminal, as it arrives.
//
// It reads the Markdown that models write, and departs from CommonMark where that would
// let later text change a line that is already in the scrollback: a line break stays one,
// emphasis ends with its line, a heading starts with #, a row of a table starts with |,
// and a link has its address in place.
//
// Every decision rests on a bounded stretch of text, and waits until that is there. So the
// lines do not depend on how the text was cut into fragments, and the cost is linear.
package markdown

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/syntax"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// The limits of looking ahead, in bytes.
const (
	maxHead = 160  // of a line, which say what kind of block it is
	maxSpan = 1024 // of emphasis, inline code or a link
	maxRow  = 4096 // of a line of code that are highlighted together, or of a table's row
)

// Render returns the lines of a whole text.
func Render(t look.Theme, text string, width int) []string {
	s := NewStream(t, width)
	return append(s.Write(text), s.Close()...)
}

// A Stream renders a text that arrives in fragments.
type Stream struct {
	theme look.Theme
	width int
	rest  string   // has arrived, and has yet to be read
	out   []string // final, and yet to be handed over

	nest  []container
	gap   bool // an empty line is due before the next
	begun bool // a line has been put out
	fence fence
	table table

	// These are of the line of source that is being read.
	kind      kind
	inline    inline
	highlight syntax.Highlighter
}

type kind int

const (
	undecided kind = iota
	prose
	code
	row
)

// NewStream returns a stream whose lines take at most width cells.
func NewStream(t look.Theme, width int) *Stream { return &Stream{theme: t, width: width} }

// Resize applies to the lines that are not yet final.
func (s *Stream) Resize(t look.Theme, width int) {
	s.theme, s.width = t, width
	s.inline.flow.Theme, s.inline.flow.Width = t, s.room()
}

// Write takes a fragment, and returns the lines that can no longer change.
func (s *Stream) Write(fragment string) []string {
	s.rest += fragment
	for s.rest != "" {
		line, after, whole := strings.Cut(s.rest, "\n")
		if !s.read(strings.TrimSuffix(line, "\r"), whole) {
			break
		}
		s.rest = after
	}
	return s.take()
}

// Close ends the text, and returns its last lines.
func (s *Stream) Close() []string {
	if s.rest != "" || s.kind != undecided {
		s.read(strings.TrimSuffix(s.rest, "\r"), true)
		s.rest = ""
	}
	s.endTable()
	if !s.inline.hopeful {
		s.endFence()
	}
	return s.take()
}

// Live returns the lines that are not yet final, as they stand.
func (s *Stream) Live() []string {
	c := *s
	c.nest, c.table.rows, c.inline.flow = slices.Clone(s.nest), slices.Clip(s.table.rows), s.inline.flow.Clone()
	c.inline.hopeful = true
	if c.kind == undecided && strings.Trim(c.rest, " `*#-") == "" {
		c.rest = "" // half a marker would flicker
	}
	return c.Close()
}

func (s *Stream) take() []string {
	out := s.out
	s.out = nil
	return out
}

// read goes as far as it can into what is there of a line, and reports whether it got to the end.
func (s *Stream) read(line string, whole bool) bool {
	size := len(line)
	if s.kind == undecided {
		if !whole && len(line) <= maxHead {
			return false
		}
		line = line[s.begin(line[:min(len(line), maxHead)], len(line) <= maxHead):]
	}
	if s.kind == row {
		if len(line) > maxRow {
			s.endTable()
			s.beginLine(prose, 0)
		} else if whole {
			s.addRow(line)
		}
	}
	switch s.kind {
	case prose:
		line = line[s.inline.read(line, whole):]
	case code:
		for len(line) > maxRow {
			n := runeStart(line, maxRow)
			s.highlight.Line(line[:n], s.inline.flow.Code)
			line = line[n:]
		}
		if whole {
			s.highlight.Line(line, s.inline.flow.Code)
			s.inline.flow.Break()
		}
	}
	if !whole {
		s.put(s.inline.flow.Take()...)
		s.rest = s.rest[size-len(line):]
		return false
	}
	s.put(s.inline.flow.Close()...)
	if s.kind == prose && len(s.nest) > 0 && s.nest[len(s.nest)-1].marker != "" {
		s.put("") // an empty item
	}
	s.kind = undecided
	return true
}

// runeStart returns the offset at or just before i at which text can be cut.
func runeStart(text string, i int) int {
	for n := i; n > i-utf8.UTFMax; n-- {
		if utf8.RuneStart(text[n]) {
			return n
		}
	}
	return i
}

func (s *Stream) beginLine(k kind, style look.Style) {
	s.kind = k
	s.inline = inline{flow: look.Flow{Theme: s.theme, Width: s.room(), Verbatim: k == code}, style: style, hopeful: s.inline.hopeful}
}

// put makes lines final, each behind the marks of the lists and quotes that it is in.
func (s *Stream) put(lines ...string) {
	for _, line := range lines {
		if s.gap && s.begun {
			s.out = append(s.out, look.Within(strings.TrimRight(s.margin(true), " "), s.width))
		}
		s.gap, s.begun = false, true
		margin := s.margin(false)
		if line == "" {
			margin = strings.TrimRight(margin, " ")
		}
		s.out = append(s.out, look.Within(margin+line, s.width))
	}
}
