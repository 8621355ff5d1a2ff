// Package disk opens files without ever blocking on them, and replaces files
// without ever leaving one half written.
//
// Each function reaches the disk through an [FS], so that whoever supplies the
// FS decides what can be reached.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// An FS is what the file tools need of a disk. Names are absolute.
type FS interface {
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	Mkdir(name string, perm fs.FileMode) error
	Rename(oldname, newname string) error
	Remove(name string) error
	SyncDir(name string) error
}

// Host returns the FS that reaches whatever the process can.
func Host() FS { return host{} }

type host struct{}

func (host) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}
func (host) Stat(name string) (fs.FileInfo, error)     { return os.Stat(name) }
func (host) Lstat(name string) (fs.FileInfo, error)    { return os.Lstat(name) }
func (host) Readlink(name string) (string, error)      { return os.Readlink(name) }
func (host) Mkdir(name string, perm fs.FileMode) error { return os.Mkdir(name, perm) }
func (host) Rename(oldname, newname string) error      { return os.Rename(oldname, newname) }
func (host) Remove(name string) error                  { return os.Remove(name) }

func (host) SyncDir(name string) error {
	return syncAndClose(os.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0))
}

func syncAndClose(f *os.File, err error) error {
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// ErrIrregular reports a directory, pipe, socket or device where a file was wanted.
var ErrIrregular = errors.New("not a regular file")

// Regular returns an error that wraps [ErrIrregular] unless mode is that of a regular file.
func Regular(mode fs.FileMode) error {
	kind := "a device"
	switch mode.Type() {
	case 0:
		return nil
	case fs.ModeDir:
		kind = "a directory"
	case fs.ModeSymlink:
		kind = "a symlink"
	case fs.ModeNamedPipe:
		kind = "a named pipe"
	case fs.ModeSocket:
		kind = "a socket"
	}
	return fmt.Errorf("is %s, %w", kind, ErrIrregular)
}

// Open opens a regular file for reading.
func Open(fsys FS, name string) (*os.File, fs.FileInfo, error) {
	// Looked at first, since merely opening a pipe or a device has effects.
	info, err := fsys.Stat(name)
	if err != nil {
		return nil, nil, err
	}
	if err := Regular(info.Mode()); err != nil {
		return nil, nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	// The flags cover a file that was swapped for one of those in between.
	f, err := fsys.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	if info.Size() == 0 {
		// Some of the kernel's files look regular and empty, and wait for ever.
		// Ordinary files refuse a deadline, and need none.
		_ = f.SetReadDeadline(time.Now().Add(time.Second))
	}
	return f, info, nil
}

// Head returns up to limit bytes from the start of a regular file.
func Head(fsys FS, name string, limit int64) ([]byte, fs.FileInfo, error) {
	f, info, err := Open(fsys, name)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit))
	return data, info, err
}

// List returns up to limit entries of a directory, in no order, and whether it has more.
func List(fsys FS, dir string, limit int) (entries []fs.DirEntry, more bool, err error) {
	f, err := fsys.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, false, err
	}
	defer f.Close()
	entries, err = f.ReadDir(limit + 1)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return entries[:min(len(entries), limit)], len(entries) > limit, err
}

// maxLinks is where Linux, too, takes a chain of symlinks for a loop.
const maxLinks = 40

// Resolve returns the absolute path name without symlinks. Unlike
// [filepath.EvalSymlinks], it accepts a path whose end does not exist yet, and
// a link to one.
func Resolve(fsys FS, name string) (string, error) {
	done, rest := "/", name
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		if part == "" {
			continue
		}
		next := filepath.Join(done, part)
		info, err := fsys.Lstat(next)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err != nil || info.Mode().Type() != fs.ModeSymlink {
			done = next
			continue
		}
		links++
		if links > maxLinks {
			return "", &fs.PathError{Op: "resolve", Path: name, Err: syscall.ELOOP}
		}
		target, err := fsys.Readlink(next)
		if err != nil {
			return "", err
		}
		if filepath.IsAbs(target) {
			done = "/"
		}
		rest = target + "/" + rest
	}
	return done, nil
}

// Absolute returns the clean path that someone in dir means by path, which may begin with ~.
func Absolute(dir, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[1:])
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// QuoteGlob returns the pattern that matches just path.
func QuoteGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(path)
}

// Within returns path relative to dir, and whether it is dir or lies below it.
// Both must be clean and absolute. The disk is not consulted.
func Within(dir, path string) (string, bool) {
	if path == dir {
		return ".", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// Repository returns the nearest directory, from dir upwards, that holds .git.
func Repository(fsys FS, dir string) (root string, ok bool) {
	for {
		if _, err := fsys.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

// Descend returns the directories on the way from top to dir, without top and
// with dir. It returns none unless dir lies below top.
func Descend(top, dir string) []string {
	rel, ok := Within(top, dir)
	if !ok || rel == "." {
		return nil
	}
	var dirs []string
	for part := range strings.SplitSeq(rel, "/") {
		top = filepath.Join(top, part)
		dirs = append(dirs, top)
	}
	return dirs
}
