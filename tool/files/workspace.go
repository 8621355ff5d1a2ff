package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/match"
	"github.com/pawl-runtime/pawl/tool"
)

// A workspace is a call's view of the disk. The tools read and change files through
// its fs alone, so what confine puts there bounds them all.
type workspace struct {
	fs  disk.FS // nil until confine; paths can be looked up without it
	dir string

	dirs, granted []string
	hides         func(path string) bool
}

func workspaceOf(ctx context.Context) workspace {
	call := tool.CallOf(ctx)
	dir, err := filepath.Abs(call.Dir)
	if err != nil {
		dir = os.DevNull // the process's directory is gone: no relative path leads anywhere
	}
	w := workspace{dir: dir, dirs: call.Sandbox.Dirs, granted: call.Granted, hides: call.Hides}
	if len(w.dirs) == 0 {
		w.dirs = []string{resolved(dir)}
	}
	if w.hides == nil {
		w.hides = func(string) bool { return false }
	}
	return w
}

// confine returns the workspace with its fs, and the function that closes it.
func (w workspace) confine() (workspace, func()) {
	confined := disk.Confine(w.dirs, w.granted)
	w.fs = confined
	return w, confined.Close
}

// reach returns an error unless the call may touch f. If the call was judged, f must
// be among the paths that were: a link may have been pointed elsewhere since, and
// there are places even in the workspace that the policy would have refused.
func (w workspace) reach(f file) error {
	switch {
	case slices.Contains(w.granted, f.path):
		return nil
	case len(w.granted) > 0:
		return fmt.Errorf("%s leads elsewhere than when the call was allowed, so nothing was done; make the call again", f.name)
	case w.hides(f.path):
		return f.fault(fs.ErrPermission)
	}
	return nil
}

// reads returns what a call that reads path must be judged by.
func (w workspace) reads(path string) []string {
	f, err := w.lookup(path)
	if err != nil {
		return []string{f.asked}
	}
	return append([]string{f.path}, w.hiddenName(f)...)
}

// hiddenName returns the path that f was asked for by, if it is a link that a rule
// is about. The rule may not match the name of the link's target.
func (w workspace) hiddenName(f file) []string {
	if f.asked != f.path && w.hides(f.asked) && !w.hides(f.path) {
		return []string{f.asked}
	}
	return nil
}

// abs returns the clean absolute form of a path from the model.
func (w workspace) abs(path string) string { return disk.Absolute(w.dir, path) }

// subject returns a path from the model as it is shown, without touching the disk.
func (w workspace) subject(path string) string { return relative(w.dir, w.abs(path)) }

func relative(dir, path string) string {
	if rel, ok := disk.Within(dir, path); ok {
		return rel
	}
	return path
}

// A file is a path from the model, looked up.
type file struct {
	name  string // as it is shown
	asked string // absolute, with any symlinks still in it
	path  string // absolute, without symlinks
	id    string // path, from the workspace if inside it: the same under each of the file's names
}

// lookup finds the file that path leads to, even outside the workspace, but opens
// nothing. The file need not exist.
func (w workspace) lookup(path string) (file, error) {
	abs := w.abs(path)
	target, err := disk.Resolve(disk.Host(), abs)
	return w.file(abs, target, err)
}

// lookupLink is like lookup, but if path is a symlink it finds the link itself.
func (w workspace) lookupLink(path string) (file, error) {
	abs := w.abs(path)
	dir, err := disk.Resolve(disk.Host(), filepath.Dir(abs))
	return w.file(abs, filepath.Join(dir, filepath.Base(abs)), err)
}

func (w workspace) file(abs, target string, err error) (file, error) {
	f := file{name: relative(w.dir, abs), asked: abs, path: target}
	if err != nil {
		return f, f.fault(err)
	}
	if f.id = relative(w.dir, target); f.id == target {
		f.id = relative(w.resolvedDir(), target)
	}
	return f, nil
}

func (w workspace) resolvedDir() string {
	if w.dir == w.dirs[0] {
		return w.dir
	}
	return resolved(w.dir)
}

func resolved(path string) string {
	if target, err := disk.Resolve(disk.Host(), path); err == nil {
		return target
	}
	return path
}

// fault returns err under the name that the model knows, in place of the system call and its path.
func (f file) fault(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("%s: %w", f.name, err)
}

// visible returns the entries of dir that are not hidden.
func (w workspace) visible(dir string, entries []fs.DirEntry) []fs.DirEntry {
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return w.hides(filepath.Join(dir, e.Name())) })
}

// missing returns the error for a file that does not exist, with the names most like it.
func (w workspace) missing(f file) error {
	// The first part of the path that is missing is the one misspelt.
	dir, name, rest := filepath.Dir(f.path), filepath.Base(f.path), ""
	entries, _, err := disk.List(w.fs, dir, maxScanned)
	for errors.Is(err, fs.ErrNotExist) && dir != "/" {
		dir, name, rest = filepath.Dir(dir), filepath.Base(dir), filepath.Join(name, rest)
		entries, _, err = disk.List(w.fs, dir, maxScanned)
	}
	var names []string
	for _, e := range w.visible(dir, entries) {
		names = append(names, e.Name())
	}
	near := match.Closest(name, names, 3)
	if len(near) == 0 {
		return fmt.Errorf("%s: %w; look for it with glob", f.name, fs.ErrNotExist)
	}
	top := w.resolvedDir()
	for i, name := range near {
		near[i] = relative(top, filepath.Join(dir, name, rest))
	}
	return fmt.Errorf("%s: %w; did you mean %s?", f.name, fs.ErrNotExist, strings.Join(near, " or "))
}
