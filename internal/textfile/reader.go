package textfile

import (
	"bufio"
	"errors"
	"io"
	"unicode/utf8"
)

// NewReader returns a reader of the text in r, without a byte order mark and
// with UTF-16 turned into UTF-8. Line endings and stray bytes pass as they are:
// see [Valid]. The buffer of r should hold [BufferSize] bytes, or the whole file.
func NewReader(r *bufio.Reader) (*bufio.Reader, error) {
	head, err := r.Peek(min(sniffSize, r.Size()))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	enc, mark, err := sniff(head)
	if err != nil {
		return nil, err
	}
	if _, err := r.Discard(mark); err != nil {
		return nil, err
	}
	if enc.wide() {
		return bufio.NewReaderSize(&wideReader{r: r, enc: enc}, BufferSize), nil
	}
	return r, nil
}

// BufferSize is enough for [NewReader] to judge a file as [Decode] does.
const BufferSize = 32 << 10

type wideReader struct {
	r       *bufio.Reader
	enc     encoding
	pending []byte // the rest of a character that did not fit
	char    [utf8.UTFMax]byte
}

func (w *wideReader) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if len(w.pending) == 0 {
			next, err := w.r.Peek(4)
			if len(next) == 0 {
				return n, err
			}
			r, size := w.enc.decode(next)
			_, _ = w.r.Discard(size) // cannot fail: the bytes are in the buffer
			w.pending = utf8.AppendRune(w.char[:0], r)
		}
		copied := copy(p[n:], w.pending)
		w.pending, n = w.pending[copied:], n+copied
	}
	return n, nil
}
