// Package edit is a text with a cursor, changed by the keys of readline.
package edit

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/clipperhouse/uax29/v2/graphemes"
)

const (
	maxUndo = 200
	// lookBack is how far before the cursor the start of a character is sought, in bytes.
	lookBack = 1024
)

// A Buffer is a text and a cursor. Its zero value is empty.
type Buffer struct {
	state
	past   []state
	killed string
	last   act
}

type state struct {
	text   string
	cursor int
}

// An act is a kind of change. Those of a kind in a row are undone, or yanked, together.
type act int

const (
	other act = iota
	typing
	erasing
	killing
)

// Text returns the text.
func (b *Buffer) Text() string { return b.text }

// Cursor returns how many bytes lie before the cursor.
func (b *Buffer) Cursor() int { return b.cursor }

// Move puts the cursor at an offset between two characters.
func (b *Buffer) Move(to int) { b.cursor, b.last = to, other }

// Replace puts text in place of a range, and the cursor after it.
func (b *Buffer) Replace(from, to int, text string) { b.change(other, from, to, text) }

// Type inserts text at the cursor. It is undone a word at a time.
func (b *Buffer) Type(text string) {
	if text == " " || text == "\n" {
		b.last = other
	}
	b.change(typing, b.cursor, b.cursor, text)
}

func (b *Buffer) change(a act, from, to int, text string) {
	if from == to && text == "" {
		return
	}
	if a == other || a != b.last {
		b.past = append(slices.Delete(b.past, 0, max(0, len(b.past)+1-maxUndo)), b.state)
	}
	b.state, b.last = state{b.text[:from] + text + b.text[to:], from + len(text)}, a
}

// kill cuts the text between the cursor and an offset, for a yank.
func (b *Buffer) kill(to int) {
	if to == b.cursor {
		return
	}
	if b.last != killing {
		b.killed = ""
	}
	if to < b.cursor {
		b.killed = b.text[to:b.cursor] + b.killed
	} else {
		b.killed += b.text[b.cursor:to]
	}
	b.change(killing, min(to, b.cursor), max(to, b.cursor), "")
}

// Typed returns the text that a key types, if any.
func Typed(key tea.KeyPressMsg) string {
	if key.Mod&(tea.ModCtrl|tea.ModAlt|tea.ModMeta|tea.ModSuper) != 0 {
		return ""
	}
	return key.Text
}

// Press does what a key that types nothing means, if it means anything.
func (b *Buffer) Press(key string) {
	switch key {
	case "left", "ctrl+b":
		b.Move(b.previous())
	case "right", "ctrl+f":
		b.Move(b.next())
	case "home", "ctrl+a":
		b.Move(b.lineStart())
	case "end", "ctrl+e":
		b.Move(b.lineEnd())
	case "ctrl+home":
		b.Move(0)
	case "ctrl+end":
		b.Move(len(b.text))
	case "alt+b", "ctrl+left", "alt+left":
		b.Move(b.wordStart(inWord))
	case "alt+f", "ctrl+right", "alt+right":
		b.Move(b.wordEnd())
	case "backspace", "shift+backspace", "ctrl+h":
		b.change(erasing, b.previous(), b.cursor, "")
	case "delete", "ctrl+d":
		b.change(erasing, b.cursor, b.next(), "")
	case "ctrl+k":
		b.kill(max(b.lineEnd(), b.next()))
	case "ctrl+u":
		b.kill(min(b.lineStart(), b.previous()))
	case "ctrl+w":
		b.kill(b.wordStart(func(r rune) bool { return !unicode.IsSpace(r) }))
	case "alt+backspace", "ctrl+backspace":
		b.kill(b.wordStart(inWord))
	case "alt+d", "ctrl+delete", "alt+delete":
		b.kill(b.wordEnd())
	case "ctrl+y":
		b.Replace(b.cursor, b.cursor, b.killed)
	case "ctrl+_", "ctrl+-", "ctrl+shift+-", "ctrl+/":
		if n := len(b.past) - 1; n >= 0 {
			b.state, b.past, b.last = b.past[n], b.past[:n], other
		}
	}
}

func (b *Buffer) lineStart() int { return strings.LastIndexByte(b.text[:b.cursor], '\n') + 1 }

func (b *Buffer) lineEnd() int {
	rest, _, _ := strings.Cut(b.text[b.cursor:], "\n")
	return b.cursor + len(rest)
}

func (b *Buffer) next() int     { return b.cursor + len(First(b.text[b.cursor:])) }
func (b *Buffer) previous() int { return b.cursor - len(Last(b.text[:b.cursor])) }

// First returns the first character of text, as a person counts them.
func First(text string) string {
	all := graphemes.FromString(text)
	if !all.Next() {
		return ""
	}
	return all.Value()
}

// Last returns the last character of text, as a person counts them.
func Last(text string) (last string) {
	for all := graphemes.FromString(text[max(0, len(text)-lookBack):]); all.Next(); {
		last = all.Value()
	}
	return last
}

// inWord counts symbols beyond ASCII, and all that joins them, so that no word ends inside an emoji.
func inWord(r rune) bool {
	return r == '_' || unicode.In(r, unicode.L, unicode.N) || r >= utf8.RuneSelf && !unicode.In(r, unicode.Z, unicode.P)
}

func (b *Buffer) wordStart(in func(rune) bool) int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(b.text[:b.cursor], func(r rune) bool { return !in(r) }), in))
}

func (b *Buffer) wordEnd() int {
	return len(b.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(b.text[b.cursor:], func(r rune) bool { return !inWord(r) }), inWord))
}
