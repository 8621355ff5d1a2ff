// Package webhook posts to other programs when a turn waits, pauses or ends.
//
// Each webhook is a cursor in the feed of changes, which moves only when the receiver has answered.
// Turns know nothing of it, so no receiver can hold one up.
package webhook

import (
	"cmp"
	"context"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/vault"
)

const (
	kind        = "webhook"
	maxWebhooks = 50
	maxCounted  = 10_000 // changes that are read to count a backlog
)

// Types returns those of the events that can be sent.
func Types() []string {
	return []string{event.TurnWaiting{}.Type(), event.TurnPaused{}.Type(), event.TurnFinished{}.Type()}
}

type record struct {
	resource.Webhook
	Sealed []byte `json:"sealed"`
	// Cursor is a change up to which all is done.
	Cursor   int64 `json:"cursor"`
	Disabled bool  `json:"disabled,omitempty"`
	// Refusals counts the receiver's refusals of the oldest event, and Refused is the time of the first.
	Refusals int       `json:"refusals,omitempty"`
	Refused  time.Time `json:"refused,omitzero"`
	// Reported is when the last error record was made.
	Reported time.Time `json:"reported,omitzero"`
	// Revivals counts the tests that ended a wait.
	Revivals int `json:"revivals,omitempty"`
	// Skip has changes beyond the cursor that were dealt with in the store that they were moved from.
	Skip []span `json:"skip,omitempty"`
}

func (r *record) wants(c backend.Change) bool {
	return !c.Child && !r.skips(c.ID) && slices.Contains(r.Events, c.Type) && (r.Project == "" || r.Project == c.Owner.Project)
}

// Webhooks are those of a hub. They are safe for concurrent use, and for administrators only.
type Webhooks struct {
	hub    *hub.Hub
	table  backend.Table[record]
	bell   backend.Bell
	adding backend.Lock
}

// Of returns the webhooks of a hub. No event is sent before [Webhooks.Run].
func Of(h *hub.Hub) *Webhooks {
	return &Webhooks{hub: h, table: backend.Table[record]{DB: h.DB, Kind: kind}, bell: backend.Bell{DB: h.DB, Kind: kind}}
}

// Add makes a webhook for what happens from now on. Its secret cannot be learnt again.
func (w *Webhooks) Add(ctx context.Context, c access.Caller, wish resource.NewWebhook) (resource.Webhook, error) {
	wish, err := w.complete(ctx, c, wish)
	if err != nil {
		return resource.Webhook{}, err
	}
	release, err := w.adding.Hold(ctx, w.hub.DB, "webhooks")
	if err != nil {
		return resource.Webhook{}, err
	}
	defer release()
	r := record{Webhook: resource.Webhook{ID: backend.NewID("wh"), NewWebhook: wish, Owner: event.Owner{User: c.User, Key: c.Key}, Created: time.Now().UTC()}}
	if all, err := w.table.List(ctx, nil); err != nil {
		return r.Webhook, err
	} else if len(all) >= maxWebhooks {
		return r.Webhook, resource.Conflictf("a server has at most %d webhooks: delete one", maxWebhooks)
	}
	if err := w.hub.App.PinKey(); err != nil { // any server may come to send it
		return r.Webhook, resource.Conflictf("%v", err)
	}
	seal, err := w.seal()
	if err != nil {
		return r.Webhook, err
	}
	secret := make([]byte, 32)
	_, _ = rand.Read(secret)
	r.Sealed = seal.Seal(nil, nil, secret, []byte(r.ID))
	if r.Cursor, err = w.hub.DB.LastChange(ctx); err == nil {
		err = w.table.Create(ctx, r.ID, r)
	}
	if err != nil {
		return r.Webhook, err
	}
	r.State, r.Secret = "active", "whsec_"+base64.StdEncoding.EncodeToString(secret)
	return r.Webhook, w.bell.Ring(ctx)
}

func (w *Webhooks) complete(ctx context.Context, c access.Caller, wish resource.NewWebhook) (resource.NewWebhook, error) {
	if err := checkURL(wish.URL); err != nil {
		return wish, resource.Invalidf("%v", err)
	}
	for _, name := range wish.Events {
		if !slices.Contains(Types(), name) {
			return wish, resource.Invalidf("a webhook cannot send %.40q: choose from %s", name, strings.Join(Types(), ", "))
		}
	}
	wish.Events = slices.DeleteFunc(Types(), func(name string) bool { return len(wish.Events) > 0 && !slices.Contains(wish.Events, name) })
	if wish.Project == "" {
		return wish, nil
	}
	p, err := w.hub.Access.Project(ctx, c, wish.Project)
	wish.Project = p.ID
	return wish, err
}

func (w *Webhooks) seal() (cipher.AEAD, error) {
	return vault.Cipher(w.hub.App.Paths.Key(), "webhooks")
}

func (w *Webhooks) secret(r record) ([]byte, error) {
	seal, err := w.seal()
	if err != nil {
		return nil, err
	}
	secret, err := seal.Open(nil, nil, r.Sealed, []byte(r.ID))
	if err != nil {
		return nil, cmp.Or(w.hub.App.CheckKey(),
			fmt.Errorf("its secret does not open with the key in %s: restore that key, or make the webhook again", vault.KeyPlace(w.hub.App.Paths.Key())))
	}
	return secret, nil
}

// List returns all, oldest first.
func (w *Webhooks) List(ctx context.Context) (list []resource.Webhook, _ error) {
	records, err := w.table.List(ctx, nil)
	slices.SortFunc(records, func(a, b record) int { return a.Created.Compare(b.Created) })
	for _, r := range records {
		v, err := w.view(ctx, r)
		list = append(list, v)
		if err != nil {
			return nil, err
		}
	}
	return list, err
}

// Get returns one.
func (w *Webhooks) Get(ctx context.Context, id string) (resource.Webhook, error) {
	r, err := w.table.Get(ctx, id)
	if err != nil {
		return r.Webhook, err
	}
	return w.view(ctx, r)
}

func (w *Webhooks) view(ctx context.Context, r record) (resource.Webhook, error) {
	v := r.Webhook
	v.State = "active"
	if r.Disabled {
		v.State = "disabled"
	} else if r.Attempts > 0 {
		v.State = "retrying"
	}
	changes, err := w.hub.DB.Changes(ctx, r.Cursor, maxCounted)
	for _, c := range changes {
		if r.wants(c) {
			v.Backlog++
		}
	}
	return v, err
}

// Delete removes one, with its backlog.
func (w *Webhooks) Delete(ctx context.Context, id string) error {
	if err := w.table.Delete(ctx, id); err != nil {
		return err
	}
	return w.bell.Ring(ctx)
}

// Test sends an event of the type webhook.test, ahead of any backlog. If the
// receiver takes it, a webhook that is disabled or waits to try again goes on.
func (w *Webhooks) Test(ctx context.Context, c access.Caller, id string) (resource.WebhookTrial, error) {
	r, err := w.table.Get(ctx, id)
	if err != nil {
		return resource.WebhookTrial{}, err
	}
	client := newClient()
	defer client.CloseIdleConnections()
	a := w.post(ctx, client, r, backend.NewID("msg"), resource.WebhookEvent{Type: "webhook.test", Timestamp: time.Now().UTC()})
	if a.err != nil {
		return resource.WebhookTrial{Status: a.status, Error: a.err.Error()}, nil
	}
	_, err = w.table.Update(ctx, id, func(r *record) error {
		if r.Disabled { // perhaps because its maker is gone
			r.Owner.User, r.Owner.Key = c.User, c.Key
		}
		if r.Disabled || r.Attempts > 0 {
			r.Disabled, r.RetryAt, r.Revivals = false, time.Time{}, r.Revivals+1
		}
		return nil
	})
	if err == nil {
		err = w.bell.Ring(ctx)
	}
	return resource.WebhookTrial{Delivered: true, Status: a.status}, err
}
