package layout

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A mount needs something to stand on, so a path that must not be made is held by an
// empty directory. Removing that would undo the mount in every sandbox: each holds
// a shared lock on it, and the last one out removes it. The sticky bit tells a
// placeholder from the user's own directory, also after a crash.
const placeholderMode = fs.ModeSticky | 0o755

// Reserve puts a placeholder at each read-only or masked path that is missing from a writable directory.
func (l *Layout) Reserve() error {
	for i := range l.Rules {
		rule := &l.Rules[i]
		if rule.Access == Write || !rule.Missing && !rule.Dir || l.Access(filepath.Dir(rule.Path)) != Write {
			continue
		}
		if err := l.hold(rule); err != nil {
			return err
		}
	}
	return nil
}

func (l *Layout) hold(rule *Rule) error {
	for range 100 {
		switch err := os.Mkdir(rule.Path, placeholderMode); {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.EROFS):
			return nil
		case errors.Is(err, fs.ErrPermission) && !isOurs(filepath.Dir(rule.Path)):
			return nil // the command cannot write there either, nor change that
		case err != nil && !errors.Is(err, fs.ErrExist):
			return err
		}
		info, err := os.Lstat(rule.Path)
		if err != nil {
			continue
		}
		rule.Missing, rule.Dir = false, info.IsDir()
		if !info.IsDir() || info.Mode()&fs.ModeSticky == 0 {
			return nil
		}
		dir, err := os.Open(rule.Path)
		if err != nil {
			continue
		}
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_SH) // where there are no locks, nobody gets to remove it
		if stillThere(dir) {
			l.held = append(l.held, dir)
			return nil
		}
		_ = dir.Close() // its last holder removed it meanwhile
	}
	return errors.New(rule.Path + " keeps disappearing")
}

func isOurs(path string) bool {
	var stat syscall.Stat_t
	return syscall.Stat(path, &stat) == nil && int(stat.Uid) == os.Getuid()
}

func stillThere(dir *os.File) bool {
	held, err := dir.Stat()
	named, _ := os.Lstat(dir.Name())
	return err == nil && os.SameFile(held, named)
}

// Release removes the placeholders that no other sandbox holds.
func (l *Layout) Release() {
	for _, dir := range l.held {
		// Unlocked first, so that of two who leave at once, one gets the lock.
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_UN)
		if syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && stillThere(dir) {
			_ = syscall.Rmdir(dir.Name()) // which fails if the user has put something in it
		}
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_UN) // a child between fork and exec may share the lock
		_ = dir.Close()
	}
	l.held = nil
}
