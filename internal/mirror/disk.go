package mirror

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/private"
)

const (
	maxFile = 100 << 20 // as much as a plugin may have
	// aside, and a digest, end the name of a file that has lost a conflict.
	aside = ".mine-"
	// settled is when a file can no longer change and keep its time.
	settled = 2 * time.Second
)

var (
	errLocal = errors.New("it is a link or a special file, or lies behind one")
	errMoved = errors.New("it is being changed")
)

// resolved follows the links in the area's own path.
func (a Area) resolved() Area {
	if path, err := disk.Resolve(disk.Host(), a.Path); err == nil {
		a.Path = path
	}
	return a
}

// pathOf returns where a file of the index lies, if it is one of the area's.
func (a Area) pathOf(name string) (string, bool) {
	rest, inside := strings.CutPrefix(name, a.Name+"/")
	if !inside {
		return a.Path, name == a.Name
	}
	return filepath.Join(a.Path, rest), filepath.IsLocal(rest)
}

func isLitter(name string) bool {
	return name[0] == '.' || name == "__pycache__" || name == "node_modules" ||
		strings.HasSuffix(name, "~") || strings.HasSuffix(name, ".new") || strings.Contains(name, aside)
}

// discover lists the files that may be published. One that it misses is not taken for deleted.
func (a Area) discover() (names []string) {
	var packages []string
	if a.Packages != nil {
		packages = a.Packages()
	}
	_ = filepath.WalkDir(a.Path, func(path string, e fs.DirEntry, _ error) error {
		rest := strings.TrimPrefix(path, a.Path)
		skip := e == nil || strings.ToValidUTF8(rest, "") != rest
		if !skip && rest != "" {
			if a.Packages == nil {
				skip = isLitter(e.Name()) || !e.IsDir() && !e.Type().IsRegular()
			} else {
				skip = e.Name() == "__pycache__" || strings.Contains(e.Name(), aside) || filepath.Dir(path) == a.Path && !slices.Contains(packages, e.Name())
			}
		}
		if isDir := e != nil && e.IsDir(); skip && isDir {
			return fs.SkipDir
		} else if !skip && !isDir {
			names = append(names, a.Name+rest)
		}
		return nil
	})
	return names
}

func digestOf(data []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(data)) }

// read returns a file as it is now. If it has the stamp of the known one, that is returned with no data.
func (a Area) read(path string, known file) (f file, data []byte, _ error) {
	info, err := os.Lstat(path)
	// A file is also gone if a directory has taken its place, or a file that of its directory.
	if errors.Is(err, fs.ErrNotExist) || path != a.Path && (errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir()) {
		return f, nil, a.checkWay(path)
	} else if err != nil {
		return f, nil, err
	}
	if sys, ok := info.Sys().(*syscall.Stat_t); ok && time.Since(info.ModTime()).Abs() > settled {
		if f.Stamp = fmt.Sprintf("%x %x %x %o", sys.Ino, info.Size(), info.ModTime().UnixNano(), info.Mode()); f.Stamp == known.Stamp {
			return known, nil, nil
		}
	}
	switch err = a.checkWay(path); {
	case err != nil:
	case info.Mode().Type() == fs.ModeSymlink && a.Packages != nil:
		var target string
		target, err = os.Readlink(path)
		f.Form, data = link, []byte(target)
	case !info.Mode().IsRegular():
		err = errLocal
	case info.Size() > maxFile:
		err = fmt.Errorf("it is over %d MiB", maxFile>>20)
	default:
		if data, err = os.ReadFile(path); info.Mode()&0o100 != 0 {
			f.Form = program
		}
	}
	f.Digest = digestOf(data)
	return f, data, err
}

// checkWay refuses a path that leads through a link, since what lies there is not the area's.
func (a Area) checkWay(path string) error {
	for dir := filepath.Dir(path); len(dir) > len(a.Path); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			return errLocal
		}
	}
	return nil
}

// replace puts next in the place of a file, or removes that, provided that it is still as was.
// With a backup it first copies the file there.
func (a Area) replace(path string, was, next file, data []byte, backup string) error {
	// The lock is the one that Pawl's own changes take.
	return private.InLock(filepath.Dir(path), func() error {
		now, old, err := a.read(path, file{})
		if err != nil {
			return err
		} else if !now.is(was) {
			return errMoved
		} else if info, err := os.Lstat(path); err == nil && path == a.Path && info.Mode()&0o200 == 0 {
			return errors.New("it is read-only")
		}
		if backup != "" {
			if err := writeSynced(backup, old, 0o600); err != nil {
				return err
			}
		}
		draft := filepath.Join(filepath.Dir(path), ".pawl-mirror.tmp")
		_ = os.Remove(draft) // which a crash may have left
		switch {
		case !next.exists():
			return os.Remove(path)
		case next.Form == program:
			err = writeSynced(draft, data, 0o700)
		case next.Form == link:
			if _, inside := disk.Within(a.Path, filepath.Join(filepath.Dir(path), string(data))); !inside || filepath.IsAbs(string(data)) {
				return errLocal
			}
			err = os.Symlink(string(data), draft)
		default:
			err = writeSynced(draft, data, 0o600)
		}
		if err != nil {
			return err
		}
		return os.Rename(draft, path)
	})
}

func writeSynced(path string, data []byte, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}

// tidy removes the directories that a removal has left empty.
func (a Area) tidy(path string) {
	for dir := filepath.Dir(path); len(dir) > len(a.Path) && os.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
}
