package queue

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// A cluster has a queue of its own. This file says which jobs go into that, and does them by the same plan.

const (
	// soon is when a job that lost a race is tried again.
	soon = 50 * time.Millisecond
	// nextInLine is how often the next in line for a serial key looks, in case it was not yet there to be told.
	nextInLine = 3 * time.Second
)

// Jobs returns a cluster's plan for the sessions that owns accepts.
func Jobs(owns func(store.Session) bool) func(store.Session) backend.Job {
	return func(s store.Session) backend.Job {
		e := plan(s, time.Now())
		if e.action == nothing || e.action == look || s.Settings.Parent.Session != "" || !owns(s) {
			return backend.Job{}
		}
		// A waiting prompt becomes a queued turn first, so that it is weighed against the others.
		return backend.Job{
			Session: s.ID, Turn: s.Turn, Need: int(e.action), Due: e.due,
			Urgent: e.started || e.action == advance, Priority: e.priority, Prompted: e.prompted,
		}
	}
}

// Share is [Queue.Run] for a cluster, where any number run at once. Workers is then for each pool.
// When ctx ends it returns once the turns under way have stopped, which is for the runtime to bring about.
func (q *Queue) Share(ctx context.Context, db backend.Cluster, leases store.Store, pools []string, log *slog.Logger) error {
	return db.Work(ctx, pools, q.Workers, log, func(ctx context.Context, session, lastError string) (time.Time, error) {
		s, err := q.Runtime.Session(session).Info(ctx)
		e, now := plan(s, time.Now()), time.Now()
		var again time.Time
		switch {
		case errors.Is(err, store.ErrNotFound):
			err = nil
		case err != nil:
		case e.action == nothing || e.action == look || !q.Owns(s):
		case e.due.After(now):
			again = e.due
		case e.action == advance:
			_, err = q.Runtime.Session(session).Advance(ctx)
		case e.serial != "" && !e.started:
			again, err = q.workInLine(ctx, db, leases, e)
		default:
			err = q.work(ctx, e)
		}
		if isRace(err) || errors.Is(err, pawl.ErrClosed) || errors.Is(err, store.ErrHeld) {
			return time.Now().Add(soon), nil
		} else if err != nil && err.Error() != lastError {
			q.report(s, err)
		}
		return again, err
	})
}

// workInLine begins a turn only if it is first for its serial key. The store gives the next in line a job when a turn lets go of one.
func (q *Queue) workInLine(ctx context.Context, db backend.Cluster, leases store.Store, e entry) (again time.Time, _ error) {
	isFirst := func() (bool, error) {
		line, err := db.Line(ctx, e.serial)
		place := slices.Index(line, e.session)
		if place == 1 {
			again = time.Now().Add(nextInLine)
		}
		return place == 0, err
	}
	if first, err := isFirst(); !first {
		return again, err
	}
	// Until its turn has begun, a prompt of a higher priority could also find itself first.
	lease, err := leases.Acquire(ctx, "serial:"+e.serial)
	if err != nil {
		return again, err
	}
	defer lease.Release()
	if first, err := isFirst(); !first {
		return again, err
	}
	return again, q.work(ctx, e)
}

// sharedTroubles are read at most once a second, since a page asks for each of its sessions.
type sharedTroubles struct {
	mu        sync.Mutex
	read      time.Time
	bySession map[string]string
}

func (t *sharedTroubles) of(db backend.Cluster, s store.Session) string {
	if s.Status == event.Running || plan(s, time.Now()).action == nothing {
		return ""
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.read) > time.Second {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		t.bySession, _ = db.Troubles(ctx) // they only explain a status
		t.read = time.Now()
	}
	return t.bySession[s.ID]
}
