package pawl

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pawl-runtime/pawl/event"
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
		if err != nil {
			return info, err
		}
		batch := store.Batch{Sync: true}
		for i, d := range data {
			batch.Events = append(batch.Events, event.Event{Seq: info.Seq + 1 + int64(i), Session: info.ID, Turn: info.Turn, Time: now(), Data: d})
		}
		if err := s.rt.db.Append(ctx, batch); !errors.Is(err, store.ErrConflict) {
			return info, err
		}
	}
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
func (s *Session) Steer(ctx context.Context, text string) error {
	text, err := cleanText("message", text)
	if err != nil {
		return err
	}
	info, err := s.Info(ctx)
	if err == nil {
		_, err = s.input(ctx, s.toOpenTurn(event.TurnSteered{Text: redact.String(text, s.rt.agentOf(ctx, info).Secrets)}))
	}
	return err
}

// Cancel ends the turn under way, with its model call and its commands, whichever
// process drives it. The text so far is kept. Cancel returns when the turn has
// ended; if ctx ends first, the cancel is still in the log, and will be acted on.
func (s *Session) Cancel(ctx context.Context) error {
	target, err := s.input(ctx, s.toOpenTurn(event.TurnCancelling{}))
	if err != nil && target.Status.Open() {
		// The disk may be full, and one of the turn's commands may be what fills it.
		return errors.Join(err, s.rt.cancelTools(ctx, s.rt.agentOf(ctx, target).Tools, target.ID, target.Turn))
	} else if err != nil {
		return err
	}
	for {
		info, err := s.Info(ctx)
		if err != nil || info.Turn != target.Turn || !info.Status.Open() {
			return err
		}
		// With no holder, or one that dies now, the work falls to this process.
		turn, err := s.resume(ctx, true)
		if _, held := errors.AsType[*BusyError](err); held {
			err = sleep(ctx, 10*time.Millisecond)
		} else if err == nil {
			_, err = turn.Wait(ctx)
		}
		if err != nil && !errors.Is(err, store.ErrFenced) {
			return err
		}
	}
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
