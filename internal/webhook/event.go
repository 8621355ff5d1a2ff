package webhook

import (
	"cmp"
	"context"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// These bound a body. A receiver gets the rest from the API.
const (
	maxText, maxField     = 16 << 10, 2 << 10
	maxRequests, maxItems = 10, 10
)

// eventOf returns [store.ErrNotFound] if the session has been deleted, or is not for the caller to see.
func (w *Webhooks) eventOf(ctx context.Context, c access.Caller, change backend.Change) (resource.WebhookEvent, error) {
	s, err := w.hub.Find(ctx, c, change.Session)
	if err != nil {
		return resource.WebhookEvent{}, err
	}
	events, err := w.hub.App.Store.Read(ctx, change.Session, change.Seq-1, 1)
	if err != nil || len(events) == 0 {
		return resource.WebhookEvent{}, cmp.Or(err, store.ErrNotFound)
	}
	e := events[0]
	t := resource.WebhookTurn{Session: s.ID, Name: s.Name, Title: s.Title, Owner: s.Settings.Owner, Turn: e.Turn, Seq: e.Seq}
	var open []store.Request
	switch d := e.Data.(type) {
	case event.TurnFinished:
		t.Status = d.Status
		t.Text = d.Text
		t.Reason = cmp.Or(d.Error, d.Stopped)
		t.Usage = d.Usage
	case event.TurnPaused:
		t.Status, t.Reason, t.Paused = event.Paused, d.Message, d.Reason
	case event.TurnWaiting:
		t.Status = event.Waiting
		if s.Turn == e.Turn {
			open, _, err = w.hub.DB.Requests(ctx, c.Scope(), s.ID, "", maxRequests+1)
		}
	}
	t.Requests = open
	shorten(&t)
	return resource.WebhookEvent{Type: change.Type, Timestamp: e.Time, Data: t}, err
}

func shorten(t *resource.WebhookTurn) {
	text := func(s *string, most int) {
		if len(*s) > most {
			*s, t.Cut = digest.Clip(*s, most, " […] "), true
		}
	}
	text(&t.Text, maxText)
	text(&t.Reason, maxField)
	if len(t.Requests) > maxRequests {
		t.Requests, t.Cut = t.Requests[:maxRequests], true
	}
	for i := range t.Requests {
		r := &t.Requests[i]
		if len(r.Args) > maxField {
			r.Args, t.Cut = nil, true
		}
		for _, s := range []*string{&r.Subject, &r.Preview, &r.Why, &r.Question} {
			text(s, maxField)
		}
		for _, list := range []*[]string{&r.Paths, &r.Remember, &r.Options} {
			if len(*list) > maxItems {
				*list, t.Cut = (*list)[:maxItems], true
			}
			for j := range *list {
				text(&(*list)[j], maxField/4)
			}
		}
	}
}
