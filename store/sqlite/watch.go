package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl-runtime/pawl/internal/heads"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// pollEvery bounds how late another process's append is noticed. This process's own are announced at once.
	pollEvery = 40 * time.Millisecond
	// After quietPolls with no change the poller sleeps. A short run never gets
	// there, and so never pays the milliseconds that closing an alarm takes.
	quietPolls = 50
)

// Watch implements [store.Store].
func (s *Store) Watch(session string) (<-chan int64, func()) {
	latest, stop := s.watch.add(session, s.poll)
	s.announceHead(context.Background(), session)
	return latest, stop
}

// SleepWhenIdle lets watchers that have seen nothing for two seconds wait for the file to
// be written, in place of polling it, on Linux. It is not the default because a wait
// in the kernel stops the clock of a testing/synctest bubble.
func (s *Store) SleepWhenIdle() { s.watch.maySleep.Store(true) }

// poll announces the heads of watched sessions whenever another connection has committed.
func (s *Store) poll(ctx context.Context) {
	if s.path == Memory {
		return // it has no other
	}
	seen := int64(-1)
	changed := func() bool {
		var version int64
		err := s.use(ctx, func() error {
			return s.each("PRAGMA data_version", nil, func(r *sql.Rows) error { return r.Scan(&version) })
		})
		if err != nil || version == seen {
			return err != nil
		}
		seen = version
		for _, session := range s.watch.Sessions() {
			if !s.announceHead(ctx, session) {
				seen = -1
			}
		}
		return true
	}
	tick := time.NewTicker(pollEvery) // which costs nothing while nobody receives from it
	defer tick.Stop()
	for quiet := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		quiet++
		if changed() {
			quiet = 0
		} else if quiet >= quietPolls && s.watch.maySleep.Load() {
			s.sleep(ctx, changed)
			quiet = 0
		}
	}
}

// sleep returns when the write-ahead log is written, or at once if it cannot know of that.
//
// A commit shows only some time after its last write to the log. So the alarm is set first,
// then no writer may be under way, and then nothing may have changed: any commit
// that is still to come has yet to write. Polling finds it once it shows.
func (s *Store) sleep(ctx context.Context, changed func() bool) {
	alarm, err := alarmOn(s.wal.path)
	if err != nil {
		return
	}
	defer s.watch.pollers.Go(func() { _ = alarm.Close() }) // slow, so not in the commit's way
	if !s.noWriter(ctx) || changed() {
		return
	}
	defer context.AfterFunc(ctx, func() { _ = alarm.SetReadDeadline(time.Now()) })()
	_, _ = alarm.Read(make([]byte, 1024))
}

// noWriter reports whether the write lock is free, without waiting for it.
func (s *Store) noWriter(ctx context.Context) bool {
	return s.use(ctx, func() error {
		var patience int
		ctx := context.WithoutCancel(ctx) // or the connection might stay impatient
		if err := s.conn.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&patience); err != nil {
			return err
		}
		_, err := s.conn.ExecContext(ctx, "PRAGMA busy_timeout = 0; BEGIN IMMEDIATE; ROLLBACK")
		_, restored := s.conn.ExecContext(ctx, "PRAGMA busy_timeout = "+strconv.Itoa(patience))
		return errors.Join(err, restored)
	}) == nil
}

func (s *Store) announceHead(ctx context.Context, session string) (ok bool) {
	return s.use(ctx, func() error {
		l, err := s.log(session)
		if session == heads.Changes {
			l.head, err = s.lastChange()
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		s.watch.Announce(session, l.head)
		return nil
	}) == nil
}

// watchers have a poller, which runs only while there are any.
type watchers struct {
	heads.Watchers
	maySleep atomic.Bool

	mu          sync.Mutex
	stopPolling context.CancelFunc
	pollers     sync.WaitGroup
	closed      bool
}

func (w *watchers) add(session string, poll func(context.Context)) (_ <-chan int64, stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Len() == 0 {
		ctx, cancel := context.WithCancel(context.Background())
		w.stopPolling = cancel
		if !w.closed {
			w.pollers.Go(func() { poll(ctx) })
		}
	}
	latest, remove := w.Add(session)
	return latest, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		remove()
		if w.Len() == 0 {
			w.stopPolling()
		}
	}
}

func (w *watchers) close() {
	w.mu.Lock()
	w.closed = true
	if w.stopPolling != nil {
		w.stopPolling()
	}
	w.mu.Unlock()
	w.pollers.Wait()
}
