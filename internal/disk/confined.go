package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

var (
	// ErrOutside reports a path that a [Confined] does not reach.
	ErrOutside = errors.New("is outside the workspace")
	// ErrSwapped reports a symlink in a path that had none when it was resolved.
	ErrSwapped = errors.New("changed while it was being opened")
)

// maxOpen is about the most directories that a [Confined] keeps open.
const maxOpen = 32

// A Confined is an [FS] that reaches some directories and some single paths.
//
// Names must come from [Resolve], for it follows no symlink. An [os.Root] alone would
// follow one that stays inside, to a place such as .git/hooks that nobody judged. So
// each operation goes through the root of its file's own directory, opened step by step.
//
// It is safe for concurrent use.
type Confined struct {
	dirs, granted []string

	mu    sync.RWMutex // held for reading while a root is in use
	roots map[string]*os.Root
}

// Confine returns the FS that reaches all that is in dirs, and the granted paths. A
// granted directory can be read to any depth; a granted file can also be replaced
// through a [Draft]. All are absolute and free of symlinks. The caller must close it.
func Confine(dirs, granted []string) *Confined {
	return &Confined{dirs: dirs, granted: granted, roots: make(map[string]*os.Root)}
}

// Close lets go of the directories. Files that are open stay so.
func (c *Confined) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeRoots()
}

func (c *Confined) closeRoots() {
	for _, root := range c.roots {
		root.Close()
	}
	clear(c.roots)
}

// An access is what an operation does to its path.
type access int

const (
	reading access = iota
	writing
	passing // through a directory on the way to a file: to look at it, make it or sync it
)

func (c *Confined) reaches(name string, a access) bool {
	return c.inside(name) || slices.ContainsFunc(c.granted, func(granted string) bool {
		_, below := Within(granted, name)
		_, above := Within(name, granted)
		return name == granted || below && a != writing || above && a == passing ||
			IsDraft(name) && filepath.Dir(name) == filepath.Dir(granted)
	})
}

func (c *Confined) inside(name string) bool {
	return slices.ContainsFunc(c.dirs, func(dir string) bool {
		_, ok := Within(dir, name)
		return ok
	})
}

// isTop reports whether dir is opened by its name. One of dirs that lies in another is
// not, since it could have been replaced from there.
func (c *Confined) isTop(dir string) bool {
	return dir == "/" || c.inside(dir) && !c.inside(filepath.Dir(dir))
}

// at calls f with the directory that holds name, and the name in it.
func (c *Confined) at(name string, a access, f func(dir *os.Root, base string) error) error {
	if !c.reaches(name, a) {
		return &fs.PathError{Op: "open", Path: name, Err: ErrOutside}
	}
	dir, base := filepath.Dir(name), filepath.Base(name)
	if c.isTop(name) {
		dir, base = name, "."
	}
	c.mu.RLock()
	if root := c.roots[dir]; root != nil {
		defer c.mu.RUnlock()
		return f(root, base)
	}
	c.mu.RUnlock()

	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.roots) >= maxOpen {
		c.closeRoots()
	}
	root, err := c.open(dir)
	if err != nil {
		return err
	}
	return f(root, base)
}

func (c *Confined) open(dir string) (root *os.Root, err error) {
	if root = c.roots[dir]; root != nil {
		return root, nil
	}
	if c.isTop(dir) {
		root, err = os.OpenRoot(dir)
	} else {
		root, err = c.openBelowParent(dir)
	}
	if errors.Is(err, fs.ErrNotExist) && slices.Contains(c.dirs, dir) {
		// Not wrapped, or a write would make it again.
		return nil, fmt.Errorf("the workspace directory %s no longer exists", dir)
	}
	if err == nil {
		c.roots[dir] = root
	}
	return root, err
}

func (c *Confined) openBelowParent(dir string) (*os.Root, error) {
	lstat, open, name := os.Lstat, os.OpenRoot, dir
	switch parent, err := c.open(filepath.Dir(dir)); {
	case err == nil:
		lstat, open, name = parent.Lstat, parent.OpenRoot, filepath.Base(dir)
	case c.inside(dir) || !errors.Is(err, fs.ErrPermission):
		// Outside, a parent that may be entered but not read is common, and is someone else's.
		return nil, err
	}
	want, err := lstat(name)
	if err != nil {
		return nil, err
	}
	if !want.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: syscall.ENOTDIR}
	}
	root, err := open(name)
	if err != nil {
		return nil, err
	}
	if got, err := root.Stat("."); err != nil || !os.SameFile(want, got) {
		root.Close()
		return nil, &fs.PathError{Op: "open", Path: dir, Err: ErrSwapped}
	}
	return root, nil
}

// OpenFile is [os.OpenFile], within bounds.
func (c *Confined) OpenFile(name string, flag int, perm fs.FileMode) (f *os.File, err error) {
	a := reading
	if flag&(os.O_WRONLY|os.O_RDWR|os.O_CREATE) != 0 {
		a = writing
	}
	err = c.at(name, a, func(dir *os.Root, base string) error {
		f, err = openNoLink(dir, base, flag, perm)
		return err
	})
	return f, err
}

// openNoLink checks afterwards, as a root heeds no O_NOFOLLOW.
func openNoLink(dir *os.Root, base string, flag int, perm fs.FileMode) (*os.File, error) {
	for range 3 { // an editor that saves just then also leaves another file under the name
		f, err := dir.OpenFile(base, flag, perm)
		if err != nil {
			return nil, err
		}
		opened, err := f.Stat()
		if named, lstatErr := dir.Lstat(base); err == nil && lstatErr == nil && os.SameFile(opened, named) {
			if opened.IsDir() {
				return forListing(f)
			}
			return f, nil
		}
		f.Close()
	}
	return nil, &fs.PathError{Op: "open", Path: base, Err: ErrSwapped}
}

// forListing trades a directory for a copy that belongs to no root. One that does
// looks up each entry as it is listed, which nearly doubles the time of a walk.
func forListing(dir *os.File) (*os.File, error) {
	defer dir.Close()
	fd, err := unix.FcntlInt(dir.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir.Name(), Err: err}
	}
	return os.NewFile(uintptr(fd), dir.Name()), nil
}

// Stat is Lstat, since no symlink is followed.
func (c *Confined) Stat(name string) (fs.FileInfo, error) { return c.Lstat(name) }

// Lstat is [os.Lstat], within bounds.
func (c *Confined) Lstat(name string) (info fs.FileInfo, err error) {
	err = c.at(name, passing, func(dir *os.Root, base string) error {
		info, err = dir.Lstat(base)
		return err
	})
	return info, err
}

// Readlink is [os.Readlink], within bounds.
func (c *Confined) Readlink(name string) (target string, err error) {
	err = c.at(name, reading, func(dir *os.Root, base string) error {
		target, err = dir.Readlink(base)
		return err
	})
	return target, err
}

// Mkdir is [os.Mkdir], within bounds.
func (c *Confined) Mkdir(name string, perm fs.FileMode) error {
	return c.at(name, passing, func(dir *os.Root, base string) error {
		if slices.Contains(c.dirs, name) {
			return &fs.PathError{Op: "mkdir", Path: name, Err: fs.ErrNotExist}
		}
		return dir.Mkdir(base, perm)
	})
}

// Rename is [os.Rename], within bounds and within one directory.
func (c *Confined) Rename(oldname, newname string) error {
	if !c.reaches(newname, writing) || filepath.Dir(newname) != filepath.Dir(oldname) {
		return &fs.PathError{Op: "rename", Path: newname, Err: ErrOutside}
	}
	return c.at(oldname, writing, func(dir *os.Root, base string) error { return dir.Rename(base, filepath.Base(newname)) })
}

// Remove is [os.Remove], within bounds.
func (c *Confined) Remove(name string) error { return c.at(name, writing, (*os.Root).Remove) }

// SyncDir syncs a directory, even one whose entries are out of bounds.
func (c *Confined) SyncDir(name string) error {
	return c.at(name, passing, func(dir *os.Root, base string) error {
		return syncAndClose(dir.OpenFile(base, os.O_RDONLY|syscall.O_DIRECTORY, 0))
	})
}
