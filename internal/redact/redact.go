// Package redact takes secrets out of text.
package redact

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

// String returns text without the secrets.
func String(text string, secrets []string) string {
	for _, secret := range forms(secrets) {
		text = withoutStumps(strings.ReplaceAll(text, secret, Mark), secret)
	}
	return text
}

// URL returns the cause of a failed request without its address, which may hold a key.
func URL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// withoutStumps redacts what is left of a secret where a tool has cut a line, which it marks with an ellipsis.
func withoutStumps(text, secret string) string {
	const cut, minStump = "…", 4
	if !strings.Contains(text, cut) {
		return text
	}
	pieces := strings.Split(text, cut)
	for i := range pieces {
		for n := len(secret) - 1; n >= minStump; n-- {
			if rest, ok := strings.CutSuffix(pieces[i], secret[:n]); ok && i < len(pieces)-1 {
				pieces[i] = rest + Mark
			}
			if rest, ok := strings.CutPrefix(pieces[i], secret[len(secret)-n:]); ok && i > 0 {
				pieces[i] = Mark + rest
			}
		}
	}
	return strings.Join(pieces, cut)
}

// forms returns what to look for, the longest first, so that a secret inside another
// does not leave the rest of that in the clear. A secret of several lines is also
// looked for line by line, since tools number lines and change their endings.
func forms(secrets []string) []string {
	const minLine = 16
	all := make([]string, 0, len(secrets))
	for _, secret := range secrets {
		if secret != "" {
			all = append(all, secret)
		}
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= minLine && line != secret {
				all = append(all, line)
			}
		}
	}
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) })
	return all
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
	for _, secret := range forms(secrets) {
		r.secrets = append(r.secrets, []byte(secret))
	}
	return r
}

func (w *Writer) Write(p []byte) (int, error) {
	text := p
	if len(w.held) > 0 {
		text = append(w.held, p...) //nolint:gocritic // held is replaced below
	}
	if len(w.secrets) == 0 {
		return w.to.Write(p)
	}
	// Hold back what may be the start of a secret, with any secret that reaches into it.
	cut := len(text)
	for _, secret := range w.secrets {
		for n := min(len(secret)-1, len(text)); len(text)-n < cut; n-- {
			if bytes.HasSuffix(text, secret[:n]) {
				cut = len(text) - n
			}
		}
	}
	for _, secret := range w.secrets {
		from := max(0, cut-len(secret)+1)
		if i := bytes.Index(text[from:], secret); i >= 0 && from+i < cut {
			cut = from + i
		}
	}
	w.held = bytes.Clone(text[cut:])
	return len(p), w.pass(text[:cut])
}

func (w *Writer) pass(text []byte) error {
	for _, secret := range w.secrets {
		if bytes.Contains(text, secret) {
			text = bytes.ReplaceAll(text, secret, []byte(Mark))
		}
	}
	_, err := w.to.Write(text)
	return err
}

// Flush writes what was held back. Call it at the end of the stream.
func (w *Writer) Flush() error {
	err := w.pass(w.held)
	w.held = nil
	return err
}
