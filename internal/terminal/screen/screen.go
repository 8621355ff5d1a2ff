// Package screen is a terminal with no process and no display. What a program writes goes in, and
// rows of styled text come out; a person's keys go in, and what the program is to read comes out.
// No escape code gets through to those who watch.
package screen

import (
	"image/color"
	"io"
	"sync"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"github.com/pawl-runtime/pawl/internal/plain"
)

const (
	// Scrollback is how many rows are kept of those that have left the screen.
	Scrollback = 2000
	maxTitle   = 80
)

// A Screen is safe for concurrent use. Something must be reading it, or its other methods block.
type Screen struct {
	replies io.Reader

	mu      sync.Mutex
	vt      *vt.Emulator
	mender  mender
	modes   map[ansi.Mode]bool
	title   string
	history []Row // oldest first
	gone    int   // how many rows there were before those
	changed chan struct{}
}

// New returns an empty screen, of a size that has been checked.
func New(size Size) *Screen {
	s := &Screen{vt: vt.NewEmulator(size.Cols, size.Rows), modes: map[ansi.Mode]bool{ansi.ModeAutoWrap: true}}
	s.replies = s.vt
	s.vt.SetScrollbackSize(Scrollback)
	s.vt.SetDefaultBackgroundColor(color.Black) // programs ask, to choose their colours
	s.vt.SetCallbacks(vt.Callbacks{
		Title:       func(title string) { s.title = plain.Line(title[:min(len(title), 4*maxTitle)], maxTitle) },
		EnableMode:  func(m ansi.Mode) { s.modes[m] = true },
		DisableMode: func(m ansi.Mode) { delete(s.modes, m) },
	})
	s.mend()
	return s
}

// Read returns what the program is to read: input, and the answers to its queries.
func (s *Screen) Read(p []byte) (int, error) { return s.replies.Read(p) }

// Close ends Read. The screen can still be looked at.
func (s *Screen) Close() error { return s.vt.Close() }

// Write takes what the program has written.
func (s *Screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.feed(p)
	s.touch()
	return len(p), nil
}

// touch wakes those who watch.
func (s *Screen) touch() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// archive takes over the rows that have scrolled off, since the emulator spends over 100 bytes on each cell.
func (s *Screen) archive() {
	for _, line := range s.vt.Scrollback().Lines() {
		s.history = append(s.history, rowOf(line))
	}
	s.vt.ClearScrollback()
	s.forget(max(0, len(s.history)-Scrollback))
}

func (s *Screen) forget(rows int) {
	clear(s.history[:rows])
	s.history, s.gone = s.history[rows:], s.gone+rows
}

// lines returns a copy of the screen's cells.
func (s *Screen) lines() []uv.Line {
	lines := make([]uv.Line, s.vt.Height())
	for y := range lines {
		lines[y] = s.line(y, nil)
	}
	return lines
}

func (s *Screen) line(y int, into uv.Line) uv.Line {
	for x := range s.vt.Width() {
		into = append(into, *s.vt.CellAt(x, y))
	}
	return into
}

// paint puts lines on the screen from its top.
func (s *Screen) paint(lines []uv.Line) {
	for y, line := range lines {
		for x := range line {
			if line[x].Width > 0 {
				s.vt.SetCell(x, y, &line[x])
			}
		}
	}
}

// resize scrolls what would not fit above the cursor, where the emulator would cut off the cursor's own row.
func (s *Screen) resize(size Size) {
	if size == (Size{s.vt.Width(), s.vt.Height()}) {
		return // for it would also lift the margins, and the program would not be told
	}
	if over := s.vt.CursorPosition().Y + 1 - size.Rows; over > 0 && !s.vt.IsAltScreen() {
		lines := s.lines()
		for _, line := range lines[:over] {
			s.vt.Scrollback().Push(line)
		}
		s.archive()
		s.paint(lines[over:])
	}
	s.vt.Resize(size.Cols, size.Rows)
	s.touch()
}
