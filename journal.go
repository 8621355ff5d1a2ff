package pawl

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/feed"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/store"
)

// A journal is the holder's end of a log.
//
// Events are staged, and folded at once, but committed only when an effect is
// about to start. The outcome of one effect and the intent of the next thus share
// a commit. If an input got into the log first, the journal folds it, keeps what
// was observed, and forgets what was decided, to be decided again.
type journal struct {
	db        store.Store
	snapshots snapshots
	session   string
	loaded    int64 // the head when the log was read
	lease     store.Lease
	feed      *feed.Feed
	observers []func(event.Event)

	// work is the context of effects. It ends as soon as the log shows a cancel or a new holder.
	work     context.Context
	stopWork context.CancelCauseFunc

	// heard is signalled when an input has come, for a holder that has nothing to do but wait.
	heard chan struct{}
	// heardPause tells children of a pause before the loop has folded it.
	heardPause atomic.Bool

	// mu guards the rest. The loop reads state without it: only the loop and the
	// calls that it waits for ever change it.
	mu        sync.Mutex
	state     state.State // committed, and then staged
	committed state.State
	staged    []staged
	heardMode string                  // the latest, which children obey before the loop has folded it
	callOff   context.CancelCauseFunc // of the check of an answer, while there is one
	failed    error                   // after a failed commit, nobody knows what the log holds
}

type staged struct {
	event.Event
	observed bool
}

// load folds a log as far as info saw it.
func (rt *Runtime) load(ctx context.Context, info store.Session) (*journal, error) {
	j := &journal{
		db: rt.db, snapshots: rt.snapshots, session: info.ID, loaded: info.Seq, feed: feed.New(info.Seq),
		observers: rt.observers, heard: make(chan struct{}, 1), state: rt.takeState(info),
	}
	if j.state.Seq == 0 && info.Settings.Parent.Session == "" {
		j.state = rt.snapshots.load(ctx, rt.db, info)
	}
	return j, j.readTo(ctx, info.Seq)
}

// readTo folds the log up to a seq, in a journal that has nothing staged.
func (j *journal) readTo(ctx context.Context, seq int64) error {
	defer func() { j.committed = j.state.Savepoint() }()
	for e, err := range stored(ctx, j.db, j.session, j.state.Seq, seq) {
		if err != nil {
			return err
		}
		if _, rewinds := e.Data.(event.SessionRewound); rewinds && j.state.Partial {
			j.state = state.State{}
			return j.readTo(ctx, seq)
		}
		j.state.Fold(e)
	}
	return nil
}

// recallPast reads the whole log if the state began as a snapshot, in a journal that has nothing staged.
func (j *journal) recallPast(ctx context.Context) error {
	seq := j.state.Seq
	if j.state.Partial {
		j.state = state.State{}
	}
	return j.readTo(ctx, seq)
}

// peek folds a session's log as it stands, without the lease.
func (rt *Runtime) peek(ctx context.Context, ref string) (*journal, error) {
	info, err := rt.Session(ref).Info(ctx)
	if err != nil {
		return nil, err
	}
	return rt.load(ctx, info)
}

// hold is load with the lease. It returns [store.ErrConflict] if the log has moved on since info.
func (rt *Runtime) hold(ctx context.Context, info store.Session) (*journal, error) {
	lease, err := rt.db.Acquire(ctx, info.ID)
	if err != nil {
		return nil, err
	}
	j, err := rt.load(ctx, info)
	if err == nil && info.Seq > 0 {
		var newer []event.Event
		if newer, err = rt.db.Read(ctx, info.ID, info.Seq, 1); len(newer) > 0 {
			err = store.ErrConflict
		}
	}
	if err != nil {
		lease.Release()
		return nil, err
	}
	j.lease = lease
	return j, nil
}

// view reads the state while calls are running.
func (j *journal) view(f func(*state.State)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	f(&j.state)
}

// decide stages events that follow from the state, and may not follow from a newer one.
func (j *journal) decide(data ...event.Data) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, d := range data {
		j.stage(d, false)
	}
}

// observe stages the outcome of an effect, which is true whatever else has happened.
func (j *journal) observe(d event.Data) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.stage(d, true)
}

func (j *journal) stage(d event.Data, observed bool) {
	e := event.Event{Seq: j.state.Seq + 1, Session: j.session, Turn: j.state.Turn.ID, Time: now(), Data: d}
	if _, ok := d.(event.TurnQueued); ok {
		e.Turn = backend.NewID("t")
	}
	j.state.Fold(e)
	j.staged = append(j.staged, staged{e, observed})
}

// commit appends what is staged. After [store.ErrConflict], the decisions are gone and the state is current.
func (j *journal) commit(sync bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failed != nil || len(j.staged) == 0 {
		return j.failed
	}
	events := make([]event.Event, len(j.staged))
	for i, s := range j.staged {
		events[i] = s.Event
	}
	// No context cuts this short: an outcome must be recorded, even while closing.
	err := j.db.Append(context.Background(), store.Batch{Events: events, Fence: j.lease.Fence(), Sync: sync})
	switch {
	case err == nil:
		j.snapshots.save(j.session, &j.state, events[len(events)-1].Time)
		j.committed, j.staged = j.state.Savepoint(), nil
		j.publish(events)
		select {
		case <-backend.Lost(j.lease): // as by a freeze since the commit: its effect is not for this process to start
			j.failed, err = store.ErrFenced, store.ErrFenced
		default:
		}
	case errors.Is(err, store.ErrConflict):
		if j.failed = j.rebase(); j.failed != nil {
			return j.failed
		}
	default:
		j.failed = err
	}
	return err
}

// flush commits what was observed, however many inputs get in first.
func (j *journal) flush(sync bool) error {
	for {
		if err := j.commit(sync); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// refresh folds the inputs that the listener has seen.
func (j *journal) refresh() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failed == nil && j.feed.Head() > j.committed.Seq {
		j.failed = j.rebase()
	}
	return j.failed
}

func (j *journal) rebase() error {
	missed, err := j.hear(j.committed.Seq)
	if err != nil {
		return err
	}
	for _, e := range missed {
		j.committed.Fold(e)
	}
	old := j.staged
	j.state, j.staged = j.committed.Savepoint(), nil
	for _, s := range old {
		if s.observed {
			j.stage(s.Data, true)
		}
	}
	return nil
}
