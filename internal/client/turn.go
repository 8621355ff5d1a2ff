package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/internal/state"
)

// A run is a [front.Run] that goes by the log, since the server drives the turn. It has one reader at a time.
type run struct {
	session *session
	turn    string
	after   int64        // the last event that was yielded
	status  event.Status // the turn's, as of that
	outcome *pawl.Outcome
}

func (c *Client) follow(id, turn string, after int64, status event.Status) *front.Turn {
	return &front.Turn{ID: turn, Session: id, Run: &run{session: &session{c: c, ref: id}, turn: turn, after: after, status: status}}
}

func (s *session) Resume(ctx context.Context) (*front.Turn, error) {
	info, err := s.Info(ctx)
	switch {
	case err != nil:
		return nil, err
	case info.Turn == "" || info.Status == event.Idle:
		return nil, fmt.Errorf("session %q: %w", cmp.Or(info.Name, info.ID), pawl.ErrNoTurn)
	case info.Status == event.Paused:
		if err := s.Hurry(ctx); err != nil && !errors.Is(err, pawl.ErrNoTurn) {
			return nil, err
		}
	}
	turn := s.c.follow(info.ID, info.Turn, info.Seq, info.Status)
	// Between two turns of its queue a session is queued, and only the log says that the last one has ended.
	if r := turn.Run.(*run); info.Status == event.Waiting || !info.Status.Open() || info.Status == event.Queued && len(info.Queue) > 0 {
		o, err := r.recount(ctx)
		if err != nil {
			return nil, err
		}
		if o.Status != event.Queued {
			r.outcome = &o
		}
	}
	return turn, nil
}

// Resume misses nothing of what the server did since the turn stopped.
func (r *run) Resume(ctx context.Context) (*front.Turn, error) {
	info, err := r.session.Info(ctx)
	if err != nil {
		return nil, err
	}
	if info.Seq == r.after {
		return r.session.Resume(ctx)
	}
	return r.session.c.follow(info.ID, r.turn, r.after, r.status), nil
}

// Cancel names the turn, and so can never hit the next.
func (r *run) Cancel(ctx context.Context) error {
	return r.session.ensure(ctx, "turns", r.turn, "abandon")
}

func (r *run) Wait(ctx context.Context) (pawl.Outcome, error) {
	for _, err := range r.Events(ctx) {
		if err != nil {
			return pawl.Outcome{}, err
		}
	}
	return *r.outcome, nil
}

func (r *run) Events(ctx context.Context) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		if r.outcome != nil {
			return
		}
		ctx, stop := context.WithCancelCause(ctx)
		var watchdog sync.WaitGroup
		defer watchdog.Wait()
		defer stop(nil)
		var heard atomic.Bool
		watchdog.Go(func() { stop(r.watchForTrouble(ctx, &heard)) })

		var prompt int64 // its seq, while it waits in the session's queue
		for e, err := range r.session.Events(ctx, r.after) {
			if q, ok := e.Data.(event.PromptQueued); ok && q.Turn == r.turn {
				prompt = e.Seq
			}
			heard.Store(true)
			if err == nil {
				err = r.see(ctx, e, prompt)
			}
			if err != nil {
				yield(event.Event{}, cmp.Or(context.Cause(ctx), err))
				return
			}
			// What an earlier turn does while this one waits is not shown.
			if (e.Turn == r.turn || e.Turn == "") && !yield(e, nil) || r.outcome != nil {
				return
			}
		}
	}
}

// see sets the outcome if the turn has stopped with an event.
func (r *run) see(ctx context.Context, e event.Event, prompt int64) error {
	r.after = max(r.after, e.Seq)
	if d, ok := e.Data.(event.MessageRecalled); ok && d.Seq == prompt {
		r.outcome = &pawl.Outcome{Status: event.Cancelled, Seq: e.Seq}
	}
	if e.Turn != r.turn || e.Seq == 0 {
		return nil
	}
	r.status = r.status.After(e.Data)
	if d, ok := e.Data.(event.TurnFinished); ok {
		r.outcome = &pawl.Outcome{Status: d.Status, Text: d.Text, Usage: d.Usage, Reason: cmp.Or(d.Error, d.Stopped), Seq: e.Seq}
	}
	if r.status != event.Waiting && r.status != event.Paused {
		return nil
	}
	// A stop that the log has gone past is none.
	if info, err := r.session.Info(ctx); err != nil || info.Seq > e.Seq {
		return err
	}
	o, err := r.recount(ctx)
	if err == nil {
		r.outcome = &o
	}
	return err
}

// recount reads how the turn stands, which takes the whole log.
func (r *run) recount(ctx context.Context) (pawl.Outcome, error) {
	var s state.State
	for e, err := range r.session.Log(ctx, 0) {
		if err != nil {
			return pawl.Outcome{}, err
		}
		if e.Seq > r.after {
			break
		}
		s.Fold(e)
	}
	o := pawl.Outcome{Status: s.Turn.Status, Text: s.Turn.Text, Usage: s.Spent().Usage, Requests: s.Requests(), Seq: s.Seq}
	switch d := s.Turn.Ending.(type) {
	case event.TurnPaused:
		if o.Status == event.Paused {
			o.Reason, o.Paused, o.Limit = d.Message, d.Reason, d.Limit
		}
	case event.TurnFinished:
		o.Reason = cmp.Or(d.Error, d.Stopped)
	}
	return o, nil
}

// watchForTrouble returns when the server cannot take the turn up, which leaves no event. It waits for a pool's workers, which may be restarting.
func (r *run) watchForTrouble(ctx context.Context, heard *atomic.Bool) error {
	for {
		if sleep.For(ctx, 3*time.Second) != nil {
			return nil //nolint:nilerr // the run has ended, which is no trouble
		}
		if heard.Swap(false) {
			continue
		}
		if v, _ := r.session.view(ctx); v.Problem != "" && v.AwaitsPool == "" && v.Turn == r.turn {
			return errors.New("the server cannot take the turn up, and will try again: " + v.Problem)
		}
	}
}
