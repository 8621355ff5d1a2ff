// Package redact takes secrets out of text.
package redact

import (
	"bytes"
	"io"
	"strings"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

// String returns text without the secrets.
func String(text string, secrets []string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, Mark)
		}
	}
	return text
}

// A Writer redacts a stream, in which a secret may be split between writes.
type Writer struct {
	to      io.Writer
	secrets [][]byte
	held    []byte // the end of the stream so far, which may be the start of a secret
}

// NewWriter returns a Writer that writes to w.
func NewWriter(w io.Writer, secrets []string) *Writer {
	r := &Writer{to: w}
	for _, secret := range secrets {
		if secret != "" {
			r.secrets = append(r.secrets, []byte(secret))
		}
	}
	return r
}

func (w *Writer) Write(p []byte) (int, error) {
	text := p
	if len(w.held) > 0 {
		text = append(w.held, p...) //nolint:gocritic // held is replaced below
	}
	for _, secret := range w.secrets {
		if bytes.Contains(text, secret) {
			text = bytes.ReplaceAll(text, secret, []byte(Mark))
		}
	}
	hold := 0
	for _, secret := range w.secrets {
		for n := min(len(secret)-1, len(text)); n > hold; n-- {
			if bytes.HasSuffix(text, secret[:n]) {
				hold = n
			}
		}
	}
	w.held = bytes.Clone(text[len(text)-hold:])
	_, err := w.to.Write(text[:len(text)-hold])
	return len(p), err
}

// Flush writes what was held back. Call it at the end of the stream.
func (w *Writer) Flush() error {
	_, err := w.to.Write(w.held)
	w.held = nil
	return err
}
