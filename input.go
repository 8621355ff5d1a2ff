package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// input appends what a person said. It needs no lease: decide sees the session as
// it is, and sees it again if anything else was appended first.
func (s *Session) input(ctx context.Context, decide func(store.Session) ([]event.Data, error)) (store.Session, error) {
	for {
		info, err := s.Info(ctx)
		if err != nil {
			return info, err
		}
		data, err := decide(info)
		if err != nil || len(data) == 0 {
			return info, err
		}
		if err := s.rt.db.Append(ctx, batchAfter(info, data...)); !errors.Is(err, store.ErrConflict) {
			return info, err
		}
	}
}

// inputOrCreate is input for what may be a session's first event. decide then sees a Seq of 0.
func (s *Session) inputOrCreate(ctx context.Context, decide func(store.Session) (event.Data, error)) error {
	fresh, errName := s.identity()
	for {
		var data []event.Data
		info, err := s.Info(ctx)
		if errors.Is(err, store.ErrNotFound) {
			info = fresh
			err = errName
			data = []event.Data{event.SessionCreated{Name: fresh.Name}}
		}
		if err != nil {
			return err
		}
		d, err := decide(info)
		if err != nil || d == nil {
			return err
		}
		err = s.rt.db.Append(ctx, batchAfter(info, append(data, d)...))
		if !errors.Is(err, store.ErrConflict) && !errors.Is(err, store.ErrNameTaken) {
			return err
		}
	}
}

// ofTurn is data that belongs to another turn than the session's latest.
type ofTurn struct {
	event.Data
	turn string
}

func batchAfter(info store.Session, data ...event.Data) store.Batch {
	batch := store.Batch{Sync: true}
	for i, d := range data {
		e := event.Event{Seq: info.Seq + 1 + int64(i), Session: info.ID, Turn: info.Turn, Time: now(), Data: d}
		if own, ok := d.(ofTurn); ok {
			e.Turn, e.Data = own.turn, own.Data
		}
		batch.Events = append(batch.Events, e)
	}
	return batch
}

// toOpenTurn is the decision to append data if a turn is under way.
func (s *Session) toOpenTurn(data ...event.Data) func(store.Session) ([]event.Data, error) {
	return func(info store.Session) ([]event.Data, error) {
		if !info.Status.Open() {
			return nil, fmt.Errorf("session %q is %s: %w", s.ref, info.Status, ErrNoTurn)
		}
		return data, nil
	}
}

// Steer sends a message to the turn under way, whichever process drives it. The
// model gets it once, at its next step; the turn does not complete before that.
// If the turn is cancelled or fails first, the next turn delivers it.
func (s *Session) Steer(ctx context.Context, text string) error { return s.SteerOnce(ctx, "", text) }

// SteerOnce is [Session.Steer] with an idempotency key, as in [WithKey]. If the session has had the
// message under that key, as steering or as a prompt, it adds nothing, even when the turn has ended.
func (s *Session) SteerOnce(ctx context.Context, key, text string) error {
	m, err := s.compose(ctx, text)
	if err = cmp.Or(err, checkKey(key)); err != nil {
		return err
	}
	keys := keyReader{key: key, digest: digestOf(key, m.Text, nil)}
	if turn, err := keys.find(ctx, s.rt.db, m.to); turn != "" || err != nil {
		return err
	}
	if err := s.screen(ctx, m); err != nil {
		return err
	}
	_, err = s.input(ctx, func(info store.Session) ([]event.Data, error) {
		if turn, err := keys.find(ctx, s.rt.db, info); turn != "" || err != nil {
			return nil, err
		}
		return s.toOpenTurn(event.TurnSteered{Text: m.Text, Context: m.Context, Key: key, Digest: keys.digest})(info)
	})
	return err
}

// A draft is a message on its way to the turn under way.
type draft struct {
	hook.Prompt
	to    store.Session
	agent Agent
}

// compose makes a text fit for the log.
func (s *Session) compose(ctx context.Context, text string) (_ *draft, err error) {
	if text, err = cleanText("message", text); err != nil {
		return nil, err
	}
	info, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	agent := s.rt.agentOf(ctx, info.Settings)
	turn := hook.Turn{Session: info.ID, ID: info.Turn, Settings: info.Settings}
	return &draft{hook.Prompt{Turn: turn, Steering: true, Text: redact.String(text, agent.Secrets)}, info, agent}, nil
}

// screen shows a message to the hooks, if there is a turn to take it.
func (s *Session) screen(ctx context.Context, m *draft) error {
	if _, err := s.toOpenTurn()(m.to); err != nil {
		return err
	}
	return m.agent.screenPrompt(ctx, &m.Prompt)
}

// SetMode changes the session's mode. A turn under way keeps to it from its next call on.
func (s *Session) SetMode(ctx context.Context, mode policy.Mode, by string) error {
	parsed, err := policy.ParseMode(string(mode))
	if err != nil {
		return invalidError{err}
	}
	_, err = s.input(ctx, func(store.Session) ([]event.Data, error) {
		return []event.Data{event.ModeChanged{Mode: string(parsed), By: by}}, nil
	})
	return err
}

// Pause has the turn pause once its model call or its tool calls have ended, and its
// children's. It does not wait for that. A turn that no process drives is left as it is.
func (s *Session) Pause(ctx context.Context) error {
	_, err := s.input(ctx, func(info store.Session) ([]event.Data, error) {
		if info.Settings.Parent.Session != "" {
			return nil, errChild(info)
		}
		if info.Status != event.Running {
			return nil, fmt.Errorf("session %q is %s: %w", s.ref, info.Status, ErrNoTurn)
		}
		return []event.Data{event.TurnPausing{}}, nil
	})
	return err
}

// SetTitle replaces the session's title, which is one line of up to 200 bytes; more is cut.
func (s *Session) SetTitle(ctx context.Context, title string) error {
	const most = 200
	title, err := cleanText("title", title)
	if err != nil {
		return err
	}
	_, err = s.input(ctx, func(info store.Session) ([]event.Data, error) {
		line := strings.Join(strings.Fields(redact.String(title, s.rt.agentOf(ctx, info.Settings).Secrets)), " ")
		return []event.Data{event.SessionTitled{Title: digest.Clip(line, most, "…")}}, nil
	})
	return err
}
