package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/model"
)

// A Text gathers a string that arrives in fragments. Servers that stream
// token by token may end a fragment inside a character, between its UTF-8
// bytes or the two escapes of a surrogate pair, and decoding each fragment by
// itself would destroy that character. A Text must not be copied once it is used.
type Text struct {
	whole strings.Builder
	held  []byte // the start of a character, still as JSON
}

// Add appends a fragment and returns the characters that it completes. The
// fragment is a JSON string; null adds nothing, and any other value adds its
// own JSON, which is how some servers send arguments.
func (t *Text) Add(fragment json.RawMessage) string {
	if !Present(fragment) {
		return ""
	}
	start := t.whole.Len()
	if fragment[0] != '"' {
		t.whole.Write(fragment)
		return t.whole.String()[start:]
	}
	inside := fragment[1 : len(fragment)-1]
	if len(t.held) > 0 {
		inside = slices.Concat(t.held, inside)
	}
	end := len(inside) - unfinished(inside)
	inside, t.held = inside[:end], append(t.held[:0], inside[end:]...)
	if bytes.IndexByte(inside, '\\') < 0 && utf8.Valid(inside) {
		t.whole.Write(inside)
	} else {
		t.whole.WriteString(plain(slices.Concat([]byte(`"`), inside, []byte(`"`))))
	}
	return t.whole.String()[start:]
}

// String returns the text so far, without a character that was never finished.
func (t *Text) String() string { return t.whole.String() }

// Reset empties the text.
func (t *Text) Reset() { *t = Text{} }

// unfinished returns how many bytes at the end of a JSON string's inside only begin a character.
func unfinished(s []byte) int {
	const escape = len(`\ud83e`)
	if at := len(s) - escape; at >= 0 && s[at] == '\\' && s[at+1] == 'u' && s[at+2]|0x20 == 'd' && strings.IndexByte("89abAB", s[at+3]) >= 0 {
		if backslashes := at + 1 - len(bytes.TrimRight(s[:at], `\`)); backslashes%2 == 1 {
			return escape
		}
	}
	for n := 1; n < utf8.UTFMax && n <= len(s); n++ {
		if tail := s[len(s)-n:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			return n
		}
	}
	return 0
}

// An Emitter passes fragments on to the caller of Generate, who may have given no function.
type Emitter func(model.Delta)

// Text emits s as text, if there is any.
func (emit Emitter) Text(s string) {
	if emit != nil && s != "" {
		emit(model.Delta{Text: s})
	}
}

// Reasoning emits s as reasoning, if there is any.
func (emit Emitter) Reasoning(s string) {
	if emit != nil && s != "" {
		emit(model.Delta{Reasoning: s})
	}
}
