package screen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

const (
	minCols, maxCols = 10, 500
	minRows, maxRows = 2, 200
	// MaxInput is the most bytes of text in one [Input].
	MaxInput = 256 << 10
)

// A Size counts cells.
type Size struct {
	Cols int `json:"cols" minimum:"10" maximum:"500"`
	Rows int `json:"rows" minimum:"2" maximum:"200"`
}

// Check refuses one that is out of bounds.
func (s Size) Check() error {
	if s.Cols < minCols || s.Cols > maxCols || s.Rows < minRows || s.Rows > maxRows {
		return fmt.Errorf("a terminal has %d to %d columns and %d to %d rows", minCols, maxCols, minRows, maxRows)
	}
	return nil
}

// An Input is what a person does. Its parts take effect in this order.
type Input struct {
	Size  *Size  `json:"size,omitempty"`
	Text  string `json:"text,omitempty" doc:"Sent as it is, as if typed."`
	Paste string `json:"paste,omitempty" doc:"Sent without control characters, and marked as pasted if the program asks for that."`
	Key   string `json:"key,omitempty" doc:"A character, or a name such as Enter, Escape, ArrowUp or F5, after any of Ctrl+, Alt+ and Shift+."`
	Mouse *Mouse `json:"mouse,omitempty"`
}

// A Mouse is an event at a cell, counted from 0.
type Mouse struct {
	Action string `json:"action" enum:"press,release,move"`
	Button string `json:"button" doc:"none, left, middle, right, up or down (the wheel), after any of Ctrl+, Alt+ and Shift+."`
	X      int    `json:"x"`
	Y      int    `json:"y"`
}

// Check refuses an input that a screen could not take.
func (in Input) Check() (err error) {
	if len(in.Text)+len(in.Paste) > MaxInput {
		return fmt.Errorf("send a terminal at most %d KiB at a time", MaxInput>>10)
	}
	if in.Size != nil {
		err = in.Size.Check()
	}
	if err == nil && in.Key != "" {
		_, err = keyOf(in.Key)
	}
	if err == nil && in.Mouse != nil {
		_, err = in.Mouse.event()
	}
	return err
}

// Send takes an input that has been checked.
func (s *Screen) Send(in Input) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if in.Size != nil {
		s.resize(*in.Size)
	}
	s.vt.SendText(in.Text)
	if in.Paste != "" {
		// With an escape in it, pasted text could end the paste, and go on as commands.
		s.vt.Paste(strings.Map(func(r rune) rune {
			if r == '\n' {
				return '\r'
			}
			if unicode.IsControl(r) && r != '\t' && r != '\r' {
				return -1
			}
			return r
		}, strings.ReplaceAll(in.Paste, "\r\n", "\n")))
	}
	switch key, err := keyOf(in.Key); {
	case err != nil:
	// The emulator leaves these two out of the mode, but terminfo counts on it.
	case s.modes[ansi.ModeCursorKeys] && key == vt.KeyPressEvent{Code: vt.KeyHome}:
		s.vt.SendText("\x1bOH")
	case s.modes[ansi.ModeCursorKeys] && key == vt.KeyPressEvent{Code: vt.KeyEnd}:
		s.vt.SendText("\x1bOF")
	default:
		s.vt.SendKey(key)
	}
	if in.Mouse != nil {
		event, _ := in.Mouse.event()
		s.vt.SendMouse(event)
	}
}

// modifiers cuts them from the front of a name.
func modifiers(name string) (mod uv.KeyMod, rest string) {
	for {
		prefix, rest, _ := strings.Cut(name, "+")
		next := map[string]uv.KeyMod{"ctrl": uv.ModCtrl, "alt": uv.ModAlt, "shift": uv.ModShift}[strings.ToLower(prefix)]
		if next == 0 || rest == "" {
			return mod, name
		}
		mod, name = mod|next, rest
	}
}

// keyOf reads the names that browsers give keys.
func keyOf(text string) (vt.KeyPressEvent, error) {
	mod, name := modifiers(text)
	if r, n := utf8.DecodeRuneInString(name); n > 0 && n == len(name) {
		if mod&uv.ModCtrl != 0 {
			r = unicode.ToLower(r)
		} else if mod&uv.ModShift != 0 {
			r = unicode.ToUpper(r)
		}
		return vt.KeyPressEvent{Code: r, Mod: mod &^ uv.ModShift}, nil
	}
	name = strings.ToLower(name)
	code, known := map[string]rune{
		"enter": vt.KeyEnter, "tab": vt.KeyTab, "backspace": vt.KeyBackspace, "escape": vt.KeyEscape, "insert": vt.KeyInsert, "delete": vt.KeyDelete,
		"arrowup": vt.KeyUp, "arrowdown": vt.KeyDown, "arrowleft": vt.KeyLeft, "arrowright": vt.KeyRight,
		"home": vt.KeyHome, "end": vt.KeyEnd, "pageup": vt.KeyPgUp, "pagedown": vt.KeyPgDown,
	}[name]
	if n, err := strconv.ParseUint(strings.TrimPrefix(name, "f"), 10, 8); err == nil && name[0] == 'f' && n >= 1 && n <= 12 {
		code = vt.KeyF1 + rune(n-1)
	} else if !known {
		return vt.KeyPressEvent{}, fmt.Errorf("there is no key %.40q: name one such as Enter, Ctrl+c, Escape, ArrowUp or F5, or send text", text)
	}
	if code == vt.KeyBackspace || code == vt.KeyEscape {
		mod &^= uv.ModShift // or the emulator would send nothing
	}
	return vt.KeyPressEvent{Code: code, Mod: mod}, nil
}

func (m Mouse) event() (vt.Mouse, error) {
	mod, name := modifiers(m.Button)
	button := slices.Index([]string{"none", "left", "middle", "right", "up", "down"}, name) // as X11 numbers them
	at := uv.Mouse{X: m.X, Y: m.Y, Button: uv.MouseButton(button), Mod: mod}
	switch {
	case button < 0 || m.X < 0 || m.X >= maxCols || m.Y < 0 || m.Y >= maxRows:
	case m.Action == "press":
		return vt.MouseClick(at), nil
	case m.Action == "release":
		return vt.MouseRelease(at), nil
	case m.Action == "move":
		return vt.MouseMotion(at), nil
	}
	return nil, fmt.Errorf("the mouse cannot %.20q the button %.20q at %d, %d", m.Action, m.Button, m.X, m.Y)
}
