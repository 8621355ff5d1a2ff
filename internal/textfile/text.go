package textfile

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// An Edit replaces the bytes from Start to End of a text's [Text.String] with New.
type Edit = udiff.Edit

// A Text is the content of a text file.
type Text struct {
	mark, body []byte // as on disk
	enc        encoding
	view       string
}

// Decode reads the content of a file, which it keeps and does not change.
// It fails only with [ErrBinary].
func Decode(data []byte) (*Text, error) {
	enc, mark, err := sniff(data)
	if err != nil {
		return nil, err
	}
	t := &Text{mark: data[:mark], body: data[mark:], enc: enc}
	if enc == inUTF8 && utf8.Valid(t.body) {
		t.view = LF(string(t.body))
		return t, nil
	}
	var view strings.Builder
	multibyte := mark > 0 || enc.wide()
	for c := t.cursor(); c.raw < len(t.body); {
		r, n := c.next()
		multibyte = multibyte || n > 1 && r != '\n'
		view.WriteRune(r)
	}
	t.view = view.String()
	if !multibyte {
		// One real UTF-8 character would have made this UTF-8 with stray bytes.
		t.enc = inWindows1252
	}
	return t, nil
}

// String returns the text as valid UTF-8, with LF for CRLF and no byte order mark.
func (t *Text) String() string { return t.view }

// LF returns s with each CRLF turned into LF.
func LF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// Apply returns the file's content after edits, which are in order, do not
// overlap and split no character. What an edit repeats of the old text keeps its
// bytes; a new line ends like the line that it replaces, or else like its neighbour.
func (t *Text) Apply(edits []Edit) ([]byte, error) {
	out := append(make([]byte, 0, len(t.mark)+len(t.body)), t.mark...)
	c, ahead, copied := t.cursor(), t.cursor(), 0
	for _, whole := range edits {
		for _, e := range t.narrow(whole) {
			c.seek(e.Start)
			out = append(out, t.body[copied:c.raw]...)
			var err error
			if out, err = t.enc.encode(out, ahead.withEndings(e)); err != nil {
				return nil, err
			}
			c.seek(e.End)
			copied = c.raw
		}
	}
	return append(out, t.body[copied:]...), nil
}

// Rewrite returns the file's content with all its text replaced. Text that
// spells out a CRLF is taken to mean its line endings.
func (t *Text) Rewrite(text string) ([]byte, error) {
	if len(t.mark) > 0 {
		text = strings.TrimPrefix(text, "\ufeff")
	}
	if strings.Contains(text, "\r\n") {
		return t.enc.encode(bytes.Clone(t.mark), text)
	}
	return t.Apply([]Edit{{End: len(t.view), New: text}})
}

// narrow splits e into the least that must change.
func (t *Text) narrow(e Edit) []Edit {
	old := t.view[e.Start:e.End]
	parts := []Edit{{End: len(old), New: e.New}}
	if strings.Contains(old, "\n") {
		parts = udiff.Lines(old, e.New)
	}
	for i, p := range parts {
		prefix, suffix := Shared(old[p.Start:p.End], p.New)
		parts[i] = Edit{Start: e.Start + p.Start + prefix, End: e.Start + p.End - suffix, New: p.New[prefix : len(p.New)-suffix]}
	}
	return parts
}

// Shared returns the lengths of the start and the end that a and b have in
// common. The two do not overlap, and split no character.
func Shared(a, b string) (prefix, suffix int) {
	limit := min(len(a), len(b))
	for prefix < limit && a[prefix] == b[prefix] {
		prefix++
	}
	prefix = len(Clip(a, prefix))
	for suffix < limit-prefix && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	for suffix > 0 && !utf8.RuneStart(a[len(a)-suffix]) {
		suffix--
	}
	return prefix, suffix
}

// A cursor is one position, both in the view and in the bytes on disk.
type cursor struct {
	text      *Text
	view, raw int
	ending    string // of the last line passed
}

func (t *Text) cursor() cursor { return cursor{text: t, ending: "\n"} }

// next passes one character of the view, and returns it with its length on disk.
func (c *cursor) next() (r rune, n int) {
	rest := c.text.body[c.raw:]
	r, n = c.text.enc.decode(rest)
	if r == '\n' {
		c.ending = "\n"
	} else if r == '\r' && n < len(rest) {
		if r2, n2 := c.text.enc.decode(rest[n:]); r2 == '\n' {
			r, n, c.ending = '\n', n+n2, "\r\n"
		}
	}
	c.view += utf8.RuneLen(r)
	c.raw += n
	return r, n
}

func (c *cursor) seek(view int) {
	for c.view < view {
		c.next()
	}
}

// withEndings returns the new text of e with the file's line endings. It moves c
// forward over the endings that it uses, so c must not be the cursor that copies.
func (c *cursor) withEndings(e Edit) string {
	var out strings.Builder
	pos, first := e.Start, true
	for line := range strings.Lines(e.New) {
		text, ended := strings.CutSuffix(line, "\n")
		out.WriteString(text)
		if !ended {
			break
		}
		if first || strings.Contains(c.text.view[min(pos, e.End):e.End], "\n") {
			pos, first = c.passLine(pos), false
		}
		out.WriteString(c.ending)
	}
	return out.String()
}

// passLine moves to the end of the line that holds pos, unless c is there already.
func (c *cursor) passLine(pos int) int {
	for c.view < len(c.text.view) && (c.view <= pos || c.text.view[c.view-1] != '\n') {
		c.next()
	}
	return c.view
}
