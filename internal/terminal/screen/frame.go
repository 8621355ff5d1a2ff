package screen

import (
	"fmt"
	"image/color"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

const (
	// flood is how many rows may scroll off between two frames before a watcher is spared them until it is over.
	flood = 200
	// maxCell is the most bytes that are shown of a character with its marks.
	maxCell = 40
)

// A Run is text in one style.
type Run struct {
	Text string `json:"text"`
	// Cells is set for a run of one character that a font may draw wider or narrower than it is.
	Cells int `json:"cells,omitempty"`
	// FG and BG are a number below 256 or #rrggbb, and empty for the default.
	FG string `json:"fg,omitempty"`
	BG string `json:"bg,omitempty"`
	// Style has a letter for each of bold, faint, italic, underlined, struck out, reversed and hidden.
	Style string `json:"style,omitempty"`
}

// A Row has no blanks at its end.
type Row []Run

// A State is all of a screen but its text.
type State struct {
	Size
	Title string `json:"title,omitempty"`
	// X and Y are the cursor's cell, from 0. Cursor is its shape: block, underline, bar, or empty while it is hidden.
	X      int    `json:"x"`
	Y      int    `json:"y"`
	Cursor string `json:"cursor,omitempty"`
	// Alternate is set while a program has the full screen, which has no scrollback.
	Alternate bool `json:"alternate,omitempty"`
	// Mouse is what the program wants to hear of: click, drag, move, or nothing.
	Mouse string `json:"mouse,omitempty"`
}

// A Frame is what has changed since a watcher's last.
type Frame struct {
	State
	// Lines are the rows of the screen that differ, by their number from 0.
	Lines map[int]Row `json:"lines,omitempty"`
	// Scrolled joins the end of the scrollback, of which the last Kept rows then remain.
	Scrolled []Row `json:"scrolled,omitempty"`
	Kept     int   `json:"kept"`
}

// A Watcher remembers what one viewer has been shown. Its zero value has seen nothing.
type Watcher struct {
	rows []Row
	// sent and seen count the rows that had scrolled off when it last got some, and when it last looked.
	sent, seen int
}

// Next returns a watcher's next frame, and a channel that is closed when another is due.
func (s *Screen) Next(w *Watcher) (Frame, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := Frame{State: s.state(), Lines: map[int]Row{}, Kept: len(s.history)}
	rows := s.rows()
	for y, row := range rows {
		if y >= len(w.rows) || !slices.Equal(row, w.rows[y]) {
			f.Lines[y] = row
		}
	}
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	due, end := s.changed, s.gone+len(s.history)
	if w.rows != nil && end-w.seen > flood {
		due = make(chan struct{})
		close(due)
	} else {
		f.Scrolled, w.sent = slices.Clone(s.history[max(0, w.sent-s.gone):]), end
	}
	w.rows, w.seen = rows, end
	return f, due
}

// State returns the screen's.
func (s *Screen) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state()
}

func (s *Screen) state() State {
	at := s.vt.CursorPosition()
	state := State{Size: Size{s.vt.Width(), s.vt.Height()}, Title: s.title, X: at.X, Y: at.Y, Alternate: s.vt.IsAltScreen()}
	if shape, _ := s.vt.CursorStyle(); !s.vt.CursorHidden() {
		state.Cursor = []string{"block", "underline", "bar"}[min(shape, 2)]
	}
	switch {
	case s.modes[ansi.ModeMouseAnyEvent]:
		state.Mouse = "move"
	case s.modes[ansi.ModeMouseButtonEvent]:
		state.Mouse = "drag"
	case s.modes[ansi.ModeMouseNormal]:
		state.Mouse = "click"
	}
	return state
}

// Text returns the screen as lines with no blanks at their end, after the scrollback if that is wanted.
func (s *Screen) Text(scrollback bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := s.rows()
	if scrollback {
		rows = slices.Concat(s.history, rows)
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		var line strings.Builder
		for _, run := range row {
			line.WriteString(run.Text)
		}
		lines[i] = strings.TrimRight(line.String(), " ")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

func (s *Screen) rows() []Row {
	rows, line := make([]Row, s.vt.Height()), uv.Line{}
	for y := range rows {
		line = s.line(y, line[:0])
		rows[y] = rowOf(line)
	}
	return rows
}

func rowOf(line uv.Line) Row {
	for len(line) > 0 && isBlank(&line[len(line)-1]) {
		line = line[:len(line)-1]
	}
	row := Row{}
	for x := 0; x < len(line); {
		first := &line[x]
		run := Run{FG: colorOf(first.Style.Fg), BG: colorOf(first.Style.Bg), Style: lettersOf(first.Style)}
		var text []byte
		for ; x < len(line) && isPlain(&line[x]) && line[x].Style == first.Style; x++ {
			text = append(text, line[x].Content...)
		}
		run.Text = string(text)
		if text == nil {
			run.Text, run.Cells = first.Content, max(first.Width, 1)
			if first.Width == 0 || len(run.Text) > maxCell || !utf8.ValidString(run.Text) || strings.ContainsFunc(run.Text, unicode.IsControl) {
				run.Text = " "
			}
			x += run.Cells
		}
		row = append(row, run)
	}
	return row
}

func isBlank(c *uv.Cell) bool {
	return c.Content == " " && c.Style.Bg == nil && c.Style.Underline == uv.UnderlineNone && c.Style.Attrs&(uv.AttrReverse|uv.AttrStrikethrough) == 0
}

// isPlain reports whether a cell has a character that any font for terminals has.
func isPlain(c *uv.Cell) bool {
	r, n := utf8.DecodeRuneInString(c.Content)
	return c.Width == 1 && n == len(c.Content) && (r >= ' ' && r <= '~' || r >= 'À' && r <= 'ÿ')
}

func colorOf(c color.Color) string {
	switch c := c.(type) {
	case nil:
		return ""
	case ansi.BasicColor:
		return strconv.Itoa(int(c))
	case ansi.IndexedColor:
		return strconv.Itoa(int(c))
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}

func lettersOf(style uv.Style) (letters string) {
	for i, attr := range []uint8{uv.AttrBold, uv.AttrFaint, uv.AttrItalic, uv.AttrStrikethrough, uv.AttrReverse, uv.AttrConceal} {
		if style.Attrs&attr != 0 {
			letters += "bfisrh"[i : i+1]
		}
	}
	if style.Underline != uv.UnderlineNone {
		letters += "u"
	}
	return letters
}
