// Package tree describes a directory tree by the hashes of its parts, and scans
// the disk for such a description, reading only what changed since the last.
package tree

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/pawl-runtime/pawl/internal/checkpoint/pack"
	"github.com/pawl-runtime/pawl/internal/ignore"
)

// A Kind says what is at a path. The values are stored.
//
// What is left out of a checkpoint is still named in it. That is why a change of
// ignore rules or of size never looks like an addition or a deletion.
type Kind uint8

// The kinds, with what an entry's hash is of.
const (
	Absent  Kind = iota
	File         // its content
	Symlink      // its target
	Dir          // its encoded entries
	Unkept       // a file whose content is not stored: that content, or else its size, time and inode
	Opaque       // a directory that was not entered
	Special      // a pipe, socket or device
)

// An Entry is one name in a directory.
type Entry struct {
	Name string
	Kind Kind
	Perm uint16 // as chmod takes it
	Hash pack.Hash

	stamp stamp    // of a file or symlink, when Hash was computed; zero if not to be trusted
	dir   *listing // of a Dir that was scanned
}

// A stamp changes when a file does. The change time is there because no program can set it back.
type stamp struct{ size, modified, changed, inode int64 }

// A listing never changes once made, so successive scans share it.
type listing struct {
	entries []Entry // by name
	rules   *ignore.Rules
	sources []source // of the rules that this directory brings
}

// IsDir reports whether the entry is a directory, entered or not.
func (e Entry) IsDir() bool { return e.Kind == Dir || e.Kind == Opaque }

// IsFile reports whether the entry is a regular file, kept or not.
func (e Entry) IsFile() bool { return e.Kind == File || e.Kind == Unkept }

// Kept reports whether a checkpoint has enough to bring the entry back.
func (e Entry) Kept() bool { return e.Kind <= Dir }

// Mode returns Perm as package os takes it.
func (e Entry) Mode() fs.FileMode {
	mode := fs.FileMode(e.Perm) & fs.ModePerm
	for i, bit := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if e.Perm&(0o1000<<i) != 0 {
			mode |= bit
		}
	}
	return mode
}

// Same reports whether nothing is known to differ between two states of a path.
// What lies inside a directory does not count.
func Same(a, b Entry) bool {
	switch {
	case a.IsDir() && b.IsDir(), a.IsFile() && b.IsFile():
		return a.Perm == b.Perm && (a.IsDir() || a.Hash == b.Hash)
	default:
		return a.Kind == b.Kind && a.Hash == b.Hash
	}
}

// Objects calls visit with each object that scanned entries refer to, however deep.
func Objects(entries []Entry, visit func(pack.Hash)) {
	for i := range entries {
		e := &entries[i]
		if e.Kept() {
			visit(e.Hash)
		}
		if e.dir != nil {
			Objects(e.dir.entries, visit)
		}
	}
}

// ErrMalformed reports bytes that no encoder of this version wrote.
var ErrMalformed = errors.New("malformed tree")

const (
	fixedSize = 1 + 2 + len(pack.Hash{}) // kind, permissions, hash
	stampSize = 4 * 8
)

// Encode returns the stored form of entries, which are in the order of their names.
func Encode(entries []Entry) []byte {
	data := make([]byte, 0, len(entries)*(fixedSize+16))
	for i := range entries {
		data = entries[i].append(data)
	}
	return data
}

func (e *Entry) append(data []byte) []byte {
	data = binary.LittleEndian.AppendUint16(append(data, byte(e.Kind)), e.Perm)
	return append(append(append(data, e.Hash[:]...), e.Name...), 0)
}

// Decode reads the entries of a directory. No name that it returns leads out of it.
func Decode(data []byte) ([]Entry, error) {
	return decode(data, func(name string) bool {
		return name != "." && name != ".." && name != ".git" && !strings.Contains(name, "/")
	})
}

// DecodeRoots reads entries that are named by absolute paths.
func DecodeRoots(data []byte) ([]Entry, error) {
	return decode(data, func(name string) bool { return filepath.IsAbs(name) && filepath.Clean(name) == name })
}

func decode(data []byte, valid func(name string) bool) ([]Entry, error) {
	var entries []Entry
	for rest, last := string(data), ""; rest != ""; {
		var e Entry
		var ok bool
		if rest, ok = e.cut(rest); !ok || e.Name <= last || !valid(e.Name) {
			return nil, ErrMalformed
		}
		entries, last = append(entries, e), e.Name
	}
	return entries, nil
}

// cut fills e from the start of data. It takes a string so that all names share one allocation.
func (e *Entry) cut(data string) (rest string, ok bool) {
	if len(data) < fixedSize {
		return "", false
	}
	e.Kind, e.Perm = Kind(data[0]), uint16(data[1])|uint16(data[2])<<8
	copy(e.Hash[:], data[3:])
	e.Name, rest, ok = strings.Cut(data[fixedSize:], "\x00")
	return rest, ok && e.Kind <= Special && e.Perm <= 0o7777
}
