package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

// saveEvery is how many changes of no interest may be passed before the cursor is stored.
const saveEvery = 1000

// A courier is the goroutine of one webhook.
type courier struct {
	revivals int
	cancel   context.CancelFunc
	done     chan struct{}
}

func (c courier) stop() {
	c.cancel()
	<-c.done
}

// Run sends events until ctx ends. Call it through [hub.Hub.Lead].
func (w *Webhooks) Run(ctx context.Context) error {
	couriers := map[string]courier{}
	defer func() {
		for _, c := range couriers {
			c.stop()
		}
	}()
	return w.bell.Listen(ctx, func(changed bool) (never time.Time, _ error) {
		if !changed {
			return never, nil
		}
		records, err := w.table.List(ctx, func(r record) bool { return !r.Disabled })
		if err != nil {
			return never, err
		}
		wanted := map[string]int{}
		for _, r := range records {
			wanted[r.ID] = r.Revivals
		}
		for id, c := range couriers {
			if revivals, ok := wanted[id]; !ok || revivals != c.revivals {
				c.stop()
				delete(couriers, id)
			}
		}
		for id, revivals := range wanted {
			if _, ok := couriers[id]; !ok {
				ctx, cancel := context.WithCancel(ctx)
				c := courier{revivals, cancel, make(chan struct{})}
				couriers[id] = c
				go func() {
					defer close(c.done)
					w.serve(ctx, id)
				}()
			}
		}
		return never, nil
	})
}

var errDisabled = errors.New("the webhook is disabled")

// serve starts again from the stored cursor after a fault of the store.
func (w *Webhooks) serve(ctx context.Context, id string) {
	client := newClient()
	defer client.CloseIdleConnections()
	for {
		err := w.follow(ctx, client, id)
		if ctx.Err() != nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, errDisabled) {
			return
		}
		w.hub.Log.Error("a webhook stopped, and will start again", "webhook", id, "error", err)
		_ = sleep.For(ctx, 10*time.Second)
	}
}

func (w *Webhooks) follow(ctx context.Context, client *http.Client, id string) error {
	r, err := w.table.Get(ctx, id)
	if err != nil {
		return err
	}
	for changes, err := range backend.Follow(ctx, w.hub.DB, r.Cursor) {
		for _, c := range changes {
			for r.wants(c) && r.Cursor < c.ID && err == nil {
				if r, err = w.attempt(ctx, client, id, c); err == nil && !r.RetryAt.IsZero() {
					_ = sleep.For(ctx, min(time.Until(r.RetryAt), maxRetryAfter))
				}
			}
			if c.ID-r.Cursor >= saveEvery && err == nil {
				r, err = w.update(ctx, id, func(r *record) error { r.pass(c.ID); return nil })
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// attempt reads the webhook, its maker's rights and the session anew, since any may have changed during a wait.
func (w *Webhooks) attempt(ctx context.Context, client *http.Client, id string, c backend.Change) (record, error) {
	r, err := w.table.Get(ctx, id)
	if err != nil {
		return r, err
	}
	if r.Disabled {
		return r, errDisabled
	}
	if r.Cursor >= c.ID || r.skips(c.ID) { // pawl migrate has been here
		return r, nil
	}
	maker, err := w.hub.Access.Actor(ctx, r.Owner.User, r.Owner.Key)
	if err != nil && resource.ProblemOf(err).Status == http.StatusUnauthorized {
		return w.update(ctx, id, func(r *record) error { return r.disable(err, time.Now().UTC()) })
	}
	if err != nil {
		return r, err
	}
	e, err := w.eventOf(ctx, maker, c)
	if errors.Is(err, store.ErrNotFound) {
		return w.update(ctx, id, func(r *record) error { r.pass(c.ID); return nil })
	}
	a := answer{status: http.StatusInternalServerError, err: err} // so that a damaged session is given up in the end
	if err == nil {
		a = w.post(ctx, client, r, r.messageID(c.ID), e)
	}
	if a.err != nil && ctx.Err() != nil {
		return r, context.Cause(ctx)
	}
	if a.err != nil {
		w.hub.Log.Info("webhook not delivered", "webhook", id, "message", r.messageID(c.ID), "attempt", r.Attempts+1, "error", a.err)
	}
	return w.update(context.WithoutCancel(ctx), id, func(r *record) error { return r.settle(c.ID, a, time.Now().UTC()) })
}

// update stores a change, and makes an error record of what that returns.
func (w *Webhooks) update(ctx context.Context, id string, change func(*record) (report error)) (record, error) {
	var report error
	r, err := w.table.Update(ctx, id, func(r *record) error {
		report = change(r)
		return nil
	})
	if err == nil && report != nil {
		w.hub.Report("webhook", store.Session{}, fmt.Errorf("webhook %s: %w", id, report))
	}
	return r, err
}
