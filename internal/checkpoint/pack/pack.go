// Package pack keeps named objects in append-only files.
//
// A pack has one writer, ever. So processes need no locks, and a record torn by
// a crash can only be the last of its file.
package pack

import (
	"bufio"
	"encoding/binary"
	"io"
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

// An Index finds objects in packs.
type Index struct {
	keys   Keys
	places map[Hash][]place
}

type place struct {
	path         string
	offset, size int64
}

// NewIndex returns an index of no packs.
func NewIndex(keys Keys) *Index { return &Index{keys, map[Hash][]place{}} }

// Add indexes a pack, as far as it is whole.
func (x *Index) Add(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var header [headerSize]byte
	if n, _ := io.ReadFull(file, header[:len(magic)]); string(header[:n]) != magic {
		return nil
	}
	for offset := int64(len(magic)); offset+int64(headerSize) <= info.Size(); {
		if _, err := file.ReadAt(header[:], offset); err != nil {
			return err
		}
		at := place{path, offset + int64(headerSize), int64(binary.LittleEndian.Uint32(header[nameSize:]))}
		if offset = at.offset + at.size; at.size == 0 || offset > info.Size() {
			break
		}
		name := Hash(header[:nameSize])
		x.places[name] = append(x.places[name], at)
	}
	return nil
}

// Get returns an object, if some pack has an intact copy.
func (x *Index) Get(name Hash) ([]byte, bool) {
	for _, at := range x.places[name] {
		file, err := os.Open(at.path)
		if err != nil {
			continue
		}
		sealed := make([]byte, at.size)
		_, err = file.ReadAt(sealed, at.offset)
		file.Close()
		if data, ok := x.keys.Open(name, sealed); ok && err == nil {
			return data, true
		}
	}
	return nil, false
}
