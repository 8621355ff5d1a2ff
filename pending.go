package pawl

import (
	"context"
	"errors"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/store"
)

// ErrDelivered means that a message is no longer pending: the model has it, or it was recalled.
var ErrDelivered = errors.New("the message is no longer pending")

// A Pending is a message that is in the log, and has yet to reach the model.
type Pending struct {
	Seq  int64 // of its event
	Text string
	// Held says that it waits for a turn of its own. Otherwise it is steering.
	Held bool
	// Turn is the id that the turn will have, if the prompt came by [Session.Enqueue].
	Turn string
}

// Hold keeps a prompt in the log while a turn is under way. Nothing delivers it but a
// later [Session.Prompt] with [WithHeld].
func (s *Session) Hold(ctx context.Context, text string) error {
	p, err := s.compose(ctx, text)
	if err == nil {
		err = s.screen(ctx, p)
	}
	if err == nil {
		_, err = s.input(ctx, s.toOpenTurn(event.PromptHeld{Text: p.Text}))
	}
	return err
}

// WithHeld has a prompt take the place of a held one. If that is no longer pending, Prompt returns [ErrDelivered].
func WithHeld(seq int64) PromptOption { return func(o *promptOptions) { o.held = seq } }

// WithContext shows the model a text beside the prompt, as a hook can.
func WithContext(text string) PromptOption { return func(o *promptOptions) { o.context = text } }

// Pending returns the steering and the held and queued prompts, oldest first.
func (s *Session) Pending(ctx context.Context) ([]Pending, error) {
	j, err := s.rt.peek(ctx, s.ref)
	if err != nil {
		return nil, err
	}
	defer s.rt.keepState(j)
	var pending []Pending
	for _, m := range j.state.Pending {
		pending = append(pending, Pending{m.Seq, m.Text, m.Held, m.Turn})
	}
	return pending, nil
}

// Recall takes a pending message back. Either it succeeds and the model never gets the
// message, or it returns [ErrDelivered].
func (s *Session) Recall(ctx context.Context, seq int64) error {
	j, err := s.rt.peek(ctx, s.ref)
	if err != nil {
		return err
	}
	defer s.rt.keepState(j)
	_, err = s.input(ctx, func(info store.Session) ([]event.Data, error) {
		if err := j.readTo(ctx, info.Seq); err != nil {
			return nil, err
		}
		if !isPending(&j.state, seq) {
			return nil, ErrDelivered
		}
		return []event.Data{event.MessageRecalled{Seq: seq}}, nil
	})
	return err
}

func isPending(s *state.State, seq int64) bool {
	return slices.ContainsFunc(s.Pending, func(m state.Pending) bool { return m.Seq == seq })
}

// Tell gives the model something to know at its next step, in this turn or a later one. It sets nothing going.
func (s *Session) Tell(ctx context.Context, text string) error {
	text, err := cleanText("text", text)
	if err == nil {
		_, err = s.input(ctx, func(info store.Session) ([]event.Data, error) {
			return []event.Data{event.SessionTold{Text: redact.String(text, s.rt.agentOf(ctx, info.Settings).Secrets)}}, nil
		})
	}
	return err
}

// Hurry ends the wait before a failed model call is tried again, and makes a paused turn queued.
func (s *Session) Hurry(ctx context.Context) error {
	_, err := s.input(ctx, s.toOpenTurn(event.TurnHurried{}))
	return err
}
