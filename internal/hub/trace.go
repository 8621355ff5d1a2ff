package hub

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/timeline"
	"github.com/pawl-runtime/pawl/store"
)

// Trace returns where a turn's time and tokens went, with its children's.
func (h *Hub) Trace(ctx context.Context, s store.Session, turn string) (*resource.Span, error) {
	span, err := h.trace(ctx, s, turn, map[string]bool{})
	if err != nil {
		return nil, err
	}
	if span == nil {
		return nil, resource.NotFound("turn", turn)
	}
	timeline.Sum(span)
	return span, nil
}

func (h *Hub) trace(ctx context.Context, s store.Session, turn string, seen map[string]bool) (*resource.Span, error) {
	var t timeline.Turn
	var last event.Event
	err := h.read(ctx, s, func(e event.Event) {
		switch e.Data.(type) {
		case event.SessionForked, event.SessionImported:
			t.End(last.Time)
		}
		last = e
		if e.Turn == turn {
			t.Add(e)
		}
	})
	seen[s.ID+turn] = true
	for _, c := range t.Children {
		child, missing := h.App.Session(c.Session).Info(ctx)
		// An imported log can name any session, so only one of the same owner's counts.
		if errors.Is(missing, store.ErrNotFound) || seen[c.Session+c.Turn] || missing == nil && !isFamily(child, s) {
			continue
		}
		span, failed := h.trace(ctx, child, c.Turn, seen)
		err = errors.Join(err, missing, failed)
		if span != nil {
			c.Call.Spans = append(c.Call.Spans, span)
		}
	}
	return t.Span, err
}

// isFamily does not ask for a parent, since a child that a person has prompted has none any more.
func isFamily(child, s store.Session) bool {
	a, b := child.Settings.Owner, s.Settings.Owner
	return a.Project == b.Project && (b.Key == "" || a.Key == b.Key)
}

// Step returns what the model was sent at a step.started. The log is folded as it was for the call itself.
func (h *Hub) Step(ctx context.Context, s store.Session, ref string) (resource.Step, error) {
	seq, _ := strconv.ParseInt(ref, 10, 64)
	var folded state.State
	for e, err := range h.App.Session(s.ID).Log(ctx, 0) {
		if err != nil {
			return resource.Step{}, err
		}
		if e.Seq > seq {
			break
		}
		folded.Fold(e)
		if d, ok := e.Data.(event.StepStarted); ok && e.Seq == seq {
			return stepOf(&folded, d), nil
		}
	}
	return resource.Step{}, resource.NotFound("step", ref)
}

func stepOf(s *state.State, d event.StepStarted) resource.Step {
	step := resource.Step{
		Model: d.Model, Effort: s.Turn.Settings.Effort, Instructions: s.Instructions, Tools: strings.Fields(s.Offered), Messages: []resource.StepMessage{},
	}
	for _, m := range s.Messages {
		message := resource.StepMessage{Role: string(m.Role), Parts: slices.Clone(m.Parts), Failed: m.Failed}
		if m.Call != nil {
			message.Tool = m.Call.Name
		}
		for i, p := range message.Parts {
			message.Parts[i].Replay = nil
			if p.File != nil {
				message.Parts[i].File = &event.File{Name: p.File.Name, Type: p.File.Type, Data: []byte{}}
			}
		}
		step.Messages = append(step.Messages, message)
	}
	return step
}
