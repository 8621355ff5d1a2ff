package pawl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// ErrDecided means that a request has been resolved already. The first decision stands.
var ErrDecided = errors.New("it is already decided")

// input appends what a person said. It needs no lease: decide sees the session as
// it is, and sees it again if anything else was appended first.
func (s *Session) input(ctx context.Context, decide func(store.Session) (event.Data, error)) (store.Session, error) {
	for {
		info, err := s.Info(ctx)
		if err != nil {
			return info, err
		}
		data, err := decide(info)
		if err != nil {
			return info, err
		}
		e := event.Event{Seq: info.Seq + 1, Session: info.ID, Turn: info.Turn, Time: now(), Data: data}
		if err := s.rt.db.Append(ctx, store.Batch{Events: []event.Event{e}, Sync: true}); !errors.Is(err, store.ErrConflict) {
			return info, err
		}
	}
}

// toOpenTurn is the decision to append data if a turn is under way.
func (s *Session) toOpenTurn(data event.Data) func(store.Session) (event.Data, error) {
	return func(info store.Session) (event.Data, error) {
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
	if err == nil {
		_, err = s.input(ctx, s.toOpenTurn(event.TurnSteered{Text: text}))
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
		return errors.Join(err, s.rt.cancelTools(ctx, s.rt.toolsOf(ctx, target), target.ID, target.Turn))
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

// Requests lists the open approvals and questions of all sessions, oldest first.
func (rt *Runtime) Requests(ctx context.Context) ([]store.Request, error) { return rt.db.Requests(ctx) }

// Request returns a request, open or not.
func (rt *Runtime) Request(ctx context.Context, id string) (store.Request, error) {
	r, err := rt.db.Request(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("request %q: %w", id, err)
	}
	return r, err
}

// Approve lets the call behind a request run, once the turn is resumed.
func (rt *Runtime) Approve(ctx context.Context, request string) error {
	return rt.resolve(ctx, event.RequestResolved{ID: request, Decision: event.Approve})
}

// Deny refuses an approval or declines a question. The model is told the reason, which may be empty.
func (rt *Runtime) Deny(ctx context.Context, request, reason string) (err error) {
	if reason = strings.TrimSpace(reason); reason != "" {
		if reason, err = cleanText("reason", reason); err != nil {
			return err
		}
	}
	return rt.resolve(ctx, event.RequestResolved{ID: request, Decision: event.Deny, Text: reason})
}

// Answer answers a question.
func (rt *Runtime) Answer(ctx context.Context, request, text string) error {
	text, err := cleanText("answer", text)
	if err != nil {
		return err
	}
	return rt.resolve(ctx, event.RequestResolved{ID: request, Decision: event.Answer, Text: text})
}

func (rt *Runtime) resolve(ctx context.Context, d event.RequestResolved) error {
	r, err := rt.Request(ctx, d.ID)
	if err != nil {
		return err
	}
	_, err = rt.Session(r.Session).input(ctx, func(store.Session) (event.Data, error) {
		switch r, err := rt.Request(ctx, d.ID); {
		case err != nil:
			return nil, err
		case r.Decision != "":
			return nil, fmt.Errorf("request %s: %w (%s)", d.ID, ErrDecided, r.Decision)
		case r.Kind == event.Question && d.Decision == event.Approve:
			return nil, invalid("request %s is a question: answer it, or deny it", d.ID)
		case r.Kind == event.Approval && d.Decision == event.Answer:
			return nil, invalid("request %s is an approval: approve it, or deny it", d.ID)
		}
		return d, nil
	})
	return err
}
