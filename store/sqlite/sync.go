package sqlite

import (
	"os"
	"sync"
	"sync/atomic"
)

// A walSyncer makes commits durable by syncing the write-ahead log. That is all
// that SQLite's synchronous=FULL adds to NORMAL; done here, it does not hold the
// write lock, and sessions that commit at about the same time share one sync.
//
// SQLite takes no locks on this file, so opening it does not disturb its own.
type walSyncer struct {
	path  string // empty for a store in memory
	asked atomic.Int64

	mu      sync.Mutex
	file    *os.File
	covered int64 // calls up to this one were made before a sync began that has ended well
}

// sync returns when all that was committed before the call is on the disk.
func (w *walSyncer) sync() (err error) {
	if w.path == "" {
		return nil
	}
	ticket := w.asked.Add(1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if ticket <= w.covered {
		return nil
	}
	if w.file == nil {
		if w.file, err = os.OpenFile(w.path, os.O_WRONLY, 0); err != nil {
			return err
		}
	}
	waiting := w.asked.Load()
	if err := w.file.Sync(); err != nil {
		return err
	}
	w.covered = waiting
	return nil
}

func (w *walSyncer) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file != nil {
		_ = w.file.Close()
	}
}
