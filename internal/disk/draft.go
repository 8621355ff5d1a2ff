package disk

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A Draft is the next content of a file, kept beside it until it takes its place.
// Writing and committing are apart so that a change to several files can run
// out of space before it has touched any.
type Draft struct {
	fsys       FS
	path, temp string
}

// NewDraft names a draft of path, which must not lead through a symlink. The
// same key gives the same draft, so a second attempt clears up after a first.
func NewDraft(fsys FS, path, key string) Draft {
	sum := sha256.Sum256([]byte(key + "\x00" + path))
	return Draft{fsys, path, filepath.Join(filepath.Dir(path), fmt.Sprintf(".pawl-%x.tmp", sum[:8]))}
}

// IsDraft reports whether name is that of a file on its way to replacing another.
func IsDraft(name string) bool {
	ok, _ := filepath.Match(".pawl-*.tmp", filepath.Base(name))
	return ok
}

// Write puts data in the draft and syncs it, making directories as needed. The
// draft takes its mode and owner from like, or is a new file if like is nil.
func (d Draft) Write(data []byte, like fs.FileInfo) (err error) {
	if err := d.makeDirs(filepath.Dir(d.path)); err != nil {
		return err
	}
	perm := fs.FileMode(0o666)
	if like != nil {
		perm = 0o600 // a private file's content is never open to others, however briefly
	}
	d.Discard()
	f, err := d.fsys.OpenFile(d.temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := f.Close(); err == nil {
			err = closeErr
		}
		if err != nil {
			d.Discard()
		}
	}()
	if _, err := f.Write(data); err != nil {
		return err
	}
	if like != nil {
		imitate(f, like)
	}
	return f.Sync()
}

// makeDirs is MkdirAll with each new directory synced into its parent.
func (d Draft) makeDirs(dir string) error {
	if _, err := d.fsys.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := d.makeDirs(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := d.fsys.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	syncParent(d.fsys, dir)
	return nil
}

// imitate goes as far as it may: only root can give a file away, and some file
// systems have neither owners nor modes.
func imitate(f *os.File, like fs.FileInfo) {
	if st, ok := like.Sys().(*syscall.Stat_t); ok && f.Chown(int(st.Uid), int(st.Gid)) != nil {
		_ = f.Chown(-1, int(st.Gid))
	}
	_ = f.Chmod(like.Mode()) // last, as a change of owner clears the setuid bit
}

// Commit puts the draft in its file's place.
func (d Draft) Commit() error {
	if err := d.fsys.Rename(d.temp, d.path); err != nil {
		return err
	}
	syncParent(d.fsys, d.path)
	return nil
}

// Discard removes the draft, if there is one.
func (d Draft) Discard() { _ = d.fsys.Remove(d.temp) }

// Remove deletes a file, and syncs its directory.
func Remove(fsys FS, path string) error {
	if err := fsys.Remove(path); err != nil {
		return err
	}
	syncParent(fsys, path)
	return nil
}

// syncParent reports nothing: the change is made, and not every file system can sync a directory.
func syncParent(fsys FS, path string) { _ = fsys.SyncDir(filepath.Dir(path)) }

// Writable reports whether a file is meant to be changed by this process. A
// rename would replace it whatever its mode, and so would root.
func Writable(fsys FS, path string, info fs.FileInfo) bool {
	if st, ok := info.Sys().(*syscall.Stat_t); ok && int(st.Uid) == os.Geteuid() {
		return info.Mode()&0o200 != 0
	}
	if info.Mode()&0o222 == 0 {
		return false
	}
	f, err := fsys.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		f.Close()
	}
	return !errors.Is(err, fs.ErrPermission)
}
