package pawl

import (
	"cmp"
	"context"
	"iter"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/feed"
)

// A Turn is a handle on a turn, from a prompt or a resume until the turn next
// stops. It is safe for concurrent use.
type Turn struct {
	ID      string
	Session string // the session's id

	rt    *Runtime
	feed  *feed.Feed
	after int64 // the last event before the prompt or the resume

	done    chan struct{}
	outcome Outcome
	err     error
	// These are for the parent of a child.
	spent   event.Spent
	changes []event.Change
}

// An Outcome is how a turn stood when it stopped.
type Outcome struct {
	// Status is Completed, Failed or Cancelled, or else Waiting or Paused, from
	// which the turn can be resumed.
	Status event.Status
	// Text is the answer, or as much of it as there is.
	Text  string
	Usage event.Usage // its children's included
	// Reason says why the turn failed or paused, or why a hook stopped it, and Paused the kind of pause.
	Reason string
	Paused event.PauseReason
	Limit  string // as in [event.TurnPaused]
	// Requests are what the turn waits for.
	Requests []event.RequestOpened
	// Seq is that of the last event, and so a cursor from which to watch on.
	Seq int64
}

func (rt *Runtime) newTurn(j *journal) *Turn {
	return &Turn{ID: j.state.Turn.ID, Session: j.session, rt: rt, feed: j.feed, after: j.loaded, done: make(chan struct{})}
}

func (t *Turn) settle(j *journal, err error) {
	s := &j.committed
	t.spent, t.err = s.Spent(), err
	if s.Turn.Settings.Parent.Session != "" && len(s.Turns) > 0 {
		t.changes = s.Spans[s.Turns[len(s.Turns)-1].Spans:]
	}
	t.outcome = Outcome{Status: s.Turn.Status, Text: s.Turn.Text, Usage: t.spent.Usage, Requests: s.Requests(), Seq: s.Seq}
	switch d := s.Turn.Ending.(type) {
	case event.TurnPaused:
		if s.Turn.Status == event.Paused {
			t.outcome.Reason, t.outcome.Paused, t.outcome.Limit = d.Message, d.Reason, d.Limit
		}
	case event.TurnFinished:
		t.outcome.Reason = cmp.Or(d.Error, d.Stopped)
	}
	if err != nil {
		t.outcome.Status = event.Interrupted
	}
}

func (t *Turn) end() {
	close(t.done)
	t.feed.Close()
}

// Wait returns when the turn has stopped. A turn that failed is an outcome, not an
// error. An error means that ctx ended, or that the turn was interrupted: the
// runtime was closed, the store failed, or another process took over.
func (t *Turn) Wait(ctx context.Context) (Outcome, error) {
	select {
	case <-t.done:
		return t.outcome, t.err
	case <-ctx.Done():
		return Outcome{}, context.Cause(ctx)
	}
}

// Events yields what has happened since the prompt or the resume, live fragments
// included, until the turn stops. It ends with the error that [Turn.Wait] returns, if any.
//
// A slow reader never slows the turn. It misses no stored event, but may miss
// the fragments of steps that have ended.
func (t *Turn) Events(ctx context.Context) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		r := reader{db: t.rt.db, session: t.Session, cursor: t.after, yield: yield}
		if r.follow(ctx, t.feed) && t.err != nil {
			r.fail(t.err)
		}
	}
}
