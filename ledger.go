package pawl

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/store"
)

// These cut off an effect as a crash would, so that it is taken up again on a resume.
var (
	errTimeUp  = errors.New("the turn's time is up")
	errPausing = errors.New("the turn is being paused")
)

// SetLimits replaces the limits of the turn under way. They are totals for the whole
// turn, so one that paused it must be raised above what is spent, or lifted with zero.
func (s *Session) SetLimits(ctx context.Context, limits event.Limits) error {
	if err := checkLimits(limits); err != nil {
		return invalidError{err}
	}
	_, err := s.input(ctx, func(info store.Session) ([]event.Data, error) {
		if info.Settings.Parent.Session != "" {
			return nil, errChild(info)
		}
		return s.toOpenTurn(event.LimitsChanged{Limits: limits})(info)
	})
	return err
}

func checkLimits(l event.Limits) error {
	const century = 100 * 365 * 24 * 60 * 60
	if min(l.Steps, l.Calls, l.Tokens, l.Rounds) >= 0 && l.Cost >= 0 && !math.IsInf(l.Cost, 0) && l.Seconds >= 0 && l.Seconds <= century {
		return nil
	}
	return errors.New("a limit is a number above zero, or zero for none; time is at most a century")
}

// A ledger adds up what a root turn and all its children have spent. It stores
// nothing: each entry is a reading of one turn's log, posted by its driver.
type ledger struct {
	root *journal

	mu      sync.Mutex
	limits  event.Limits
	pausing bool
	began   time.Time // as if the root had run without a break
	entries map[string]event.Spent
}

// openLedger posts what the children of a resumed root have spent, before any of them takes a step.
func (d *driver) openLedger() error {
	if d.parent != nil {
		return nil
	}
	d.ledger.began = time.Now().Add(-d.log.state.Turn.Ran)
	d.ledger.entries = map[string]event.Spent{}
	return d.postChildren(&d.log.state)
}

func (d *driver) postChildren(s *state.State) error {
	for _, child := range s.ChildrenOfTurn() {
		d.ledger.entries[child.Turn] = child.Stopped.Spent
		if !child.Status.Open() {
			continue
		}
		j, err := d.rt.peek(d.ctx, child.Session)
		if err == nil && j.state.Turn.ID == child.Turn {
			d.ledger.entries[child.Turn] = j.state.Turn.Spent
			err = d.postChildren(&j.state)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

// follow posts what a driver has spent, and takes a root's limits.
func (l *ledger) follow(d *driver) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := &d.log.state.Turn
	l.entries[t.ID] = t.Spent
	if d.parent == nil {
		l.limits, l.pausing = t.Settings.Limits, t.Pausing
	}
}

// next decides for one driver of the family at a time, and counts a step or a call
// before it starts, so that children side by side cannot both take the last.
func (l *ledger) next(d *driver) state.Action {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := &d.log.state.Turn
	l.entries[t.ID] = t.Spent
	d.env.Budget = state.Budget{Limits: l.limits, Elapsed: time.Since(l.began), Pausing: l.pausing || l.root.heardPause.Load()}
	for _, spent := range l.entries {
		d.env.Budget.Spent = d.env.Budget.Spent.Add(spent)
	}
	action := state.Next(&d.log.state, d.env)
	switch a := action.(type) {
	case state.Generate:
		l.entries[t.ID] = t.Spent.Add(event.Spent{Steps: 1})
	case state.Run:
		l.entries[t.ID] = t.Spent.Add(event.Spent{Calls: a.New()})
	}
	return action
}

// timed returns a context that ends with errTimeUp at the time limit.
func (l *ledger) timed(ctx context.Context) (context.Context, context.CancelFunc) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limits.Seconds == 0 {
		return ctx, func() {}
	}
	return context.WithDeadlineCause(ctx, l.began.Add(time.Duration(math.Ceil(l.limits.Seconds*float64(time.Second)))), errTimeUp)
}
