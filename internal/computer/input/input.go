// Package input is what a pointer and a keyboard do, in terms that every desktop has.
package input

import (
	"fmt"
	"image"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// An Event is one of [Move], [Button], [Wheel], [Key], [Text] and [Pause].
type Event interface{ event() }

type (
	// Move puts the pointer at a place on the screen.
	Move image.Point
	// Button presses or releases one where the pointer is. Nth is 2 in the second click of a double click.
	Button struct {
		Name string
		Down bool
		Nth  int
	}
	// Wheel turns it by so many notches, to the right and down.
	Wheel image.Point
	// Key presses or releases one that [ParseChord] has named.
	Key struct {
		Name string
		Down bool
	}
	// Text types characters that are no controls, whatever the keyboard's layout.
	Text string
	// Pause gives programs time to follow.
	Pause time.Duration
)

func (Move) event()   {}
func (Button) event() {}
func (Wheel) event()  {}
func (Key) event()    {}
func (Text) event()   {}
func (Pause) event()  {}

// The buttons.
const (
	Left   = "left"
	Middle = "middle"
	Right  = "right"
)

// The modifiers. Super is the Command key of a Mac, and the Windows key of other keyboards.
const (
	Ctrl  = "ctrl"
	Alt   = "alt"
	Shift = "shift"
	Super = "super"
)

// Named lists the keys that are neither a modifier nor a visible character.
const Named = "enter tab escape backspace delete space up down left right home end pageup pagedown f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12"

// IsModifier reports whether a key is one that is held for another.
func IsModifier(key string) bool { return key == Ctrl || key == Alt || key == Shift || key == Super }

// ParseChord returns the keys of a text such as "ctrl+shift+t", in lower case. All but the last are modifiers.
func ParseChord(text string) (keys []string, _ error) {
	for rest := strings.TrimSpace(text); ; {
		// A key has at least one character, which may itself be a plus.
		_, first := utf8.DecodeRuneInString(rest)
		name, after, more := strings.Cut(rest[first:], "+")
		key := canonical(strings.TrimSpace(rest[:first] + name))
		r, size := utf8.DecodeRuneInString(key)
		isCharacter := size == len(key) && r != utf8.RuneError && unicode.IsPrint(r)
		switch {
		case !isCharacter && !IsModifier(key) && !slices.Contains(strings.Fields(Named), key):
			return nil, fmt.Errorf("there is no key %.40q: give one character, or ctrl, alt, shift, super (cmd), %s", key, strings.ReplaceAll(Named, " ", ", "))
		case slices.Contains(keys, key), more && !IsModifier(key):
			return nil, fmt.Errorf("%.40q is no chord: that is any of ctrl, alt, shift and super, then one key, with + between", text)
		}
		if keys = append(keys, key); !more {
			return keys, nil
		}
		rest = strings.TrimSpace(after)
	}
}

// canonical knows the other names that models have learned.
func canonical(name string) string {
	if name = strings.ToLower(name); len(name) > 1 {
		name = strings.TrimPrefix(strings.NewReplacer("_", "", " ", "").Replace(name), "arrow")
	}
	switch name {
	case "control":
		return Ctrl
	case "option":
		return Alt
	case "cmd", "command", "meta", "win":
		return Super
	case "return":
		return "enter"
	case "esc":
		return "escape"
	case "del":
		return "delete"
	case "plus":
		return "+"
	case "minus":
		return "-"
	}
	return name
}

// Holding returns events with keys pressed before them, and released in reverse after them.
func Holding(keys []string, events ...Event) (all []Event) {
	for _, key := range keys {
		all = append(all, Key{key, true})
	}
	all = append(all, events...)
	for _, key := range slices.Backward(keys) {
		all = append(all, Key{key, false})
	}
	return all
}
