package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/store"
)

// Acquire implements [store.Store].
func (s *Store) Acquire(ctx context.Context, session string) (store.Lease, error) {
	l, err := s.leases.take(session)
	if err != nil {
		return nil, s.explain(err)
	}
	err = s.transact(ctx, func() error {
		return s.row(`INSERT INTO logs (session, fence) VALUES (?, 1)
			ON CONFLICT (session) DO UPDATE SET fence = fence + 1 RETURNING fence`, session, &l.fence)
	})
	if err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

// leases are locks on files, one for each session that is held. The kernel drops
// a lock when its process dies, so a dead holder is noticed at once, with no
// heartbeat, no expiry, and no process id that could be reused.
type leases struct {
	dir string // empty for a store in memory, which no other process can see

	mu   sync.Mutex
	ours map[string]*lease
}

type lease struct {
	leases  *leases
	session string
	fence   int64
	file    *os.File
}

func (ls *leases) path(session string) string {
	return filepath.Join(ls.dir, url.PathEscape(session)+".lock")
}

func (ls *leases) take(session string) (l *lease, err error) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.ours[session] != nil {
		return nil, store.ErrHeld
	}
	l = &lease{leases: ls, session: session}
	if ls.dir != "" {
		if l.file, err = lockFile(ls.path(session)); err != nil {
			return nil, err
		}
	}
	if ls.ours == nil {
		ls.ours = map[string]*lease{}
	}
	ls.ours[session] = l
	return l, nil
}

func lockFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	for range 100 {
		f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		err = flock(f, unix.LOCK_EX|unix.LOCK_NB)
		if err == nil && isNamed(f, path) {
			return f, nil
		}
		held := err != nil && isLocked(f)
		_ = f.Close()
		switch {
		case err != nil && !errors.Is(err, unix.EWOULDBLOCK):
			return nil, err
		case held:
			return nil, store.ErrHeld
		}
		// The last holder has just removed the file, or someone was only looking at the lock.
		time.Sleep(time.Millisecond)
	}
	return nil, store.ErrHeld
}

func isNamed(f *os.File, path string) bool {
	opened, err1 := f.Stat()
	named, err2 := os.Stat(path)
	return err1 == nil && err2 == nil && os.SameFile(opened, named)
}

// isLocked reports whether someone has an exclusive lock on f, which the caller must then close.
func isLocked(f *os.File) bool { return flock(f, unix.LOCK_SH|unix.LOCK_NB) != nil }

func flock(f *os.File, how int) error {
	for {
		switch err := unix.Flock(int(f.Fd()), how); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &fs.PathError{Op: "lock", Path: f.Name(), Err: err}
		}
	}
}

func (ls *leases) held(session string) bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ours := ls.ours[session] != nil; ours || ls.dir == "" {
		return ours
	}
	f, err := os.Open(ls.path(session))
	if err != nil {
		return false
	}
	defer f.Close()
	return isLocked(f)
}

func (ls *leases) releaseAll() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range ls.ours {
		l.drop()
	}
}

func (l *lease) Fence() int64 { return l.fence }

// Release writes nothing to the database, so it works on a full disk.
func (l *lease) Release() {
	l.leases.mu.Lock()
	defer l.leases.mu.Unlock()
	if l.leases.ours[l.session] == l {
		l.drop()
	}
}

func (l *lease) drop() {
	delete(l.leases.ours, l.session)
	if l.file != nil {
		_ = os.Remove(l.file.Name())
		_ = l.file.Close()
	}
}
