package app

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pawl-runtime/pawl/internal/checkpoint"
)

// Restore writes a directory as a checkpoint has it into an empty one. What checkpoints
// leave out, such as .git and ignored files, is copied as it is now.
func (a *App) Restore(ctx context.Context, id, dir string, into *os.Root) error {
	c := a.checkpoints()
	checkpoints := checkpoint.New(checkpoint.Options{Dir: c.Dir, Key: c.Key})
	defer checkpoints.Close()
	notKept, err := checkpoints.Extract(ctx, id, dir, into)
	if err != nil {
		return err
	}
	return a.Copy(ctx, dir, into, append(notKept, ".git")...)
}

// maxCopy is in bytes.
const maxCopy = 2 << 30

// Copy copies those of some paths below dir that exist, with their links as links. It leaves out what every
// sandbox hides, and a .git that only points at a repository, through which the copy could change that.
func (a *App) Copy(ctx context.Context, dir string, into *os.Root, paths ...string) error {
	hidden, left := append(a.MaskedPaths(), into.Name()), int64(maxCopy)
	for _, top := range paths {
		err := filepath.WalkDir(filepath.Join(dir, top), func(path string, entry fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err = errors.Join(err, ctx.Err()); err != nil {
				return err
			} else if slices.Contains(hidden, path) && entry.IsDir() {
				return fs.SkipDir
			}
			info, err := entry.Info()
			if err != nil || slices.Contains(hidden, path) || entry.Name() == ".git" && !entry.IsDir() {
				return err
			} else if left -= info.Size(); left < 0 {
				return errors.New(dir + " has over 2 GiB to copy")
			}
			name, _ := filepath.Rel(dir, path) // it is below
			return copyEntry(path, info, into, name)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func copyEntry(path string, info fs.FileInfo, into *os.Root, name string) error {
	switch {
	case info.IsDir():
		return into.MkdirAll(name, info.Mode().Perm()|0o700)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return into.Symlink(target, name)
	case !info.Mode().IsRegular():
		return nil
	}
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := into.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close(), into.Chtimes(name, info.ModTime(), info.ModTime()))
}
