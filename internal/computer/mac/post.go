package mac

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"image"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/pawl-runtime/pawl/internal/computer/input"
)

// A post is one event of Core Graphics, or a pause. quartz.js says what its fields are for.
type post struct {
	Kind    string  `json:"kind"`
	Type    int     `json:"type"`
	X       int     `json:"x"`
	Y       int     `json:"y"`
	Code    int     `json:"code"`
	Nth     int     `json:"nth"`
	Down    bool    `json:"down"`
	Flags   int     `json:"flags"`
	Text    string  `json:"text,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`

	atRest bool // nothing is pressed after it
}

const mouseMoved, linesPerNotch = 5, 3

// A button has its number, and the types of its events.
type button struct{ code, down, up, dragged int }

func buttonOf(name string) button {
	return map[string]button{input.Left: {0, 1, 2, 6}, input.Right: {1, 3, 4, 7}, input.Middle: {2, 25, 26, 27}}[name]
}

func flagOf(key string) int {
	return map[string]int{input.Shift: 1 << 17, input.Ctrl: 1 << 18, input.Alt: 1 << 19, input.Super: 1 << 20}[key]
}

// These have the characters of a US keyboard at their keys' codes.
const (
	unshifted = "asdfhgzxcv bqweryt123465=97-80]ou[ip lj'k;\\,/nm.  `"
	shifted   = "                  !@#$^%+(&_*)}  {     \" :|<?  >  ~"
)

func codeOf(key string) (code int, withShift bool, _ error) {
	if code, ok := map[string]int{
		input.Super: 0x37, input.Shift: 0x38, input.Alt: 0x3a, input.Ctrl: 0x3b,
		"enter": 0x24, "tab": 0x30, "space": 0x31, "backspace": 0x33, "escape": 0x35, "delete": 0x75,
		"home": 0x73, "end": 0x77, "pageup": 0x74, "pagedown": 0x79, "left": 0x7b, "right": 0x7c, "down": 0x7d, "up": 0x7e,
		"f1": 0x7a, "f2": 0x78, "f3": 0x63, "f4": 0x76, "f5": 0x60, "f6": 0x61, "f7": 0x62, "f8": 0x64, "f9": 0x65, "f10": 0x6d, "f11": 0x67, "f12": 0x6f,
	}[key]; ok {
		return code, false, nil
	}
	if code := max(strings.Index(unshifted, key), strings.Index(shifted, key)); code >= 0 {
		return code, !strings.Contains(unshifted, key), nil
	}
	return 0, false, fmt.Errorf("on a Mac a chord has the keys of a US keyboard, and %q is none: type it instead", key)
}

// translate keeps the state that each event must repeat: where the pointer is, and what is held.
func translate(events []input.Event) (posts []post, _ error) {
	noButton := button{dragged: mouseMoved}
	var (
		at    image.Point
		held  = noButton
		flags int
	)
	for _, e := range events {
		switch e := e.(type) {
		case input.Move:
			at = image.Point(e)
			posts = append(posts, post{Kind: "mouse", Type: held.dragged, Code: held.code, X: at.X, Y: at.Y, Flags: flags})
		case input.Button:
			b := buttonOf(e.Name)
			p := post{Kind: "mouse", Type: b.up, Code: b.code, Nth: e.Nth, X: at.X, Y: at.Y, Flags: flags}
			if held = noButton; e.Down {
				held, p.Type = b, b.down
			}
			posts = append(posts, p)
		case input.Wheel: // which counts up and to the left
			posts = append(posts, post{Kind: "wheel", X: -linesPerNotch * e.X, Y: -linesPerNotch * e.Y, Flags: flags})
		case input.Key:
			code, withShift, err := codeOf(e.Name)
			if err != nil {
				return nil, err
			}
			if flags &^= flagOf(e.Name); e.Down {
				flags |= flagOf(e.Name)
			}
			p := post{Kind: "key", Code: code, Down: e.Down, Flags: flags, atRest: !e.Down && flags == 0}
			if withShift {
				p.Flags |= flagOf(input.Shift)
			}
			posts = append(posts, p)
		case input.Text:
			for _, r := range e {
				units, _ := binary.Append(nil, binary.LittleEndian, utf16.AppendRune(nil, r))
				text := base64.StdEncoding.EncodeToString(units)
				posts = append(posts, post{Kind: "key", Text: text, Down: true}, post{Kind: "key", Text: text, atRest: true})
			}
		case input.Pause:
			posts = append(posts, post{Kind: "pause", Seconds: time.Duration(e).Seconds()})
		}
	}
	return posts, nil
}
