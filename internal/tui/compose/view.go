package compose

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"

	"github.com/pawl-runtime/pawl/internal/tui/look"
)

const (
	margin    = 2 // cells of the prompt mark
	popupRows = 8
)

// A cell is a character as it is shown. The end of each line has one that is empty.
type cell struct {
	text      string
	at, width int
}

// A row is the part of the buffer that one line of the screen shows.
type row struct{ from, to int }

func (c *Composer) room() int { return max(c.width-margin-1, 2) } // the last column is the cursor's

func (c *Composer) cellOf(char string, at int) cell {
	r, _ := utf8.DecodeRuneInString(char)
	fold, folded := c.folds.of(r)
	switch {
	case char == "\n":
		return cell{"", at, 0}
	case len(char) == 1 && ' ' <= r && r <= '~':
		return cell{char, at, 1}
	case folded:
		char = c.o.Theme.Accent(look.Fit(fold.label, c.room()))
	case look.Clean(char) != char:
		char = c.o.Theme.Dim(look.Fit(look.Clean(char), c.room()))
	}
	return cell{char, at, look.Width(char)}
}

func (c *Composer) cells(r row) (cells []cell) {
	for all := graphemes.FromString(c.buffer.Text()[r.from:r.to]); all.Next(); {
		cells = append(cells, c.cellOf(all.Value(), r.from+all.Start()))
	}
	return cells
}

// layout wraps the text, after a space where it can, and finds the cursor.
func (c *Composer) layout() (rows []row, x, y int) {
	text, room := c.buffer.Text(), c.room()
	var from, used, word, wordUsed int // word is where the row's last word starts
	for all := graphemes.FromString(text); all.Next(); {
		char, at := all.Value(), all.Start()
		width := c.cellOf(char, at).width
		// A space may take the last column, so that it starts no row.
		for used+width > room && used > 0 && char != "\n" && (char != " " || used > room) {
			if word <= from {
				word, wordUsed = at, used
			}
			rows, from, used = append(rows, row{from, word}), word, used-wordUsed
		}
		used += width
		switch {
		case char == "\n" && used <= room:
			rows, from, used = append(rows, row{from, at + 1}), at+1, 0
		case char == "\n":
			rows, from, used = append(rows, row{from, at}, row{at, at + 1}), at+1, 0
		case char == " ":
			word, wordUsed = at+1, used
		}
	}
	if used > room {
		rows, from = append(rows, row{from, len(text)}), len(text)
	}
	rows = append(rows, row{from, len(text)})
	if y = slices.IndexFunc(rows, func(r row) bool { return c.buffer.Cursor() < r.to }); y < 0 {
		y = len(rows) - 1
	}
	for _, cell := range c.cells(row{rows[y].from, c.buffer.Cursor()}) {
		x += cell.width
	}
	return rows, x, y
}

// climb moves a row up or down, and past the edge into the history.
func (c *Composer) climb(by, column int) {
	rows, x, y := c.layout()
	y += by
	if y < 0 || y == len(rows) {
		if text, ok := c.history.step(by, c.buffer.Text(), c.folds.whole); ok {
			c.show(text)
		}
		return
	}
	c.column = column
	if column < 0 {
		c.column = x
	}
	cells := c.cells(rows[y])
	if y == len(rows)-1 {
		cells = append(cells, cell{at: rows[y].to})
	}
	for i, used := 0, 0; i < len(cells) && used <= c.column; i++ {
		c.buffer.Move(cells[i].at)
		used += cells[i].width
	}
}

// View returns at most maxRows lines: the text after a prompt mark, and then any popup.
func (c *Composer) View(width, maxRows int, placeholder string) (lines []string, cursorX, cursorY int) {
	t := c.o.Theme
	c.width, maxRows = width, max(maxRows, 1)
	if c.search != nil {
		return c.search.View(width, min(maxRows, popupRows+3))
	}
	rows, x, y := c.layout()
	spare := maxRows - min(len(rows), (maxRows+2)/3)
	below := c.popup.menu.View(t, width-margin, min(popupRows, spare))
	for i := range below {
		below[i] = "  " + below[i]
	}
	if c.notice != "" {
		below = look.Paint("  ", look.Wrap(look.Clean(c.notice), width-margin), t.Warn)
		below = below[:min(len(below), spare)]
	}
	n := min(len(rows), maxRows-len(below))
	c.top = min(max(c.top, y-n+1), y, len(rows)-n)
	for i := c.top; i < c.top+n; i++ {
		var line strings.Builder
		switch {
		case i == 0:
			line.WriteString(c.mark())
		case i == c.top:
			line.WriteString(t.Dim("↑ "))
		case i == c.top+n-1 && i < len(rows)-1:
			line.WriteString(t.Dim("↓ "))
		default:
			line.WriteString("  ")
		}
		for _, cell := range c.cells(rows[i]) {
			line.WriteString(cell.text)
		}
		if c.buffer.Text() == "" {
			line.WriteString(t.Dim(strings.ReplaceAll(look.Clean(placeholder), "\n", " ")))
		}
		lines = append(lines, look.Fit(line.String(), width))
	}
	return append(lines, below...), margin + x, y - c.top
}

// mark differs in shape as well as colour for a command or a note.
func (c *Composer) mark() string {
	t, text := c.o.Theme, c.buffer.Text()
	// What a paste starts with counts too, and is hidden while it is folded.
	r, _ := utf8.DecodeRuneInString(text)
	if fold, ok := c.folds.of(r); ok {
		text = fold.text
	}
	switch {
	case strings.HasPrefix(text, "!"):
		return t.Warn(t.Bold("$ "))
	case strings.HasPrefix(text, "#"):
		return t.Good(t.Bold("✎ "))
	}
	return t.Accent(t.Bold("› "))
}
