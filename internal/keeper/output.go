package keeper

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/spill"
)

const (
	tailSize  = 64 << 10
	tailEvery = 200 * time.Millisecond
	// outputGrace is how long after a command's exit its output may still come, as from `>(tee log)`.
	outputGrace = 100 * time.Millisecond
)

// output keeps what a command writes in bounded memory and disk: the start in
// one file, and beyond that only the latest bytes, in another.
type output struct {
	record  Record
	secrets []string

	mu     sync.Mutex
	file   *os.File
	kept   int64 // bytes in file
	size   int64 // bytes in all
	tail   []byte
	saving *time.Timer // set while the tail on disk is behind
	err    error
}

func newOutput(record Record, secrets []string) (*output, error) {
	file, err := os.OpenFile(record.file(extOutput), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	return &output{record: record, secrets: secrets, file: file}, nil
}

// copy reads the pipe to its end, and then closes eof. It closes drained then
// too, or earlier: once the pipe's deadline has passed and what it held is read.
func (o *output) copy(pipe *os.File, drained, eof chan<- struct{}) {
	w := redact.NewWriter(o, o.secrets)
	buf := make([]byte, 32<<10)
	copyOn := func() error {
		_, err := io.CopyBuffer(w, struct{ io.Reader }{pipe}, buf)
		return err
	}
	if errors.Is(copyOn(), os.ErrDeadlineExceeded) {
		_ = pipe.SetReadDeadline(time.Time{})
		// On a busy machine the deadline can pass with the command's own last words unread.
		if raw, err := pipe.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				for range 32 { // the largest pipe
					n, _ := unix.Read(int(fd), buf)
					if n <= 0 {
						break
					}
					_, _ = w.Write(buf[:n])
				}
			})
		}
		close(drained)
		_ = copyOn()
	} else {
		defer close(drained)
	}
	_ = w.Flush()
	close(eof)
}

// Write never fails: a command must not die, or block, because its output cannot be kept.
func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if room := spill.MaxFile - o.kept; room > 0 && o.err == nil {
		var n int
		n, o.err = o.file.Write(p[:min(int64(len(p)), room)])
		o.kept += int64(n)
	}
	o.size += int64(len(p))
	if o.tail = append(o.tail, p...); len(o.tail) > 4*tailSize {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-tailSize:]...)
	}
	if o.size > o.kept && o.saving == nil {
		o.saving = time.AfterFunc(tailEvery, func() { o.flush() })
	}
	return len(p), nil
}

// flush brings the tail on disk up to date, and says what went wrong, if output was lost.
func (o *output) flush() (problem string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.saving != nil {
		o.saving.Stop()
		o.saving = nil
		path := o.record.file(extTail)
		content := fmt.Appendf(nil, "%d\n%s", o.size, o.tail[max(0, len(o.tail)-tailSize):])
		err := os.WriteFile(path+"-new", content, 0o600)
		if err == nil {
			err = os.Rename(path+"-new", path)
		}
		if o.err == nil {
			o.err = err
		}
	}
	if o.err != nil {
		return o.err.Error()
	}
	return ""
}

func (o *output) close() {
	o.flush()
	_ = o.file.Close()
}

// Output returns what the command wrote from byte offset from on, and the offset
// of its end. Of more than limit bytes, which is at most 64 KiB, it returns the
// head and the tail around a note of where the rest is.
func (r Record) Output(from, limit int64) (text string, end int64, err error) {
	file, err := os.Open(r.file(extOutput))
	if err != nil {
		return "", from, err
	}
	defer file.Close()
	kept, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return "", from, err
	}
	end = kept
	var tail []byte
	if saved, err := os.ReadFile(r.file(extTail)); err == nil {
		line, rest, _ := bytes.Cut(saved, []byte("\n"))
		if size, err := strconv.ParseInt(string(line), 10, 64); err == nil && size > kept {
			end, tail = size, rest
		}
	}
	read := func(from, n int64) string {
		buf := make([]byte, max(0, min(n, kept-from)))
		got, _ := file.ReadAt(buf, from)
		return string(buf[:got])
	}
	last := func(n int64) string {
		if tail != nil {
			return string(tail[max(0, int64(len(tail))-n):])
		}
		return read(end-n, n)
	}
	if end-from <= limit {
		return last(max(0, end-from)), end, nil
	}
	head, foot := read(from, limit/2), last(limit/2)
	omitted := end - from - int64(len(head)+len(foot))
	return spill.Join(head, foot, omitted, spill.Where(file.Name(), end)), end, nil
}
