package pawl

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
)

// Cancel ends the turn under way, with its model call, its commands and its children, whichever
// process drives it. The text so far is kept. Cancel returns when the turn has
// ended; if ctx ends first, the cancel is still in the log, and will be acted on.
func (s *Session) Cancel(ctx context.Context) error {
	target, err := s.input(ctx, s.toOpenTurn(event.TurnCancelling{}))
	if err != nil && target.Status.Open() {
		// The disk may be full, and one of the turn's commands may be what fills it.
		return errors.Join(err, s.rt.cancelTools(ctx, s.rt.agentOf(ctx, target.Settings).Tools, target.ID, target.Turn))
	}
	if err != nil {
		return err
	}
	if err := s.rt.tellParent(ctx, target); err != nil {
		return err
	}
	for {
		info, err := s.Info(ctx)
		if err != nil || info.Turn != target.Turn || !info.Status.Open() {
			return err
		}
		// With no holder, or one that dies now, the work falls to this process.
		turn, err := s.resume(ctx, true, nil)
		if _, held := errors.AsType[*BusyError](err); held {
			err = sleep.For(ctx, 10*time.Millisecond)
		} else if err == nil {
			_, err = turn.Wait(ctx)
		}
		if err != nil && !errors.Is(err, store.ErrFenced) {
			return err
		}
	}
}

// tellParent records that a child is being cancelled, so that a parent that waits for
// it can go on, and withdraws its requests at each level, so that nobody is asked in vain.
func (rt *Runtime) tellParent(ctx context.Context, child store.Session) error {
	id, first := child.ID, true
	var relayed []string
	for above := child.Settings.Parent; above.Session != ""; first = false {
		var withdrawn []string
		parent, err := rt.Session(above.Session).input(ctx, func(parent store.Session) (data []event.Data, _ error) {
			withdrawn = nil
			if parent.Turn != above.Turn || !parent.Status.Open() {
				return nil, nil
			}
			open, err := rt.db.Requests(ctx)
			for _, r := range open {
				if r.Session == parent.ID && (r.Child == id || slices.Contains(relayed, state.ChildRequest(r.ID))) {
					data = append(data, event.RequestResolved{ID: r.ID, Decision: event.Withdraw})
					withdrawn = append(withdrawn, r.ID)
				}
			}
			if first {
				data = append(data, event.ChildCancelling{Session: id})
			}
			return data, err
		})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		above, relayed = parent.Settings.Parent, withdrawn
	}
	return nil
}

// cancel stops what the turn left running before it records the end, so that a
// crash in between leaves the cancel still to be done.
func (d *driver) cancel(events state.Cancel) error {
	if err := d.log.commit(false); err != nil {
		return err
	}
	if err := d.rt.cancelTurn(d.ctx, d.agent.Tools, d.log.session, &d.log.state, d.log.state.Turn.ID); err != nil {
		finished := events[len(events)-1].(event.TurnFinished)
		finished.Error = "some of the turn's work may still be running: " + err.Error()
		events[len(events)-1] = finished
	}
	if d.ctx.Err() != nil {
		return context.Cause(d.ctx)
	}
	d.decide(events...)
	return nil
}

// cancelTurn ends the work that a turn and its children left running.
func (rt *Runtime) cancelTurn(ctx context.Context, tools []tool.Tool, session string, s *state.State, turn string) error {
	errs := []error{rt.cancelTools(ctx, tools, session, turn)}
	for _, child := range s.Children {
		if child.Settings.Parent.Turn != turn {
			continue
		}
		j, err := rt.peek(ctx, child.Session)
		if err == nil {
			tools := rt.agentOf(ctx, child.Settings).Tools
			err = rt.cancelTurn(ctx, tools, child.Session, &j.state, child.Turn)
		}
		if !errors.Is(err, store.ErrNotFound) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// cancelTools ends the work that tools left running for a turn, or for the whole session if turn is empty.
func (rt *Runtime) cancelTools(ctx context.Context, tools []tool.Tool, session, turn string) error {
	ctx = toolcall.With(ctx, noCall{Session: session, Turn: turn, OutputDir: rt.outputOf(session)})
	var errs []error
	for _, t := range tools {
		if canceller, ok := t.(tool.Canceller); ok {
			errs = append(errs, contain("the tool", func() error { return canceller.Cancel(ctx) }))
		}
	}
	return errors.Join(errs...)
}
