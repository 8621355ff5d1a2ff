package pawl

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/sleep"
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
	slots chan struct{} // one for each child at work

	mu      sync.Mutex
	reports map[string]report // the latest of each child, by session
}

type orders struct {
	count     int
	driving   bool
	cancelled chan struct{}
}

func (o *orders) isCancelled() bool {
	select {
	case <-o.cancelled:
		return true
	default:
		return false
	}
}

// A report is how a child stands.
type report struct {
	requests []event.RequestOpened
	stopped  *event.ChildStopped // nil while it is being driven
	err      error
}

// takeReport keeps a child's report, for the loop to relay.
func (d *driver) takeReport(session string, r report) {
	b := &d.children
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reports == nil {
		b.reports = map[string]report{}
	}
	b.reports[session] = r
	sleep.Wake(d.log.heard)
}

// tend relays what children have reported, and sets going those that are due.
func (d *driver) tend() error {
	if len(d.log.state.ChildrenOfTurn()) == 0 {
		return nil
	}
	if err := d.relay(); err != nil {
		return err
	}
	b := &d.children
	if b.given == nil {
		b.given, b.slots = map[string]*orders{}, make(chan struct{}, d.childLimits().AtOnce)
	}
	for _, child := range d.log.state.ChildrenOfTurn() {
		if child.Status != event.Queued || d.ctx.Err() != nil {
			continue
		}
		given, err := d.giveOrders(child)
		if err != nil {
			return err
		}
		if !given.driving {
			given.driving = true
			b.drivers.Go(func() { d.takeReport(child.Session, d.driveChild(child, given)) })
		}
	}
	return nil
}

// giveOrders tells a child what it has not been told yet.
func (d *driver) giveOrders(child state.Child) (*orders, error) {
	given := d.children.given[child.Turn]
	if given != nil && given.count >= child.Orders {
		return given, nil
	}
	// Synced first: a child must never be missing from its parent's log.
	if err := d.log.commit(true); err != nil {
		return nil, err
	}
	if err := d.carryDown(child); err != nil {
		return nil, err
	}
	if given == nil {
		given = &orders{cancelled: make(chan struct{})}
		d.children.given[child.Turn] = given
	}
	given.count = child.Orders
	if child.Cancelling && !given.isCancelled() {
		close(given.cancelled)
	}
	return given, nil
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

// carryDown appends to a child's log what it lacks: its turn, decisions on its requests, another model, a cancel.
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
		info.ID = child.Session
		data = append(data, ofTurn{event.TurnQueued{Prompt: child.Prompt, Settings: child.Settings}, child.Turn})
		return info, d.rt.db.Append(ctx, batchAfter(info, data...))
	})
	if err != nil || child.Orders == 0 {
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
		if want := child.Settings; choiceOf(info.Settings) != choiceOf(want) || info.Settings.Effort != want.Effort {
			data = append(data, event.ModelChanged{Model: want.Model, BaseURL: want.BaseURL, Effort: want.Effort})
		}
		if child.Cancelling {
			data = append(data, event.TurnCancelling{})
		}
		return data, nil
	})
	return err
}

// driveChild returns when the child has stopped.
func (d *driver) driveChild(child state.Child, given *orders) report {
	select {
	case d.children.slots <- struct{}{}:
		defer func() { <-d.children.slots }()
	case <-given.cancelled:
	case <-d.ctx.Done():
		return report{err: context.Cause(d.ctx)}
	}
	session := d.rt.Session(child.Session)
	stopped := event.ChildStopped{Session: child.Session, Spent: child.Stopped.Spent}
	for {
		info, err := session.Info(d.ctx)
		if err == nil && info.Turn != child.Turn {
			stopped.Status = event.Failed
			stopped.Reason = "a person has given the child other work"
			return report{stopped: &stopped}
		}
		turn, err := session.resume(d.ctx, given.isCancelled(), d)
		_, held := errors.AsType[*BusyError](err)
		switch {
		case held: // by another process, which is cancelling it
			if err = sleep.For(d.ctx, 10*time.Millisecond); err == nil {
				continue
			}
		case errors.Is(err, ErrInvalid):
			stopped.Status, stopped.Paused, stopped.Reason = event.Paused, event.Blocked, err.Error()
			return report{stopped: &stopped}
		case err == nil:
			<-turn.done // which the end of d.ctx brings about
			err = turn.err
		}
		if err != nil {
			return report{err: err}
		}
		o := turn.outcome
		stopped.Status = o.Status
		stopped.Reason = o.Reason
		stopped.Paused = o.Paused
		stopped.Limit = o.Limit
		stopped.Spent = turn.spent
		if !o.Status.Open() {
			stopped.Text = o.Text
			if child.Settings.Worktree == d.where().Settings.Worktree {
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
		d.parent.takeReport(d.log.session, report{requests: d.log.state.Requests()})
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
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
