package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pawl-runtime/pawl/internal/checkpoint/tree"
	"github.com/pawl-runtime/pawl/internal/disk"
)

type dirMode struct {
	root string
	mode fs.FileMode
}

// apply takes steps, which are sorted by path, and returns those that it took:
// removals from the leaves up, then the rest from the top down.
func (f *files) apply(ctx context.Context, steps []edit) (done []edit, err error) {
	taken := map[string]bool{}
	defer func() {
		err = errors.Join(err, f.setModes())
		done = slices.DeleteFunc(steps, func(step edit) bool { return !taken[step.path] })
	}()
	for _, step := range slices.Backward(steps) {
		// A file that gives way to a file is renamed over, so its path is never empty.
		if step.before.Kind == tree.Absent || step.after.Kind != tree.Absent && step.before.IsDir() == step.after.IsDir() {
			continue
		}
		err := ctx.Err()
		if err == nil {
			err = f.remove(step)
		}
		if errors.Is(err, fs.ErrExist) && step.after.Kind == tree.Absent {
			continue // the directory holds something that is not the agent's
		}
		if err != nil {
			return nil, fmt.Errorf("remove %s: %w", step.path, err)
		}
		taken[step.path] = true
	}
	for _, step := range steps {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if step.after.Kind != tree.Absent {
			if err := f.create(step); err != nil {
				return nil, fmt.Errorf("restore %s: %w", step.path, err)
			}
			taken[step.path] = true
		}
	}
	return nil, nil
}

func (f *files) remove(step edit) error {
	if step.path == step.root {
		return fs.ErrExist // a workspace is emptied, but stays
	}
	in, name, err := f.prepare(step)
	if err == nil {
		err = in.Remove(name)
	}
	if err == nil {
		delete(f.modes, step.path)
	}
	return err
}

func (f *files) create(step edit) error {
	in, name, err := f.prepare(step)
	if err != nil {
		return err
	}
	if step.after.Kind == tree.Dir {
		f.modes[step.path] = dirMode{step.root, step.after.Mode()}
		return in.MkdirAll(name, 0o700)
	}
	data, err := f.reader.content(step.after)
	if err != nil {
		return err
	}
	// The name is fixed, so that a second attempt clears up after a first.
	sum := f.reader.keys.Sum([]byte(name))
	temp := filepath.Join(filepath.Dir(name), fmt.Sprintf(".pawl-%x.tmp", sum[:8]))
	_ = in.Remove(temp)
	if step.after.Kind == tree.Symlink {
		err = in.Symlink(string(data), temp)
	} else {
		err = writeFile(in, temp, name, data, step.after.Mode())
	}
	if err == nil {
		err = in.Rename(temp, name)
	}
	if err != nil {
		_ = in.Remove(temp)
	}
	return err
}

// writeFile writes temp, which is to take the place of name.
func writeFile(in *os.Root, temp, name string, data []byte, mode fs.FileMode) error {
	file, err := in.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(data); err != nil {
		return err
	}
	// These go as far as they may: only root can give a file away, and some file systems have no modes.
	if info, err := in.Lstat(name); err == nil {
		if st, ok := info.Sys().(*syscall.Stat_t); ok {
			_ = file.Chown(int(st.Uid), int(st.Gid))
		}
	}
	// No owner is recorded, and a program must not come back running as another.
	_ = file.Chmod(mode &^ (fs.ModeSetuid | fs.ModeSetgid))
	return file.Sync()
}

// prepare makes the way to a step's path one of real directories, the last of them writable.
func (f *files) prepare(step edit) (*os.Root, string, error) {
	if f.roots[step.root] == nil && resolve(step.root) == step.root {
		if err := os.MkdirAll(step.root, 0o777); err != nil {
			return nil, "", err
		}
	}
	if step.path != step.root {
		if err := f.makeWritable(step.root, filepath.Dir(step.path)); err != nil {
			return nil, "", err
		}
	}
	return f.at(step.root, step.path)
}

func (f *files) makeWritable(root, dir string) error {
	for _, path := range append([]string{root}, disk.Descend(root, dir)...) {
		in, name, err := f.at(root, path)
		if err != nil {
			return err
		}
		info, err := in.Lstat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if err = f.makeWritable(root, filepath.Dir(path)); err == nil {
				err = in.Mkdir(name, 0o777)
			}
		case err != nil:
		case !info.IsDir():
			err = fmt.Errorf("%s is no longer a directory", path)
		case path == dir && info.Mode()&0o700 != 0o700 && in.Chmod(name, info.Mode()|0o700) == nil:
			if _, ok := f.modes[path]; !ok {
				f.modes[path] = dirMode{root, info.Mode()}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *files) setModes() (errs error) {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(f.modes))) {
		in, name, err := f.at(f.modes[path].root, path)
		if err == nil {
			err = in.Chmod(name, f.modes[path].mode)
		}
		errs = errors.Join(errs, err)
	}
	return errs
}
