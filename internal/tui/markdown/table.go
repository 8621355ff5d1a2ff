package markdown

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/pawl-runtime/pawl/internal/tui/look"
)

const (
	maxTable   = 8 << 10 // bytes of rows that are laid out together; a longer table is several, each with the header
	maxColumns = 32
	gutter     = 3 // cells between columns
)

// A table waits for its last row, since any row may widen a column.
type table struct {
	header string
	rule   []string // the cells under the header, which make it a table
	rows   []string
	size   int
	split  bool // some of its rows are out
}

func (s *Stream) addRow(line string) {
	t := &s.table
	switch {
	case t.header == "":
		t.header = line
	case t.rule != nil:
		t.rows, t.size = append(t.rows, line), t.size+len(line)
		if t.size > maxTable {
			next := table{header: t.header, rule: t.rule, split: true}
			s.endTable()
			s.table, s.gap = next, true
		}
	case strings.Trim(line, "|-: \t") == "" && strings.Contains(line, "-"):
		t.rule = cellsOf(line)
	default:
		s.endTable()
		t.header = line
	}
}

func (s *Stream) endTable() {
	t := s.table
	s.table = table{}
	switch {
	case t.header == "", t.split && len(t.rows) == 0:
	case t.rule == nil && !s.inline.hopeful:
		s.put(s.cell(t.header, 0, s.room())...)
	default:
		rows := [][]string{cellsOf(t.header)}
		for _, row := range t.rows {
			rows = append(rows, cellsOf(row))
		}
		if widths := s.columns(rows); widths != nil {
			s.grid(rows, widths, t.rule)
		} else {
			s.records(rows)
		}
	}
}

// cellsOf splits a row at the bars that are neither escaped nor in code.
func cellsOf(row string) []string {
	var cells []string
	row = strings.TrimSpace(row)[1:]
	for i := 0; i < len(row) && len(cells) < maxColumns-1; i++ {
		switch row[i] {
		case '\\':
			i++
		case '`':
			i += max(codeEnd(row[i:], true), run(row[i:])) - 1
		case '|':
			cells, row, i = append(cells, row[:i]), row[i+1:], -1
		}
	}
	if row != "" || len(cells) == 0 {
		cells = append(cells, row)
	}
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(strings.TrimSpace(cell), `\|`, "|")
	}
	return cells
}

func (s *Stream) cell(text string, style look.Style, width int) []string {
	in := inline{flow: look.Flow{Theme: s.theme, Width: width}, style: style}
	in.read(text, true)
	return in.flow.Close()
}

// columns returns widths that fit, or nil if they would break words or be too narrow to read.
func (s *Stream) columns(rows [][]string) []int {
	const narrowest = 12
	var widths, least []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths, least = append(widths, 1), append(least, narrowest)
			}
			for _, line := range s.cell(cell, 0, 2*maxRow) {
				widths[i] = max(widths[i], look.Width(line))
				for word := range strings.FieldsSeq(ansi.Strip(line)) {
					least[i] = max(least[i], min(look.Width(word), s.room()/2))
				}
			}
		}
	}
	excess := gutter*(len(widths)-1) - s.room()
	for i := range widths {
		widths[i] = min(widths[i], s.room())
		excess += widths[i]
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, width := range widths {
			if width > least[i] && (widest < 0 || width > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return nil
		}
		widths[widest]--
	}
	return widths
}

func (s *Stream) grid(rows [][]string, widths []int, rule []string) {
	var laid [][]string
	style := look.Bold
	for _, row := range rows {
		laid, style = append(laid, s.gridRow(row, style, widths, rule)), 0
	}
	under := make([]string, len(widths))
	for i, width := range widths {
		under[i] = strings.Repeat("─", max(width, 1))
	}
	s.put(laid[0]...)
	s.put(s.theme.Dim(strings.Join(under, strings.Repeat(" ", gutter))))
	tall := slices.ContainsFunc(laid[1:], func(lines []string) bool { return len(lines) > 1 })
	for i, lines := range laid[1:] {
		s.gap = tall && i > 0
		s.put(lines...)
	}
}

func (s *Stream) gridRow(row []string, style look.Style, widths []int, rule []string) []string {
	lines, start := []string{""}, 0
	for i, cell := range row {
		for j, text := range s.cell(cell, style, widths[i]) {
			if j == len(lines) {
				lines = append(lines, "")
			}
			pad := 0
			if i < len(rule) && strings.HasSuffix(rule[i], ":") {
				pad = widths[i] - look.Width(text)
				if strings.HasPrefix(rule[i], ":") {
					pad /= 2
				}
			}
			lines[j] += strings.Repeat(" ", max(start+pad-look.Width(lines[j]), 0)) + text
		}
		start += widths[i] + gutter
	}
	return lines
}

// records shows a table that is too wide as a paragraph to a row, each cell after its heading.
func (s *Stream) records(rows [][]string) {
	if len(rows) == 1 {
		s.put(s.cell(strings.Join(rows[0], " · "), look.Bold, s.room())...)
	}
	for n, row := range rows[1:] {
		s.gap = s.gap || n > 0
		for i, cell := range row {
			in := inline{flow: look.Flow{Theme: s.theme, Width: s.room() - 2}}
			if i < len(rows[0]) && rows[0][i] != "" {
				in.within(rows[0][i]+": ", look.Dim)
			}
			if i == 0 {
				in.style = look.Bold
			}
			in.within(cell, 0)
			for j, line := range in.flow.Close() {
				s.put(strings.Repeat("  ", min(j, 1)) + line)
			}
		}
	}
}
