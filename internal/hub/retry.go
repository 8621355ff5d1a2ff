package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// Retry has the latest turn go on now, or follows it with another try if it failed or was cancelled. It returns the turn that goes on.
func (h *Hub) Retry(ctx context.Context, c access.Caller, s store.Session, turn string) (resource.Turn, error) {
	t, err := h.Turn(ctx, s, turn)
	switch {
	case err != nil:
	case turn != s.Turn || s.Status == event.Completed || s.Status == event.Idle:
		err = resource.Conflictf("only a session's latest turn can be tried again, and not once it has completed or been rewound")
	case s.Status.Open():
		err = h.Resume(ctx, c, s, nil)
	default:
		if err = h.MayDirect(c, s); err == nil {
			turn, err = h.tryAgain(ctx, s, c.User, c.Key)
		}
	}
	if err != nil {
		return t, err
	}
	return h.Turn(ctx, s, turn)
}

// tryAgain queues the latest prompt once more. The conversation keeps what the last try did, so none of that is lost or done twice.
func (h *Hub) tryAgain(ctx context.Context, s store.Session, by, key string) (string, error) {
	var last event.TurnQueued
	err := h.read(ctx, s, func(e event.Event) {
		switch d := e.Data.(type) {
		case event.TurnQueued:
			last = d
		case event.LimitsChanged:
			last.Settings.Limits = d.Limits
		}
	})
	if err != nil {
		return "", err
	}
	// The session may have been given another model since, which is often why. What was the turn's own stays.
	settings, own, order := s.Settings, last.Settings, s.Order
	settings.Limits = own.Limits
	settings.Strict = own.Strict
	settings.Schema = own.Schema
	settings.Finish = own.Finish
	settings.ClientTools = own.ClientTools
	settings.Editor = false
	if settings.Model == "" {
		settings.Model, settings.BaseURL = own.Model, own.BaseURL
	}
	order.NotBefore = time.Time{}
	note := fmt.Sprintf("[This is the same task again: the last try ended as %s. What it did stays done, so go on from there.]", s.Status)
	return h.App.Session(s.ID).Enqueue(ctx, last.Prompt, pawl.WithSettings(settings), pawl.WithContext(note),
		pawl.WithKey(retryKey+s.Turn), pawl.WithOrder(order), pawl.WithAuthor(by, key))
}

// Abandon gives a turn up: it recalls one that waits in the session's queue, cancels one that
// is under way, and ends the tries of one that failed.
func (h *Hub) Abandon(ctx context.Context, s store.Session, turn string) error {
	session := h.App.Session(s.ID)
	if i := slices.IndexFunc(s.Queue, func(q store.Queued) bool { return q.Turn == turn }); i >= 0 {
		err := session.Recall(ctx, s.Queue[i].Seq)
		if !errors.Is(err, pawl.ErrDelivered) {
			return err
		}
		if s, err = session.Info(ctx); err != nil {
			return err
		}
	}
	switch t, err := h.Turn(ctx, s, turn); {
	case err != nil:
		return err
	case turn == s.Turn && s.IsRetrying():
		return session.GiveUp(ctx)
	case turn != s.Turn || !s.Status.Open():
		return fmt.Errorf("turn %s is %s: %w", turn, t.Status, pawl.ErrNoTurn)
	}
	return h.Cancel(ctx, s)
}
