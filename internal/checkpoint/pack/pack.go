// Package pack keeps named objects in append-only files.
//
// A pack has one writer, ever. So processes need no locks, and a record torn by
// a crash can only be the last of its file.
package pack

import (
	"bufio"
	"encoding/binary"
	"os"
	"sync"
)

const (
	magic      = "pawl pack 1\n"
	nameSize   = len(Hash{})
	headerSize = nameSize + 4 // then the length of the sealed object
)

// A Writer appends objects to a new pack, which it creates on first need. It is
// safe for concurrent use. After an error it is good only for closing.
type Writer struct {
	path string
	keys Keys

	mu    sync.Mutex
	known map[Hash]struct{}
	file  *os.File
	buf   *bufio.Writer
	size  int64
}

// NewWriter returns a writer of the pack at path. It skips the objects in known,
// which it takes over.
func NewWriter(path string, keys Keys, known map[Hash]struct{}) *Writer {
	return &Writer{path: path, keys: keys, known: known}
}

// Put adds an object, unless it is known.
func (w *Writer) Put(name Hash, data []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, ok := w.known[name]; ok {
		return nil
	}
	if w.file == nil {
		file, err := os.OpenFile(w.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		w.file, w.buf = file, bufio.NewWriterSize(file, 64<<10)
		n, _ := w.buf.WriteString(magic) // a bufio.Writer repeats its error
		w.size = int64(n)
	}
	record := append(append(w.buf.AvailableBuffer(), name[:]...), 0, 0, 0, 0)
	record = w.keys.Seal(record, name, data)
	binary.LittleEndian.PutUint32(record[nameSize:], uint32(len(record)-headerSize))
	w.known[name] = struct{}{}
	w.size += int64(len(record))
	_, err := w.buf.Write(record)
	return err
}

// Flush hands all objects to the kernel, where they outlive the process, and
// returns the size of the pack.
func (w *Writer) Flush() (int64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		return 0, nil
	}
	return w.size, w.buf.Flush()
}

// Close drops what was not flushed.
func (w *Writer) Close() {
	if w.file != nil {
		w.file.Close()
	}
}
