package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/store"
)

// pollEvery bounds how late another process's append is noticed. This process's own are announced at once.
const pollEvery = 40 * time.Millisecond

// Watch implements [store.Store].
func (s *Store) Watch(session string) (<-chan int64, func()) {
	heads := make(chan int64, 1)
	stop := s.watch.add(session, heads, s.poll)
	s.announceHead(context.Background(), session)
	return heads, stop
}

// poll announces the heads of watched sessions whenever another connection has committed.
func (s *Store) poll(ctx context.Context) {
	tick := time.NewTicker(pollEvery)
	defer tick.Stop()
	seen := int64(-1)
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		var version int64
		err := s.use(ctx, func() error {
			return s.each("PRAGMA data_version", nil, func(r *sql.Rows) error { return r.Scan(&version) })
		})
		if err != nil || version == seen {
			continue
		}
		seen = version
		for _, session := range s.watch.sessions() {
			if !s.announceHead(ctx, session) {
				seen = -1
			}
		}
	}
}

func (s *Store) announceHead(ctx context.Context, session string) (ok bool) {
	return s.use(ctx, func() error {
		l, err := s.log(session)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		s.watch.announce(session, l.head)
		return nil
	}) == nil
}

// watchers are the channels that Watch gave out. The poller runs only while there are any.
type watchers struct {
	mu          sync.Mutex
	bySession   map[string]map[chan int64]int64 // with the last value sent
	stopPolling context.CancelFunc
	pollers     sync.WaitGroup
	closed      bool
}

func (w *watchers) add(session string, heads chan int64, poll func(context.Context)) (remove func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.bySession) == 0 {
		ctx, cancel := context.WithCancel(context.Background())
		w.bySession, w.stopPolling = map[string]map[chan int64]int64{}, cancel
		if !w.closed {
			w.pollers.Go(func() { poll(ctx) })
		}
	}
	if w.bySession[session] == nil {
		w.bySession[session] = map[chan int64]int64{}
	}
	w.bySession[session][heads] = -1

	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.bySession[session], heads); len(w.bySession[session]) == 0 {
			delete(w.bySession, session)
		}
		if len(w.bySession) == 0 {
			w.stopPolling()
		}
	}
}

func (w *watchers) sessions() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.bySession))
}

// announce replaces what each watcher of session has yet to receive. Appends
// announce after they commit, in any order, so an older head is passed over.
func (w *watchers) announce(session string, head int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for heads, last := range w.bySession[session] {
		if head == last || head < last && head != 0 {
			continue
		}
		w.bySession[session][heads] = head
		select {
		case <-heads:
		default:
		}
		heads <- head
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
