// Package queue runs the turns that can go on, whoever recorded them.
//
// The logs are the queue: a turn is in it because its session says queued or interrupted.
// This package keeps only an index of those, which it builds at start and then follows the
// store's changes with. So a crash loses nothing, and a session that is idle or waits for a
// person costs no memory, but for a few words if it holds a serial key.
package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// A Queue needs all its exported fields. Only one should run on a store at a time, or
// each keeps the limit and the serial keys by itself.
type Queue struct {
	Runtime *pawl.Runtime
	DB      backend.Store
	// Workers is how many turns run at once. Children do not count.
	Workers int
	// Owns reports whether what a session needs is for this runtime to do.
	Owns func(store.Session) bool
	// Retry enqueues another try of a session's failed turn.
	Retry func(context.Context, store.Session) error
	// Vet is called before a turn begins, and may cancel it. After an error it is called again later.
	Vet func(context.Context, store.Session) error
	// Report is told when a turn could not be taken up, or was cut off.
	Report func(store.Session, error)

	entries map[string]entry
	working map[string]entry // by session
	done    chan result
	workers sync.WaitGroup

	mu       sync.Mutex
	troubles map[string]trouble // by session
	shared   sharedTroubles
}

type result struct {
	session string
	err     error
}

// A trouble is an error of the queue's own with a turn, which it backs off from.
type trouble struct {
	turn, message string
	count         int
	until         time.Time
}

// Trouble says why the queue could not take up a session's turn, or returns "".
func (q *Queue) Trouble(s store.Session) string {
	if db, ok := q.DB.(backend.Cluster); ok {
		return q.shared.of(db, s)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if t := q.troubles[s.ID]; t.turn == s.Turn && s.Status != event.Running {
		return t.message
	}
	return ""
}

// Run returns when ctx ends or the store fails. The turns under way then are the runtime's, to finish or to interrupt.
func (q *Queue) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer q.workers.Wait()
	defer stop()
	q.entries, q.working, q.done = map[string]entry{}, map[string]entry{}, make(chan result)

	heads, unwatch := q.DB.WatchChanges()
	defer unwatch()
	cursor, err := q.DB.LastChange(ctx)
	if err != nil {
		return err
	}
	unsettled, err := q.DB.Unsettled(ctx)
	for _, s := range unsettled {
		q.enter(s)
	}
	for err == nil {
		var next time.Time
		if cursor, err = q.catchUp(ctx, cursor); err == nil {
			next, err = q.dispatch(ctx)
		}
		if err != nil {
			break
		}
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-heads:
		case <-time.After(time.Until(next)):
		case r := <-q.done:
			err = q.finish(ctx, r)
		}
	}
	return err
}

func (q *Queue) catchUp(ctx context.Context, cursor int64) (int64, error) {
	const page = 1024
	for {
		changes, err := q.DB.Changes(ctx, cursor, page)
		seen := map[string]bool{}
		for _, c := range changes {
			// A session that is being worked on is read when that ends.
			if _, ours := q.working[c.Session]; !ours && !seen[c.Session] && err == nil {
				seen[c.Session] = true
				_, err = q.refresh(ctx, c.Session)
			}
			cursor = c.ID
		}
		if err != nil || len(changes) < page {
			return cursor, err
		}
	}
}

func (q *Queue) refresh(ctx context.Context, session string) (store.Session, error) {
	s, err := q.Runtime.Session(session).Info(ctx)
	if errors.Is(err, store.ErrNotFound) {
		s, err = store.Session{ID: session}, nil
	}
	if err == nil {
		q.enter(s)
	}
	return s, err
}

func (q *Queue) enter(s store.Session) {
	e := plan(s, time.Now())
	q.mu.Lock()
	defer q.mu.Unlock()
	if t := q.troubles[s.ID]; t.turn != s.Turn || e.action == nothing {
		delete(q.troubles, s.ID)
	} else if t.until.After(e.due) {
		e.due = t.until
	}
	mine := s.Settings.Parent.Session == "" && q.Owns(s)
	if q.entries[s.ID] = e; !mine || e.action == nothing && !e.holds() {
		delete(q.entries, s.ID)
	}
}

// dispatch sets going all that is due and has room, and returns when to look again.
func (q *Queue) dispatch(ctx context.Context) (next time.Time, _ error) {
	// A waiting prompt becomes a queued turn first, so that it is weighed against the others.
	now := time.Now()
	for _, e := range q.due(now, advance, look) {
		var failure error
		if e.action == advance {
			_, failure = q.Runtime.Session(e.session).Advance(ctx)
		}
		if err := q.finish(ctx, result{e.session, failure}); err != nil {
			return next, err
		}
	}
	if len(q.working) < q.Workers {
		q.start(ctx, q.due(now, run, retry))
	}
	// A timer does not run while the machine sleeps, and knows nothing of a clock that is set.
	next = now.Add(time.Minute)
	for _, e := range q.entries {
		if e.action != nothing && e.due.Before(next) && (e.due.After(now) || e.action == advance) {
			next = e.due
		}
	}
	return next, nil
}

func (q *Queue) due(now time.Time, actions ...action) (due []entry) {
	for _, e := range q.entries {
		if _, busy := q.working[e.session]; !busy && !e.due.After(now) && slices.Contains(actions, e.action) {
			due = append(due, e)
		}
	}
	slices.SortFunc(due, compare)
	return due
}

func (q *Queue) start(ctx context.Context, ready []entry) {
	held := map[string]bool{}
	for _, e := range q.working {
		held[e.serial] = true
	}
	for _, e := range q.entries {
		if e.holds() {
			held[e.serial] = true
		}
	}
	for _, e := range ready {
		if len(q.working) < q.Workers && (e.serial == "" || e.started || !held[e.serial]) {
			held[e.serial], q.working[e.session] = true, e
			q.workers.Go(func() {
				select {
				case q.done <- result{e.session, q.work(ctx, e)}:
				case <-ctx.Done():
				}
			})
		}
	}
}

// work is all that may take long, such as a hook, and so must not hold up the dispatching.
func (q *Queue) work(ctx context.Context, e entry) error {
	session := q.Runtime.Session(e.session)
	// Another process may have moved it on since it was read.
	s, err := session.Info(ctx)
	if now := plan(s, time.Now()); err != nil || now.turn != e.turn || now.action != e.action {
		return err
	} else if e.action == retry {
		return q.Retry(ctx, s)
	}
	if !s.Started {
		if err := q.Vet(ctx, s); err != nil {
			return err
		}
	}
	turn, err := session.Resume(ctx)
	if err == nil {
		_, err = turn.Wait(ctx)
	}
	return err
}

func (q *Queue) finish(ctx context.Context, r result) error {
	delete(q.working, r.session)
	s, err := q.refresh(ctx, r.session)
	if err != nil || errors.Is(r.err, pawl.ErrClosed) {
		return errors.Join(err, r.err)
	}
	q.mu.Lock()
	t := q.troubles[s.ID]
	if delete(q.troubles, s.ID); r.err == nil || isRace(r.err) {
		q.mu.Unlock()
		return nil
	}
	if q.troubles == nil {
		q.troubles = map[string]trouble{}
	}
	q.troubles[s.ID] = trouble{s.Turn, r.err.Error(), t.count + 1, time.Now().Add(min(backoff(t.count+1), time.Minute))}
	q.mu.Unlock()
	if q.enter(s); t.message != r.err.Error() {
		q.report(s, r.err)
	}
	return nil
}

// isRace reports whether an error only means that another process got in first.
func isRace(err error) bool {
	_, busy := errors.AsType[*pawl.BusyError](err)
	return busy || errors.Is(err, pawl.ErrNoTurn) || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrFenced)
}

func (q *Queue) report(s store.Session, err error) {
	q.Report(s, fmt.Errorf("the turn cannot go on, and will be tried again: %w", err))
}
