package pawl

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/store"
)

// A brood is the children that a driver is driving.
//
// Whoever holds a parent keeps the two logs in step. What the parent's says of a
// child is carried down, if the child's lacks it, and what the child's says is relayed
// up. Both can be done any number of times, so a crash between them costs nothing.
type brood struct {
	drivers   sync.WaitGroup
	admitting sync.Mutex
	// given is how far each child that is due has been told, by its turn.
	given map[string]*orders

	mu      sync.Mutex
	reports map[string]report // the latest of each child, by session
}

type orders struct {
	decisions       int
	cancel, driving bool
}

// A report is how a child stands.
type report struct {
	requests []event.RequestOpened
	stopped  *event.ChildStopped // nil while it is being driven
	err      error
}

// hear takes a child's report, for the loop to relay.
func (d *driver) hear(session string, r report) {
	b := &d.children
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reports == nil {
		b.reports = map[string]report{}
	}
	b.reports[session] = r
	signal(d.log.heard)
}

// tend relays what children have reported, and sets going those that are due.
func (d *driver) tend() error {
	if len(d.log.state.ChildrenOfTurn()) == 0 {
		return nil
	}
	if err := d.relay(); err != nil {
		return err
	}
	b, driving := &d.children, 0
	if b.given == nil {
		b.given = map[string]*orders{}
	}
	for _, given := range b.given {
		if given.driving {
			driving++
		}
	}
	for _, child := range d.log.state.ChildrenOfTurn() {
		if child.Status != event.Queued || d.ctx.Err() != nil {
			continue
		}
		given := b.given[child.Turn]
		if given == nil || given.decisions < len(child.Decisions) || given.cancel != child.Cancelling {
			// Synced first: a child must never be missing from its parent's log.
			if err := d.log.commit(true); err != nil {
				return err
			}
			if err := d.carryDown(child); err != nil {
				return err
			}
			given = &orders{len(child.Decisions), child.Cancelling, given != nil && given.driving}
			b.given[child.Turn] = given
		}
		if !given.driving && (driving < d.childLimits().AtOnce || child.Cancelling) {
			given.driving, driving = true, driving+1
			b.drivers.Go(func() { d.hear(child.Session, d.driveChild(child)) })
		}
	}
	return nil
}

func (d *driver) relay() error {
	b := &d.children
	b.mu.Lock()
	reports := b.reports
	b.reports = nil
	b.mu.Unlock()
	for _, session := range slices.Sorted(maps.Keys(reports)) {
		r, child := reports[session], d.log.state.Child(session)
		if r.err != nil {
			return r.err
		}
		if r.stopped != nil {
			b.given[child.Turn].driving = false
		}
		// A child that runs on does not report again, so no conflict may drop this.
		for d.log.state.Turn.Status == event.Running {
			d.log.decide(d.log.state.Child(session).Relay(r.requests, r.stopped)...)
			if err := d.log.commit(false); err == nil {
				break
			} else if !errors.Is(err, store.ErrConflict) {
				return err
			}
		}
	}
	return nil
}

// carryDown appends to a child's log what it lacks: its turn, decisions on its requests, and a cancel.
func (d *driver) carryDown(child state.Child) error {
	ctx, session := d.ctx, d.rt.Session(child.Session)
	_, err := persist(ctx, func() (store.Session, error) {
		info, err := session.Info(ctx)
		var data []event.Data
		if errors.Is(err, store.ErrNotFound) {
			data = append(data, event.SessionCreated{})
		} else if err != nil || info.Turn == child.Turn || info.Status.Open() {
			return info, err
		}
		batch := store.Batch{Sync: true}
		for i, e := range append(data, event.TurnQueued{Prompt: child.Prompt, Settings: child.Settings}) {
			batch.Events = append(batch.Events, event.Event{Seq: info.Seq + 1 + int64(i), Session: child.Session, Time: now(), Data: e})
		}
		batch.Events[len(data)].Turn = child.Turn
		return info, d.rt.db.Append(ctx, batch)
	})
	if err != nil || len(child.Decisions) == 0 && !child.Cancelling {
		return err
	}
	_, err = session.input(ctx, func(info store.Session) (data []event.Data, _ error) {
		if info.Turn != child.Turn || !info.Status.Open() {
			return nil, nil
		}
		for _, decision := range child.Decisions {
			if r, err := d.rt.db.Request(ctx, decision.ID); err != nil {
				return nil, err
			} else if r.Decision == "" {
				data = append(data, decision)
			}
		}
		if child.Cancelling {
			data = append(data, event.TurnCancelling{})
		}
		return data, nil
	})
	return err
}

// driveChild returns when the child has stopped.
func (d *driver) driveChild(child state.Child) report {
	stopped := event.ChildStopped{Session: child.Session, Spent: child.Stopped.Spent}
	for {
		turn, err := d.rt.Session(child.Session).resume(d.ctx, child.Cancelling, d)
		busy, isBusy := errors.AsType[*BusyError](err)
		switch {
		case isBusy && busy.Turn == child.Turn: // another process is cancelling it
			if err = sleep(d.ctx, 10*time.Millisecond); err == nil {
				continue
			}
		case errors.Is(err, ErrInvalid):
			stopped.Status, stopped.Paused, stopped.Reason = event.Paused, event.Blocked, err.Error()
			return report{stopped: &stopped}
		case err == nil:
			<-turn.done // which the end of d.ctx brings about
			err = turn.err
		}
		if isBusy && busy.Turn != child.Turn || err == nil && turn.ID != child.Turn {
			stopped.Status, stopped.Reason = event.Failed, "someone else has given the child other work"
			return report{stopped: &stopped}
		} else if err != nil {
			return report{err: err}
		}
		o := turn.outcome
		stopped.Status, stopped.Reason, stopped.Paused, stopped.Spent = o.Status, o.Reason, o.Paused, turn.spent
		if !o.Status.Open() {
			if stopped.Text = o.Text; child.Settings.Worktree == d.where().Settings.Worktree {
				stopped.Changes = turn.changes
			}
		}
		return report{requests: o.Requests, stopped: &stopped}
	}
}

// await waits for an input or a report. Meanwhile the turn's own requests must reach a person.
func (d *driver) await() error {
	if err := d.log.commit(false); err != nil {
		return err
	}
	if d.parent != nil {
		d.parent.hear(d.log.session, report{requests: d.log.state.Requests()})
	}
	select {
	case <-d.log.heard:
	case <-d.ctx.Done():
	}
	return nil
}

// showAbove tells those who watch the turn's ancestors what it is doing, as the progress of the calls that started it.
func (d *driver) showAbove(text string) {
	for child := d; child.parent != nil; child = child.parent {
		above := child.where().Settings.Parent
		child.parent.live(above.Turn, event.ToolProgress{Call: above.Call, Text: d.log.session + ": " + text + "\n"})
	}
}

// tellParent records that a child is being cancelled, so that a parent that waits for it can go on.
func (rt *Runtime) tellParent(ctx context.Context, child store.Session) error {
	above := child.Settings.Parent
	if above.Session == "" {
		return nil
	}
	_, err := rt.Session(above.Session).input(ctx, func(parent store.Session) ([]event.Data, error) {
		if parent.Turn != above.Turn || !parent.Status.Open() {
			return nil, nil
		}
		return []event.Data{event.ChildCancelling{Session: child.ID}}, nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func errChild(info store.Session) error {
	return invalid("session %s is a child at work for %s, and goes on, pauses and spends with that", info.ID, info.Settings.Parent.Session)
}

// checkFree refuses to change a child while the turn that started it may yet read it.
func (rt *Runtime) checkFree(ctx context.Context, info store.Session) error {
	above := info.Settings.Parent
	if above.Session == "" {
		return nil
	}
	parent, err := rt.db.Session(ctx, above.Session)
	if err == nil && parent.Turn == above.Turn && parent.Status.Open() {
		return invalid("session %s is a child of %s, whose turn is %s: let that finish, or cancel it", info.ID, parent.ID, parent.Status)
	} else if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// deleteChildren goes by their own settings, so it spares one that a person has since made their own.
func (rt *Runtime) deleteChildren(ctx context.Context, parent store.Session) error {
	sessions, err := rt.db.Sessions(ctx, store.Filter{})
	for _, s := range sessions {
		if s.Settings.Parent.Session == parent.ID && err == nil {
			err = rt.Session(s.ID).delete(ctx)
		}
	}
	return err
}
