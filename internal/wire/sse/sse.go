// Package sse reads server-sent events, as servers really write them.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// maxStray bounds what is kept of lines that are no part of an event.
const maxStray = 16 << 10

// ErrTooLarge is returned for an event that is larger than the reader's limit.
var ErrTooLarge = errors.New("event too large")

// An Event is one message of a stream.
type Event struct {
	Name string
	Data []byte // valid until the next event is read
}

// A Reader splits a stream into events, in time linear in its length.
type Reader struct {
	in         *bufio.Reader
	limit      int
	line, data []byte
	stray      []byte
	afterCR    bool // a line feed that comes next ends no line of its own
	err        error
}

// NewReader returns a reader that refuses an event of more than limit bytes.
func NewReader(r io.Reader, limit int) *Reader {
	return &Reader{in: bufio.NewReader(r), limit: limit}
}

// Next returns the next event that has data, or io.EOF after the last. Unlike a
// browser, it returns a last event that lacks its blank line, provided that
// the stream ended cleanly.
func (r *Reader) Next() (Event, error) {
	name := ""
	r.data = r.data[:0]
	for r.err == nil {
		if r.err = r.readLine(); r.err != nil && !errors.Is(r.err, io.EOF) {
			break
		}
		field, value, _ := bytes.Cut(bytes.TrimPrefix(r.line, []byte("\ufeff")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "error": // older llama.cpp servers report a failure so
			name = "error"
			fallthrough
		case "data":
			if len(r.data) > 0 {
				r.data = append(r.data, '\n')
			}
			r.data = append(r.data, value...)
		case "event":
			name = string(value)
		case "", "id", "retry":
		default:
			r.stray = append(r.stray, r.line...)
			r.stray = append(r.stray, '\n')[:min(len(r.stray)+1, maxStray)]
		}
		if len(r.line) == 0 || r.err != nil {
			if len(bytes.TrimSpace(r.data)) > 0 {
				return Event{Name: name, Data: r.data}, nil
			}
			name, r.data = "", r.data[:0]
		}
	}
	return Event{}, r.err
}

// Stray returns the start of the text that belonged to no event, such as a
// proxy's page or a plain JSON answer.
func (r *Reader) Stray() []byte { return r.stray }

// readLine reads up to the next LF, CRLF or CR. It never waits for the byte after a CR.
func (r *Reader) readLine() error {
	r.line = r.line[:0]
	for {
		if _, err := r.in.Peek(1); err != nil {
			return err
		}
		buffered, _ := r.in.Peek(r.in.Buffered())
		if r.afterCR && buffered[0] == '\n' {
			buffered = buffered[1:]
			_, _ = r.in.Discard(1)
		}
		text, _, ended := bytes.Cut(buffered, []byte("\n"))
		text, _, r.afterCR = bytes.Cut(text, []byte("\r"))
		if len(r.data)+len(r.line)+len(text) > r.limit {
			return ErrTooLarge
		}
		r.line = append(r.line, text...)
		if ended || r.afterCR {
			_, _ = r.in.Discard(len(text) + 1)
			return nil
		}
		_, _ = r.in.Discard(len(text))
	}
}
