package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pawl-runtime/pawl/internal/checkpoint/tree"
	"github.com/pawl-runtime/pawl/internal/disk"
)

// files is the workspace as an undo sees it. An os.Root keeps it inside whatever
// happens meanwhile, but follows symlinks that stay inside, so parents are checked too.
type files struct {
	reader *reader
	roots  map[string]*os.Root
	modes  map[string]dirMode // to be set last, since a directory may end up read-only
}

func newFiles(r *reader) *files { return &files{r, map[string]*os.Root{}, map[string]dirMode{}} }

func (f *files) close() {
	for _, root := range f.roots {
		root.Close()
	}
}

// at returns the opened root, and the name of path in it.
func (f *files) at(root, path string) (*os.Root, string, error) {
	if f.roots[root] == nil {
		if resolve(root) != root {
			return nil, "", fmt.Errorf("%s now leads through a symlink", root)
		}
		opened, err := os.OpenRoot(root)
		if err != nil {
			return nil, "", err
		}
		f.roots[root] = opened
	}
	name, err := filepath.Rel(root, path)
	return f.roots[root], name, err
}

// firstNonDirectory finds a file or symlink on the way from root to dir.
func (f *files) firstNonDirectory(root, dir string) (path string, found bool, err error) {
	for _, path := range disk.Descend(root, dir) {
		var info fs.FileInfo
		in, name, err := f.at(root, path)
		if err == nil {
			info, err = in.Lstat(name)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return "", false, nil
		case err != nil:
			return "", false, err
		case !info.IsDir():
			return path, true, nil
		}
	}
	return "", false, nil
}

// look returns the present state of a path. Beyond a symlink, there is nothing.
func (f *files) look(root, path string) (tree.Entry, error) {
	parent, name := filepath.Dir(path), filepath.Base(path)
	if path == root {
		parent, name = root, "."
	}
	if _, found, err := f.firstNonDirectory(root, parent); found || err != nil {
		return tree.Entry{}, err
	}
	dir, err := f.openDir(root, parent)
	if errors.Is(err, fs.ErrNotExist) {
		return tree.Entry{}, nil
	}
	if err != nil {
		return tree.Entry{}, err
	}
	defer dir.Close()
	return tree.Look(dir, name, f.reader.keys)
}

func (f *files) names(root, path string) ([]string, error) {
	dir, err := f.openDir(root, path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

func (f *files) openDir(root, path string) (*os.File, error) {
	in, name, err := f.at(root, path)
	if err != nil {
		return nil, err
	}
	return in.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}
