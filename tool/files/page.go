package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

const (
	defaultLines = 2000
	maxLine      = 2000      // bytes of one line that are shown
	maxRead      = 256 << 20 // bytes of a file that are passed on the way to a line
)

// A page is the part of a text that one call shows.
type page struct {
	first, limit int  // in lines; a limit of 0 is the default
	room         int  // in bytes
	count        bool // read to the end, and say how many lines there are
}

func (p page) fill(r *bufio.Reader) (string, error) {
	if p.limit == 0 {
		p.limit = defaultLines
	}
	var out, line []byte
	lines, last, full := 0, 0, false
	for !full || p.count {
		var size int
		var err error
		line, size, err = nextLine(r, line[:0])
		tooFar := errors.Is(err, errTooFar)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil && !tooFar {
			return "", err
		}
		lines++
		if lines >= p.first && !full {
			longer := appendLine(out, lines, line, size)
			if full = lines-p.first >= p.limit || len(longer) > p.room && last > 0; !full {
				out, last = longer, lines
			}
		}
		if tooFar {
			return fmt.Sprintf("%s[Stopped in line %d, after %d MB. Go further with grep, or a command such as tail.]", out, lines, maxRead>>20), nil
		}
	}
	switch {
	case lines == 0:
		return "[The file is empty.]", nil
	case last == 0:
		return fmt.Sprintf("[The file has only %s.]", plain.Count(lines, "line", "lines")), nil
	case full && p.count:
		return fmt.Sprintf("%s[Lines %d-%d of %d. Read on with offset=%d.]", out, p.first, last, lines, last+1), nil
	case full:
		return fmt.Sprintf("%s[Lines %d-%d. Read on with offset=%d.]", out, p.first, last, last+1), nil
	}
	return string(out[:len(out)-1]), nil
}

// nextLine appends the start of a line to buf, and returns the size of the
// whole, without its ending. It returns io.EOF only if there is no line.
func nextLine(r *bufio.Reader, buf []byte) (start []byte, size int, err error) {
	const keep = maxLine + utf8.UTFMax
	for {
		piece, err := r.ReadSlice('\n')
		size += len(piece)
		buf = append(buf, piece[:min(len(piece), keep-len(buf))]...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err == nil:
			size--
			if bytes.HasSuffix(piece, []byte("\r\n")) || bytes.HasSuffix(buf, []byte("\r\n")) {
				size--
			}
		case errors.Is(err, io.EOF) && size > 0:
			err = nil
		}
		return buf[:min(len(buf), size)], size, err
	}
}

func appendLine(out []byte, number int, start []byte, size int) []byte {
	shown := textfile.Clip(start, maxLine)
	out = append(strconv.AppendInt(out, int64(number), 10), '\t')
	out = append(out, textfile.Valid(shown)...)
	if size > len(shown) {
		out = fmt.Appendf(out, "… [line cut: %d more bytes; search it with grep]", size-len(shown))
	}
	return append(out, '\n')
}

var errTooFar = errors.New("the file goes on beyond what is read")

// A limitedReader ends with an error after so many bytes, or with its context.
type limitedReader struct {
	ctx  context.Context
	r    io.Reader
	left int
}

func (l *limitedReader) Read(p []byte) (int, error) {
	if err := l.ctx.Err(); err != nil {
		return 0, err
	}
	if l.left <= 0 {
		return 0, errTooFar
	}
	n, err := l.r.Read(p)
	l.left -= n
	return n, err
}
