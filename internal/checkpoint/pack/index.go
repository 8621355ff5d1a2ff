package pack

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
)

// ErrDamaged reports a pack that no writer could have left, however it ended.
var ErrDamaged = errors.New("damaged pack")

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
	return records(path, func(_ *os.File, name Hash, at place) error {
		x.places[name] = append(x.places[name], at)
		return nil
	})
}

// Get returns an object, if some pack has an intact copy. It fails with
// ErrDamaged if all copies are damaged, and os.ErrNotExist if there is none.
func (x *Index) Get(name Hash) (data []byte, err error) {
	err = os.ErrNotExist
	for _, at := range x.places[name] {
		var file *os.File
		if file, err = os.Open(at.path); err != nil {
			continue
		}
		data, err = at.read(file, x.keys, name)
		file.Close()
		if err == nil {
			break
		}
	}
	return data, err
}

// Verify reads every object of a pack.
func Verify(path string, keys Keys) error {
	return records(path, func(file *os.File, name Hash, at place) error {
		_, err := at.read(file, keys, name)
		return err
	})
}

func (at place) read(file *os.File, keys Keys, name Hash) ([]byte, error) {
	sealed := make([]byte, at.size)
	if _, err := file.ReadAt(sealed, at.offset); err != nil {
		return nil, err
	}
	data, ok := keys.Open(name, sealed)
	if !ok {
		return nil, ErrDamaged
	}
	return data, nil
}

// records visits each whole record. A short last one is no damage: its writer may be at work.
func records(path string, visit func(*os.File, Hash, place) error) error {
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
	if n, _ := io.ReadFull(file, header[:len(magic)]); string(header[:n]) != magic[:n] {
		return ErrDamaged
	}
	for offset := int64(len(magic)); offset+int64(headerSize) <= info.Size(); {
		if _, err := file.ReadAt(header[:], offset); err != nil {
			return err
		}
		at := place{path, offset + int64(headerSize), int64(binary.LittleEndian.Uint32(header[nameSize:]))}
		if at.size == 0 {
			return ErrDamaged
		}
		if offset = at.offset + at.size; offset > info.Size() {
			break
		}
		if err := visit(file, Hash(header[:nameSize]), at); err != nil {
			return err
		}
	}
	return nil
}
