// Package attend sees a turn to its end for a front end whose peer waits for that.
//
// It goes by the log alone. So a decision counts wherever it was made, and a turn
// that another process drives is followed, and taken over if that process dies.
package attend

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

// An Attendant is what a front end does while a turn goes on.
type Attendant struct {
	Runtime *pawl.Runtime
	// Show gets each event, in order.
	Show func(event.Event)
	// Ask puts a request to a person, and records the decision. It runs in a goroutine
	// of its own, and its context ends once the request is decided anywhere.
	Ask func(context.Context, event.RequestOpened)
	// Leave is told that nothing but these requests holds the turn up, and reports whether to stop attending.
	Leave func([]event.RequestOpened) bool
}

// Attend returns when a turn has finished or paused, or is left waiting. It begins after the state
// that from describes. The turn is the one that was started or resumed since, or if nil that of from.
func (a Attendant) Attend(ctx context.Context, from store.Session, turn *pawl.Turn) (pawl.Outcome, error) {
	ctx, stop := context.WithCancelCause(ctx)
	v := &visit{Attendant: a, session: a.Runtime.Session(from.ID), turn: from.Turn, withdraw: map[string]func(){}, nudge: make(chan struct{}, 1)}
	defer v.helpers.Wait()
	defer stop(nil)
	if turn != nil {
		v.turn = turn.ID
	}
	if from.Status.Open() {
		requests, err := a.Runtime.Requests(ctx)
		if err != nil {
			return pawl.Outcome{}, err
		}
		for _, r := range requests {
			if r.Session == from.ID {
				v.opened(ctx, r.RequestOpened)
			}
		}
	}
	if from.Status == event.Waiting && v.leaves() {
		return pawl.Outcome{Status: event.Waiting, Requests: v.open}, nil
	}
	v.helpers.Go(func() { stop(v.keepGoing(ctx, turn)) })
	for e, err := range v.session.Events(ctx, from.Seq) {
		if err != nil {
			return pawl.Outcome{Requests: v.open}, cmp.Or(context.Cause(ctx), err)
		}
		a.Show(e)
		if o, ended := v.note(ctx, e); ended {
			return o, nil
		}
	}
	return pawl.Outcome{}, context.Cause(ctx)
}

// A visit is one call of Attend.
type visit struct {
	Attendant
	session  *pawl.Session
	turn     string
	open     []event.RequestOpened
	withdraw map[string]func() // ends the asking of a request
	nudge    chan struct{}     // says that the turn may be able to go on
	helpers  sync.WaitGroup
}

func (v *visit) note(ctx context.Context, e event.Event) (o pawl.Outcome, ended bool) {
	if e.Turn != v.turn {
		return o, false
	}
	switch d := e.Data.(type) {
	case event.RequestOpened:
		v.opened(ctx, d)
	case event.RequestResolved:
		if withdraw := v.withdraw[d.ID]; withdraw != nil {
			withdraw()
		}
		v.open = slices.DeleteFunc(v.open, func(r event.RequestOpened) bool { return r.ID == d.ID })
		sleep.Wake(v.nudge)
	case event.TurnWaiting:
		return pawl.Outcome{Status: event.Waiting, Requests: v.open}, v.leaves()
	case event.TurnPaused:
		return pawl.Outcome{Status: event.Paused, Reason: d.Message, Paused: d.Reason, Limit: d.Limit}, true
	case event.TurnFinished:
		return pawl.Outcome{Status: d.Status, Text: d.Text, Usage: d.Usage, Reason: cmp.Or(d.Error, d.Stopped)}, true
	}
	return o, false
}

func (v *visit) leaves() bool { return len(v.open) > 0 && v.Leave(v.open) }

func (v *visit) opened(ctx context.Context, r event.RequestOpened) {
	if v.withdraw[r.ID] == nil {
		ctx, withdraw := context.WithCancel(ctx)
		v.open, v.withdraw[r.ID] = append(v.open, r), withdraw
		v.helpers.Go(func() { v.Ask(ctx, r) })
	}
}

// keepGoing drives the turn whenever it could go on and no process does. A holder's death leaves no event, so it also polls.
func (v *visit) keepGoing(ctx context.Context, turn *pawl.Turn) error {
	poll := time.NewTicker(time.Second)
	defer poll.Stop()
	for {
		if turn != nil {
			if _, err := turn.Wait(ctx); err != nil && !errors.Is(err, store.ErrFenced) {
				return err
			}
		}
		info, err := v.session.Info(ctx)
		if turn = nil; err == nil && info.Turn == v.turn && (info.Status == event.Queued || info.Status == event.Interrupted) {
			turn, err = Resume(ctx, v.session)
		}
		if err != nil {
			return err
		}
		if turn != nil {
			continue
		}
		select {
		case <-v.nudge:
		case <-poll.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Resume is [pawl.Session.Resume], but returns no turn and no error if another process drives it.
func Resume(ctx context.Context, s *pawl.Session) (*pawl.Turn, error) {
	turn, err := s.Resume(ctx)
	if _, taken := errors.AsType[*pawl.BusyError](err); taken {
		return nil, nil
	}
	return turn, err
}

// Cancel ends a session's turn, if one is under way, although ctx has ended. If the
// holder is slow to act, Cancel returns with an error, and the wish stays in the log.
func Cancel(ctx context.Context, s *pawl.Session) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
	defer stop()
	if err := s.Cancel(ctx); !errors.Is(err, pawl.ErrNoTurn) {
		return err
	}
	return nil
}

// Elsewhere says how a person decides a request at a terminal.
func Elsewhere(r event.RequestOpened) string {
	if r.Kind == event.Question {
		return "`pawl answer " + r.ID + " TEXT` or `pawl deny " + r.ID + "`"
	}
	return "`pawl approve " + r.ID + "` or `pawl deny " + r.ID + "`"
}
