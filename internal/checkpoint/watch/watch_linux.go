package watch

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	maxWatches = 16384 // they come out of an allowance that the user's editor needs too

	// A write through a memory map shows only as IN_CLOSE_WRITE.
	events = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE |
		unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
)

// A Watcher watches directories through inotify. It is safe for concurrent use.
// One that is nil, closed or has given up reports that anything may have changed.
type Watcher struct {
	mu    sync.Mutex
	fd    int                // -1 once closed
	paths map[int32][]string // a directory that has moved keeps its watch, and gains a path
	count int
	dirty Dirty
	buf   [16 << 10]byte
}

// New returns a watcher of nothing, or nil if the kernel has none to spare.
func New() *Watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &Watcher{fd: fd, paths: map[int32][]string{}, dirty: Dirty{All: true}}
}

// Add watches the entries of a directory. At a limit, or on a file system that
// can change behind the kernel's back, the watcher gives up.
func (w *Watcher) Add(dir string) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fd < 0 {
		return
	}
	wd, err := unix.InotifyAddWatch(w.fd, dir, events)
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR):
		w.dirty.mark(dir, Tree)
	case err == nil && slices.Contains(w.paths[int32(wd)], dir):
	case err != nil || w.count == maxWatches || remote(dir):
		w.close()
	default:
		w.paths[int32(wd)] = append(w.paths[int32(wd)], dir)
		w.count++
	}
}

// remote reports whether dir is on a file system that is not known to be local.
func remote(dir string) bool {
	const zfs = 0x2fc12fc1
	var st unix.Statfs_t
	if unix.Statfs(dir, &st) != nil {
		return false // it has gone, which its parent's watch reports
	}
	switch uint32(st.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs:
		return false
	}
	return true
}

// Mark makes the next Drain report the entries of dir as changed.
func (w *Watcher) Mark(dir string) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dirty.mark(dir, Entries)
}

// Drain returns what has changed since the last call, without waiting.
func (w *Watcher) Drain() Dirty {
	if w == nil {
		return Dirty{All: true}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// A busy writer could keep the queue from ever running dry.
	for reads := 0; w.fd >= 0; reads++ {
		n, err := unix.Read(w.fd, w.buf[:])
		if errors.Is(err, unix.EAGAIN) {
			break
		}
		if err != nil || reads == 256 {
			w.dirty.All = true
			break
		}
		for rest := w.buf[:n]; len(rest) > 0; {
			wd := binary.NativeEndian.Uint32(rest)
			mask := binary.NativeEndian.Uint32(rest[4:])
			size := binary.NativeEndian.Uint32(rest[12:])
			rest = rest[unix.SizeofInotifyEvent:]
			w.note(int32(wd), mask, rest[:size])
			rest = rest[size:]
		}
	}
	dirty := w.dirty
	dirty.All = dirty.All || w.fd < 0
	w.dirty = Dirty{}
	return dirty
}

func (w *Watcher) note(wd int32, mask uint32, name []byte) {
	if mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0 {
		w.dirty.All = true
	}
	for _, dir := range w.paths[wd] {
		if len(name) == 0 {
			w.dirty.mark(dir, Tree) // the directory itself moved, went, or changed its mode
			continue
		}
		w.dirty.mark(dir, Entries)
		if mask&unix.IN_ISDIR != 0 {
			// The name may now stand for another directory, which nothing has watched.
			w.dirty.mark(filepath.Join(dir, strings.TrimRight(string(name), "\x00")), Tree)
		}
	}
	if mask&unix.IN_IGNORED != 0 {
		w.count -= len(w.paths[wd])
		delete(w.paths, wd)
	}
}

// Close returns the watches to the kernel, which can take some milliseconds.
func (w *Watcher) Close() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.close()
}

func (w *Watcher) close() {
	if w.fd >= 0 {
		unix.Close(w.fd)
		w.fd, w.paths = -1, nil
	}
}
