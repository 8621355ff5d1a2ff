package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/match"
	"github.com/pawl-runtime/pawl/tool"
)

// A workspace is a call's view of the disk. The tools reach files through its
// fs alone, so what workspaceOf puts there bounds them all.
type workspace struct {
	fs  disk.FS
	dir string
}

func workspaceOf(ctx context.Context) workspace {
	dir, err := filepath.Abs(tool.CallOf(ctx).Dir)
	if err != nil {
		dir = os.DevNull // the process's directory is gone: no relative path leads anywhere
	}
	return workspace{disk.Host(), dir}
}

// abs returns the clean absolute form of a path from the model.
func (w workspace) abs(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[1:])
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(w.dir, path)
}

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
	name string // as it is shown
	path string // absolute, without symlinks
	id   string // path, from the workspace if inside it: the same under each of the file's names
}

// lookup finds the file that path leads to. It need not exist.
func (w workspace) lookup(path string) (file, error) {
	abs := w.abs(path)
	resolved, err := disk.Resolve(w.fs, abs)
	return w.file(abs, resolved, err)
}

// lookupLink is like lookup, but if path is a symlink it finds the link itself.
func (w workspace) lookupLink(path string) (file, error) {
	abs := w.abs(path)
	dir, err := disk.Resolve(w.fs, filepath.Dir(abs))
	return w.file(abs, filepath.Join(dir, filepath.Base(abs)), err)
}

func (w workspace) file(abs, resolved string, err error) (file, error) {
	f := file{name: relative(w.dir, abs), path: resolved}
	if err != nil {
		return f, f.fault(err)
	}
	if f.id = relative(w.dir, resolved); f.id == resolved {
		f.id = relative(w.resolvedDir(), resolved)
	}
	return f, nil
}

func (w workspace) resolvedDir() string {
	if dir, err := disk.Resolve(w.fs, w.dir); err == nil {
		return dir
	}
	return w.dir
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
	for _, e := range entries {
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
