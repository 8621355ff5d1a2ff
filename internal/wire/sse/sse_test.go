package sse

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// all returns each event as "name=data", and the error that ended the stream.
func all(r *Reader) (events []string, err error) {
	for {
		e, err := r.Next()
		if err != nil {
			return events, err
		}
		events = append(events, e.Name+"="+string(e.Data))
	}
}

func TestEveryWayToWriteEventsIsRead(t *testing.T) {
	for name, c := range map[string]struct{ stream, want string }{
		"plain":                 {"event: a\ndata: 1\n\ndata: 2\n\n", "a=1 =2"},
		"CRLF":                  {"data: 1\r\n\r\ndata: 2\r\n\r\n", "=1 =2"},
		"CR":                    {"data: 1\r\rdata: 2\r\r", "=1 =2"},
		"no space":              {"data:1\n\n", "=1"},
		"comments and ids":      {": hi\n\nid: 7\nretry: 5\n:\ndata: 1\n\n", "=1"},
		"several lines":         {"data: 1\ndata: 2\n\n", "=1\n2"},
		"byte order mark":       {"\ufeffdata: 1\n\n", "=1"},
		"no data":               {"event: a\n\ndata:\n\ndata: 1\n\n", "=1"},
		"no last blank line":    {"data: 1\n", "=1"},
		"no last line break":    {"data: 1", "=1"},
		"llama.cpp's own field": {"error: {}\n\n", "error={}"},
	} {
		for _, in := range []io.Reader{strings.NewReader(c.stream), iotest.OneByteReader(strings.NewReader(c.stream))} {
			r := NewReader(in, 100)
			if got, err := all(r); strings.Join(got, " ") != c.want || !errors.Is(err, io.EOF) || r.Stray() != nil {
				t.Errorf("%s: got %q, %v and stray %q, want %q", name, got, err, r.Stray(), c.want)
			}
		}
	}
}

func TestAnEventThatABrokenConnectionCutIsDropped(t *testing.T) {
	in := io.MultiReader(strings.NewReader("data: 1\n\ndata: 2"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if got, err := all(NewReader(in, 100)); len(got) != 1 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnEventIsBoundedOverAllItsLines(t *testing.T) {
	for _, stream := range []string{"data: " + strings.Repeat("x", 101), strings.Repeat("data: x\n", 101)} {
		if _, err := all(NewReader(strings.NewReader(stream), 100)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzEventsDoNotDependOnHowBytesArrive(f *testing.F) {
	f.Add("event: a\r\ndata: 1\rdata:2\n\n: c\n<html>\nerror: x")
	f.Fuzz(func(t *testing.T, stream string) {
		whole := NewReader(strings.NewReader(stream), 64)
		bytewise := NewReader(iotest.OneByteReader(strings.NewReader(stream)), 64)
		a, errA := all(whole)
		b, errB := all(bytewise)
		if !slices.Equal(a, b) || !errors.Is(errA, errB) || string(whole.Stray()) != string(bytewise.Stray()) {
			t.Errorf("%q, %v against %q, %v", a, errA, b, errB)
		}
		if len(whole.Stray()) > maxStray {
			t.Errorf("%d stray bytes were kept", len(whole.Stray()))
		}
	})
}
