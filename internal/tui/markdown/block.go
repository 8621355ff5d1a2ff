package markdown

import (
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/syntax"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

const maxDepth = 8 // of lists and quotes; deeper markers are text

// A container is a quote or an item of a list.
type container struct {
	quote  bool
	indent int    // columns of source before an item's text
	least  int    // columns that keep a line in the item, for models indent less than they should
	width  int    // cells of margin
	marker string // an item's, until its first line is out
	used   bool   // a line of it is out
}

type fence struct {
	marker string // empty outside a fence
	indent int
}

// room returns how many cells the margin leaves.
func (s *Stream) room() int {
	room := s.width
	for _, c := range s.shown() {
		room -= c.width
	}
	return room
}

// shown returns the innermost containers whose margins fit in half the width.
func (s *Stream) shown() []container {
	i := len(s.nest)
	for used := 0; i > 0 && used+s.nest[i-1].width <= s.width/2; i-- {
		used += s.nest[i-1].width
	}
	return s.nest[i:]
}

// margin returns the start of the next line, or of the empty one before it.
func (s *Stream) margin(gap bool) string {
	var margin string
	for i, shown := 0, s.shown(); i < len(shown); i++ {
		switch c := &shown[i]; {
		case gap && !c.used:
			return margin
		case c.quote && s.fence.marker == "": // a bar would be copied with the code
			margin += s.theme.Dim("│") + " "
		case c.marker != "":
			margin += c.marker + " "
		default:
			margin += strings.Repeat(" ", c.width)
		}
	}
	for i := 0; i < len(s.nest) && !gap; i++ {
		s.nest[i].marker, s.nest[i].used = "", true
	}
	return margin
}

// begin decides from the head of a line what kind it is, and returns how many bytes are markers.
// A line that is undecided afterwards has been dealt with.
func (s *Stream) begin(head string, whole bool) int {
	text, kept := s.continued(head)
	if s.fence.marker != "" && kept == len(s.nest) {
		if mark := strings.TrimSpace(text); whole && indentOf(text) < s.fence.indent+4 &&
			strings.HasPrefix(mark, s.fence.marker) && run(mark) == len(mark) {
			s.endFence()
		} else {
			s.beginLine(code, 0)
		}
		return len(head) - len(outdent(text, s.fence.indent))
	}
	s.endFence()
	if kept < len(s.nest) || !strings.HasPrefix(strings.TrimLeft(text, " \t"), "|") {
		s.endTable()
	}
	s.nest = s.nest[:kept]
	text = s.open(text, whole)

	indent := indentOf(text)
	mark := strings.TrimLeft(text, " \t")
	switch n := run(mark); {
	case mark == "" && whole && len(s.nest) > kept && !s.nest[len(s.nest)-1].quote:
		s.beginLine(prose, 0)
	case mark == "" && whole:
		s.gap = true
	case whole && isRule(mark):
		s.put(s.theme.Dim(strings.Repeat("─", max(s.room(), 1))))
	case whole && n >= 3 && (mark[0] == '~' || mark[0] == '`' && !strings.Contains(mark[n:], "`")):
		name, _, _ := strings.Cut(strings.TrimSpace(mark[n:]), " ")
		s.fence, s.highlight = fence{mark[:n], indent}, syntax.For(strings.Split(name, ",")[0])
		s.put(s.theme.Dim(strings.TrimSpace("╭─ " + look.Clean(strings.TrimSpace(mark[n:])))))
	case strings.HasPrefix(mark, "|"):
		s.kind = row
	case indent >= 4:
		s.highlight = syntax.Highlighter{}
		s.beginLine(code, 0)
		mark = text
	case strings.HasPrefix(mark, "#") && n <= 6 && strings.HasPrefix(mark[n:], " "):
		s.gap = true
		s.beginLine(prose, [...]look.Style{look.Bold | look.Accent | look.Underline, look.Bold | look.Accent, look.Bold, look.Bold | look.Italic}[min(n, 4)-1])
		mark = strings.TrimLeft(mark[n:], " ")
	default:
		s.beginLine(prose, 0)
	}
	return len(head) - len(mark)
}

// continued takes off a line the marks of the containers that it stays in, and counts those.
func (s *Stream) continued(text string) (string, int) {
	for i, c := range s.nest {
		mark := strings.TrimLeft(text, " \t")
		switch {
		case c.quote && strings.HasPrefix(mark, ">"):
			text = strings.TrimPrefix(mark[1:], " ")
		case !c.quote && (mark == "" || s.fence.marker != ""):
			text = outdent(text, c.indent)
		case !c.quote && indentOf(text) >= c.least:
			s.nest[i].indent = min(c.indent, indentOf(text))
			text = outdent(text, c.indent)
		default:
			return text, i
		}
	}
	return text, len(s.nest)
}

// open takes off a line the marks of the containers that it starts.
func (s *Stream) open(text string, whole bool) string {
	for len(s.nest) < maxDepth {
		indent, mark := indentOf(text), strings.TrimLeft(text, " \t")
		if strings.HasPrefix(mark, ">") && indent < 4 {
			s.nest = append(s.nest, container{quote: true, width: 2})
			text = strings.TrimPrefix(mark[1:], " ")
			continue
		}
		marker, after, spaced := strings.Cut(mark, " ")
		shown := s.itemMarker(marker)
		if shown == "" || !spaced || whole && isRule(mark) {
			break
		}
		text = strings.TrimLeft(after, " ")
		c := container{indent: indent + len(mark) - len(text), least: indent + 2, width: look.Width(shown) + 1, marker: s.theme.Dim(shown)}
		if len(marker) == 1 && strings.HasPrefix(text, "[ ] ") {
			c.marker, text = "○", text[4:]
		} else if len(marker) == 1 && (strings.HasPrefix(text, "[x] ") || strings.HasPrefix(text, "[X] ")) {
			c.marker, text = s.theme.Good("✓"), text[4:]
		}
		s.nest = append(s.nest, c)
	}
	return text
}

// itemMarker returns what stands for the marker of a list, or nothing if it is none.
func (s *Stream) itemMarker(marker string) string {
	switch sign := strings.TrimLeft(marker, "0123456789"); {
	case marker == "-", marker == "*", marker == "+":
		if slices.ContainsFunc(s.nest, func(c container) bool { return !c.quote }) {
			return "◦"
		}
		return "•"
	case (sign == "." || sign == ")") && 1 < len(marker) && len(marker) <= 10:
		return marker
	}
	return ""
}

func (s *Stream) endFence() {
	if s.fence.marker != "" {
		s.put(s.theme.Dim("╰─"))
		s.fence = fence{}
	}
}

func isRule(mark string) bool {
	mark = strings.ReplaceAll(mark, " ", "")
	return len(mark) >= 3 && run(mark) == len(mark) && strings.ContainsAny(mark[:1], "-*_=")
}

// run returns how often the first byte of text is repeated at its start.
func run(text string) int {
	n := 0
	for n < len(text) && text[n] == text[0] {
		n++
	}
	return n
}

func indentOf(text string) int {
	space := text[:len(text)-len(strings.TrimLeft(text, " \t"))]
	return len(space) + 3*strings.Count(space, "\t")
}

// outdent takes up to so many columns of white space off text.
func outdent(text string, columns int) string {
	for columns > 0 && text != "" && (text[0] == ' ' || text[0] == '\t') {
		columns, text = columns-indentOf(text[:1]), text[1:]
	}
	return text
}
