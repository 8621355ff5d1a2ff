package run

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// StatusCancelled is the code of a turn that was cancelled.
const StatusCancelled = 499

// lookEvery is how often a silent session is looked at, since no event says that the queue cannot take it up.
const lookEvery = 500 * time.Millisecond

// A Stop is where following a turn ended.
type Stop struct {
	// Status is the turn's if that has finished. Otherwise it is Waiting or Paused, and may be that of a turn ahead of it.
	Status   event.Status
	Finished event.TurnFinished
	Paused   event.TurnPaused
	Open     []event.RequestOpened
}

// Err returns nil for a turn that has completed or waits.
func (s Stop) Err() error {
	switch {
	case s.Status == event.Failed:
		return resource.Problemf(http.StatusInternalServerError, "", "the turn failed: %s", s.Finished.Error)
	case s.Status == event.Cancelled:
		return resource.Problemf(StatusCancelled, "", "the turn was cancelled")
	case s.Status != event.Paused:
		return nil
	case s.Paused.Reason == event.Outage:
		return resource.Problemf(http.StatusServiceUnavailable, "", "the turn is paused, and will be tried again: %s", s.Paused.Message)
	case s.Paused.Reason == event.Quota, s.Paused.Reason == event.Limit:
		return resource.Problemf(http.StatusTooManyRequests, "", "the turn is paused: %s", s.Paused.Message)
	}
	return resource.Conflictf("the turn is paused: %s", s.Paused.Message)
}

// Follow shows see a session's events from the first on, with live fragments, until a turn has finished or
// cannot go on by itself. With no turn, it stops at the end of the log.
func Follow(ctx context.Context, h *hub.Hub, session, turn string, see func(event.Event)) (Stop, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var heard atomic.Bool
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)
	watcher.Go(func() { cancel(trouble(ctx, h, session, &heard)) })

	f := follower{turn: turn}
	info, err := h.App.Session(session).Info(ctx)
	if err != nil {
		return f.Stop, err
	}
	for e, err := range h.App.Session(session).Events(ctx, 0) {
		if err != nil {
			return f.Stop, causeOr(ctx, err)
		}
		heard.Store(true)
		if see(e); f.ends(e) || turn == "" && e.Seq == info.Seq {
			break
		} else if e.Seq < info.Seq || f.Status != event.Waiting && f.Status != event.Paused {
			continue
		}
		// The log may go on past this stop already.
		if info, err = h.App.Session(session).Info(ctx); err != nil {
			return f.Stop, causeOr(ctx, err)
		} else if info.Seq == e.Seq {
			break
		}
	}
	return f.Stop, nil
}

func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// trouble returns once the queue has failed to take the session up.
func trouble(ctx context.Context, h *hub.Hub, session string, heard *atomic.Bool) error {
	tick := time.NewTicker(lookEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
		if heard.Swap(false) {
			continue
		}
		if s, err := h.App.Session(session).Info(ctx); err == nil {
			if problem := h.View(s).Problem; problem != "" {
				return resource.Problemf(http.StatusServiceUnavailable, "", "the turn cannot go on, and will be tried again: %s", problem)
			}
		}
	}
}

type follower struct {
	Stop
	turn   string
	queued int64 // the event in which the turn's prompt waits
}

// ends folds an event, and reports whether it is the last of the turn.
func (f *follower) ends(e event.Event) bool {
	switch f.Status = f.Status.After(e.Data); d := e.Data.(type) {
	case event.RequestOpened:
		f.Open = append(f.Open, d)
	case event.RequestResolved:
		f.Open = slices.DeleteFunc(f.Open, func(r event.RequestOpened) bool { return r.ID == d.ID })
	case event.TurnQueued:
		f.Open = nil
	case event.TurnPaused:
		f.Paused = d
	case event.TurnFinished:
		f.Finished = d
		return e.Turn == f.turn
	case event.PromptQueued:
		if d.Turn == f.turn {
			f.queued = e.Seq
		}
	case event.MessageRecalled:
		if d.Seq == f.queued {
			f.Status = event.Cancelled
			return true
		}
	}
	return false
}
