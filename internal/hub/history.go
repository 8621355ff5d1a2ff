package hub

import (
	"cmp"
	"context"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// Turns reads a session's turns from its log, in the order of their prompts, those that are still to come included.
func (h *Hub) Turns(ctx context.Context, session string) ([]resource.Turn, error) {
	return h.turnsAfter(ctx, session, 0)
}

// Turn returns one. If it came after s was read, only the end of the log is.
func (h *Hub) Turn(ctx context.Context, s store.Session, id string) (resource.Turn, error) {
	afters := []int64{s.Seq, 0}
	if id == s.Turn || slices.ContainsFunc(s.Queue, func(q store.Queued) bool { return q.Turn == id }) {
		afters = afters[1:]
	}
	for _, after := range afters {
		turns, err := h.turnsAfter(ctx, s.ID, after)
		if err != nil {
			return resource.Turn{}, err
		}
		if i := slices.IndexFunc(turns, func(t resource.Turn) bool { return t.ID == id }); i >= 0 {
			return turns[i], nil
		}
	}
	return resource.Turn{}, resource.NotFound("turn", id)
}

func (h *Hub) turnsAfter(ctx context.Context, session string, after int64) ([]resource.Turn, error) {
	t := turnList{at: map[string]int{}}
	for e, err := range h.App.Session(session).Log(ctx, after) {
		if err != nil {
			return nil, err
		}
		t.fold(e)
	}
	// The log cannot say that a turn's process is gone.
	s, err := h.App.Session(session).Info(ctx)
	if i, ok := t.at[s.Turn]; ok && s.Status == event.Interrupted && t.turns[i].Status == event.Running {
		t.turns[i].Status = s.Status
	}
	return t.turns, err
}

type turnList struct {
	turns []resource.Turn
	at    map[string]int
}

func (l *turnList) add(e event.Event, id string, q event.TurnQueued) {
	if _, known := l.at[id]; !known {
		l.at[id] = len(l.turns)
		l.turns = append(l.turns, resource.Turn{
			ID: id, Session: e.Session, Status: event.Queued, Seq: e.Seq, Created: e.Time,
			Prompt: q.Prompt, By: q.By, Order: q.Order, Goal: q.Settings.Finish.Goal,
		})
	}
}

func (l *turnList) fold(e event.Event) {
	switch d := e.Data.(type) {
	case event.PromptQueued:
		l.add(e, d.Turn, d.TurnQueued)
		return
	case event.TurnQueued:
		l.add(e, e.Turn, d)
	case event.MessageRecalled:
		l.drop(e, func(t resource.Turn) bool { return t.Seq == d.Seq })
	case event.SessionForked, event.SessionImported:
		l.drop(e, func(t resource.Turn) bool { return t.Status.Open() })
	}
	i, ok := l.at[e.Turn]
	if !ok || !l.turns[i].Status.Open() {
		return
	}
	t := &l.turns[i]
	switch t.Status = t.Status.After(e.Data); d := e.Data.(type) {
	case event.TurnStarted:
		t.Started = e.Time
	case event.TurnResumed:
		t.Reason = ""
	case event.TurnPaused:
		t.Reason = d.Message
	case event.TurnFinished:
		t.Text = d.Text
		t.Reason = cmp.Or(d.Error, d.Stopped)
		t.Usage = d.Usage
		t.Finished = e.Time
	}
}

func (l *turnList) drop(e event.Event, is func(resource.Turn) bool) {
	for i, t := range l.turns {
		if is(t) {
			l.turns[i].Status, l.turns[i].Finished = event.Cancelled, e.Time
		}
	}
}
