package screen

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
)

const (
	// maxParameter bounds the loops and the table of modes that a sequence can ask for.
	maxParameter = 9999
	// tidyEvery is how many bytes may be written to the alternate screen before its scrollback is emptied.
	tidyEvery = 32 << 10
	joiner    = '\u200d'
)

// A mender reads a program's output just ahead of the emulator, and makes up for what that lacks.
type mender struct {
	parser  *ansi.Parser
	pending []byte // read, and not yet passed on
	joins   bool   // the next character belongs to the last
	full    bool   // a wide character has just filled the row, and the emulator does not know
	untidy  int
}

func (s *Screen) mend() {
	m := &s.mender
	m.parser = ansi.NewParser()
	m.parser.SetDataSize(1)
	m.parser.SetHandler(ansi.Handler{
		Print:   s.wrapWide,
		Execute: func(byte) { m.full = false },
		HandleEsc: func(cmd ansi.Cmd) {
			m.full = false
			if cmd == 'E' { // next line
				m.pending = append(m.pending, "\r\n"...)
			}
		},
		HandleCsi: func(cmd ansi.Cmd, params ansi.Params) {
			m.full = m.full && cmd == 'm'
			switch first, _, _ := params.Param(0, 0); {
			case cmd == 'u': // restore the cursor
				m.pending = append(m.pending, ansi.RestoreCursor...)
			case cmd == 'J' && first == 3 && !s.vt.IsAltScreen():
				s.pass(0)
				s.forget(len(s.history))
			}
		},
	})
	s.vt.RegisterOscHandler(8, func([]byte) bool { return true }) // a link, which each cell would hold on to
	for _, cmd := range []int{'@', 'I', 'P', 'X', 'Z', 'b', 'h', 'l', ansi.Command('?', 0, 'h'), ansi.Command('?', 0, 'l')} {
		s.vt.RegisterCsiHandler(cmd, func(params ansi.Params) (handled bool) {
			return slices.ContainsFunc(params, func(p ansi.Param) bool { return p.Param(0) > maxParameter })
		})
	}
}

func (s *Screen) feed(p []byte) {
	m := &s.mender
	for _, b := range p {
		m.pending = append(m.pending, b)
		m.parser.Advance(b)
		m.untidy++
		if m.untidy > tidyEvery && b < ' ' && m.parser.State() == parser.GroundState {
			s.tidy()
		}
	}
	unfinished := 0
	if m.parser.State() == parser.Utf8State {
		for unfinished = 1; unfinished < len(m.pending) && !utf8.RuneStart(m.pending[len(m.pending)-unfinished]); {
			unfinished++
		}
	}
	s.pass(unfinished)
}

// pass gives the emulator what is pending, but for the last bytes.
func (s *Screen) pass(keep int) {
	m := &s.mender
	n := max(0, len(m.pending)-keep)
	_, _ = s.vt.Write(m.pending[:n])
	m.pending = append(m.pending[:0], m.pending[n:]...)
	s.archive()
}

// wrapWide starts a new row where a wide character meets the edge. The emulator would lose it, or the one after it.
func (s *Screen) wrapWide(r rune) {
	m := &s.mender
	joined := m.joins || r > unicode.MaxLatin1 && (unicode.In(r, unicode.M, unicode.Cf) || r >= 0x1f3fb && r <= 0x1f3ff) // or a skin tone
	m.joins = r == joiner
	if joined || r < 0x1100 && !m.full || r == utf8.RuneError || r >= 0x1f1e6 && r <= 0x1f1ff { // a flag is two of these
		return
	}
	wide := ansi.StringWidth(string(r)) == 2
	if !wide && !m.full {
		return
	}
	s.pass(utf8.RuneLen(r))
	room := s.vt.Width() - s.vt.CursorPosition().X
	if room == 1 && s.modes[ansi.ModeAutoWrap] {
		m.pending = slices.Insert(m.pending, 0, '\r', '\n')
	}
	m.full = wide && room == 2
}

// tidy empties the scrollback that the emulator keeps for the alternate screen. Nobody sees that,
// it would grow to hundreds of megabytes, and the only way to it also clears the screen.
func (s *Screen) tidy() {
	s.mender.untidy = 0
	s.pass(0)
	if s.vt.IsAltScreen() {
		lines := s.lines()
		_, _ = s.vt.WriteString(ansi.EraseEntireDisplay)
		s.paint(lines)
	}
}
