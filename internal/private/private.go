// Package private keeps small files that only their owner can read, and that several processes change.
package private

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Update replaces a file with what change makes of its content, which is nil if
// there is no file. One update in a directory runs at a time, and readers see the
// old content or the new, also after a power cut.
func Update(path string, change func(old []byte) ([]byte, error)) error {
	return InLock(filepath.Dir(path), func() error { return replace(path, change) })
}

// InLock makes a directory if need be, runs change while no [Update] does there, and syncs the directory.
func InLock(path string, change func() error) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(dir.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		return &fs.PathError{Op: "lock", Path: dir.Name(), Err: err}
	}
	if err := change(); err != nil {
		return err
	}
	return dir.Sync()
}

func replace(path string, change func(old []byte) ([]byte, error)) error {
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	data, err := change(old)
	if err != nil {
		return err
	}
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
