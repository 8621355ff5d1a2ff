package x11

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/computer/input"
)

// rebindAfter is how long a borrowed key keeps its meaning. A program looks that up when it comes to the key, not when it was pressed.
const rebindAfter = 250 * time.Millisecond

// These belong to the extension XKEYBOARD.
const (
	useExtension, getState, latchLockState = 0, 4, 5

	coreKeyboard = uint16(0x100)
	capsLock     = byte(1 << 1)
)

// A keysym is what a key means, and a keycode where it is.
type keysym uint32

type stroke struct {
	code    byte
	shifted bool
}

// A keyboard types what its layout lacks by lending meanings to keys that have none.
type keyboard struct {
	strokes map[keysym]stroke
	blank   []byte
	lent    []keysym // to the first of blank
	used    int      // how many of blank have ever been lent
	struck  time.Time

	// Caps Lock and a second layout would change what keys mean, so they are off meanwhile.
	xkb, locks, group byte
}

func keysymOf(key string) keysym {
	const f1 = 0xffbe
	if n, err := strconv.Atoi(strings.TrimPrefix(key, "f")); err == nil && key[0] == 'f' {
		return keysym(f1 + n - 1)
	} else if named, ok := map[string]keysym{
		input.Ctrl: 0xffe3, input.Alt: 0xffe9, input.Shift: 0xffe1, input.Super: 0xffeb,
		"enter": 0xff0d, "tab": 0xff09, "escape": 0xff1b, "backspace": 0xff08, "delete": 0xffff, "space": ' ',
		"home": 0xff50, "left": 0xff51, "up": 0xff52, "right": 0xff53, "down": 0xff54, "pageup": 0xff55, "pagedown": 0xff56, "end": 0xff57,
	}[key]; ok {
		return named
	}
	r, _ := utf8.DecodeRuneInString(key)
	return keysymOfRune(r)
}

func keysymOfRune(r rune) keysym {
	if r < 0x100 {
		return keysym(r) // Latin-1 is its own
	}
	return keysym(0x01000000 + r)
}

// find returns how to press a keysym.
func (d *Display) find(sym keysym) (stroke, error) {
	if d.keyboard == nil {
		if err := d.takeKeyboard(); err != nil {
			return stroke{}, err
		}
	}
	k := d.keyboard
	if s, ok := k.strokes[sym]; ok {
		return s, nil
	} else if i := slices.Index(k.lent, sym); i >= 0 {
		return stroke{code: k.blank[i]}, nil
	} else if len(k.blank) == 0 {
		return stroke{}, errors.New("the keyboard's layout lacks a character, and has no spare key for it")
	}
	if len(k.lent) == len(k.blank) {
		k.lent = nil
		time.Sleep(rebindAfter - time.Since(k.struck))
	}
	code := k.blank[len(k.lent)]
	k.lent, k.used = append(k.lent, sym), max(k.used, len(k.lent)+1)
	d.bind(code, sym)
	return stroke{code: code}, d.flush()
}

// bind gives the keysym twice, since a capital by itself would stand for its small letter.
func (d *Display) bind(code byte, sym keysym) {
	d.queue(changeKeyboardMapping, 1, []byte{code, 2, 0, 0}, sym, sym)
}

func (d *Display) strike(s stroke, down bool) {
	shift := d.keyboard.strokes[keysymOf(input.Shift)].code
	if s.shifted && down {
		d.toggle(keyPress, shift, true)
	}
	if d.toggle(keyPress, s.code, down); s.shifted && !down {
		d.toggle(keyPress, shift, false)
	}
	d.keyboard.struck = time.Now()
}

func (d *Display) takeKeyboard() error {
	k, err := d.readKeyboard()
	if err == nil && len(k.blank) > 0 {
		// The map is that of the keyboard that was used last, and XTEST's may have another.
		d.tap(keyPress, k.blank[0])
		k, err = d.readKeyboard()
	}
	if err == nil {
		k.xkb, err = d.extension("XKEYBOARD")
	}
	if err == nil {
		_, err = d.ask(k.xkb, useExtension, []uint16{1, 0})
	}
	if err != nil {
		return err
	}
	state, err := d.ask(k.xkb, getState, coreKeyboard)
	if err != nil {
		return err
	}
	d.keyboard, k.locks, k.group = k, state[11], state[13]
	d.lock(0, 0)
	return d.flush()
}

func (d *Display) readKeyboard() (*keyboard, error) {
	keys := int(d.lastKey) - int(d.firstKey) + 1
	reply, err := d.ask(getKeyboardMapping, 0, d.firstKey, byte(keys))
	if err != nil {
		return nil, err
	}
	perKey := int(reply[1])
	syms := make([]keysym, max(keys*perKey, 0))
	if _, err := binary.Decode(reply[32:], binary.LittleEndian, syms); err != nil || perKey < 2 {
		return nil, errors.New("the X server's map of the keyboard cannot be read")
	}
	k, code := &keyboard{strokes: map[keysym]stroke{}}, d.firstKey
	for meanings := range slices.Chunk(syms, perKey) {
		if slices.Max(meanings) == 0 {
			k.blank = append(k.blank, code)
		}
		for level, sym := range meanings[:2] {
			if known, ok := k.strokes[sym]; sym != 0 && (!ok || known.shifted && level == 0) {
				k.strokes[sym] = stroke{code, level == 1}
			}
		}
		code++
	}
	return k, nil
}

func (d *Display) lock(locks, group byte) {
	const lockGroup = 1
	d.queue(d.keyboard.xkb, latchLockState, coreKeyboard, []byte{capsLock, locks & capsLock, lockGroup, group}, [6]byte{})
}

func (d *Display) restoreKeyboard() {
	k := d.keyboard
	if k.used > 0 {
		time.Sleep(rebindAfter - time.Since(k.struck))
	}
	for _, code := range k.blank[:k.used] {
		d.bind(code, 0)
	}
	d.lock(k.locks, k.group)
}
