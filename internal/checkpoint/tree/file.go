package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/checkpoint/pack"
)

const (
	maxFile        = 16 << 20
	maxIgnoredFile = 256 << 10 // enough for settings and secrets, too little for most build output
)

// Look returns the present state of a name in an open directory. It enters no directory.
func Look(dir *os.File, name string, keys pack.Keys) (Entry, error) {
	fd := int(dir.Fd())
	var st unix.Stat_t
	e, err := lstat(fd, name, &st)
	if err == nil && (e.Kind == File || e.Kind == Symlink) {
		_, err = e.read(fd, keys)
	}
	return e, err
}

// lstat returns an entry that lacks only its hash.
func lstat(dir int, name string, st *unix.Stat_t) (Entry, error) {
	err := retry(func() error { return unix.Fstatat(dir, name, st, unix.AT_SYMLINK_NOFOLLOW) })
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Entry{Name: name}, nil
	case err != nil:
		return Entry{Name: name}, err
	}
	e := Entry{Name: name, Kind: Special, Perm: uint16(st.Mode & 0o7777)}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		e.Kind = File
	case unix.S_IFLNK:
		e.Kind, e.Perm = Symlink, 0
	case unix.S_IFDIR:
		e.Kind = Dir
	}
	e.stamp = stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), int64(st.Ino)}
	return e, nil
}

// read sets the hash of a File or Symlink and returns its content. One that is
// too large or out of reach becomes Unkept, and one that has gone Absent.
func (e *Entry) read(dir int, keys pack.Keys) (data []byte, err error) {
	switch {
	case e.Kind == Symlink:
		data = make([]byte, unix.PathMax)
		var n int
		n, err = unix.Readlinkat(dir, e.Name, data)
		data = data[:max(n, 0)]
	case e.stamp.size > maxFile:
		err = unix.EFBIG
	default:
		data, err = readFile(dir, e.Name, e.stamp.size)
	}
	switch {
	case err == nil:
		e.Hash = keys.Sum(data)
	case errors.Is(err, fs.ErrNotExist):
		*e = Entry{Name: e.Name}
	case exhausted(err):
		return nil, err
	default:
		e.Kind, e.Hash = Unkept, keys.Sum(fmt.Append(nil, "unread", e.stamp.size, e.stamp.modified, e.stamp.inode))
	}
	return data, nil
}

// readFile reads at most size bytes. A file that has grown since has a new stamp, and is read again next time.
func readFile(dir int, name string, size int64) ([]byte, error) {
	fd, err := open(dir, name, unix.O_NONBLOCK|unix.O_NOCTTY) // in case a pipe or device has taken its place
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	data := make([]byte, 0, size)
	for len(data) < cap(data) {
		n, err := unix.Pread(fd, data[len(data):cap(data)], int64(len(data)))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return data, err
		}
		data = data[:len(data)+n]
	}
	return data, nil
}

// open follows no symlink. It returns a bare descriptor, since an os.File costs as much as reading a small file.
func open(dir int, name string, flags int) (fd int, err error) {
	err = retry(func() (err error) {
		fd, err = unix.Openat(dir, name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		return err
	})
	return fd, err
}

func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// exhausted reports an error that says something about this process and nothing about the file.
func exhausted(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM)
}

// settled reports whether any write after now must change the stamp. One within
// the same tick of the file system's clock would not.
func (s stamp) settled(now time.Time) bool {
	tick := 25 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		tick = 3 * time.Second // FAT counts in twos
	}
	return s.changed < now.Add(-tick).UnixNano()
}
