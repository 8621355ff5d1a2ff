package chat

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

// Connected implements [connector.Inbox].
func (b *bridge) Connected(ctx context.Context) error {
	_, err := b.update(ctx, func(r *record) error { r.Connected, r.Failing = true, false; return nil })
	return err
}

// Keep implements [connector.Inbox].
func (b *bridge) Keep(ctx context.Context, mark string) error {
	_, err := b.update(ctx, func(r *record) error { r.Mark = mark; return nil })
	return err
}

// Receive implements [connector.Inbox]. A message that cannot be taken is answered with the reason. Only
// a fault of the server's own is returned, for a time, which has the platform deliver the message again.
func (b *bridge) Receive(ctx context.Context, m connector.Message) error {
	m.Text, m.Name = strings.TrimSpace(m.Text), plain.Line(m.Name, 64)
	key := keyOf(b.id, m.Sender, m.ID)
	r, err := b.table.Get(ctx, b.id)
	switch t := r.receipt(key); {
	case err != nil, t != nil && t.Done:
		return err
	case r.isCode(m.Text):
		return b.admit(ctx, r, m)
	case r.sender(m.Sender) == nil:
		b.hub.Log.Info("chat message ignored, since its sender is not paired", "bot", b.id, "sender", m.Sender)
		return nil
	}
	defer sleep.Wake(b.changed)
	reply, err := b.take(ctx, r, m, key)
	if err != nil {
		if resource.ProblemOf(err).Status >= http.StatusInternalServerError && b.isPatient(ctx, key) {
			return err
		}
		reply = "That was not taken: " + literal(shown(b.config, err))
	}
	_, err = b.update(ctx, func(r *record) error {
		if r.receipt(key) == nil {
			r.addReceipt(receipt{Key: key})
		}
		if r.receipt(key).Done = true; r.sender(m.Sender) != nil {
			r.sender(m.Sender).hear(m)
			r.sender(m.Sender).tell(reply)
		}
		return nil
	})
	return err
}

// isPatient reports whether a message that fails is worth another try. It holds up all that come after it.
func (b *bridge) isPatient(ctx context.Context, key string) (patient bool) {
	_, err := b.update(ctx, func(r *record) error {
		t := r.receipt(key)
		if t != nil && t.Failed.IsZero() {
			t.Failed = time.Now().UTC()
		}
		patient = t == nil || time.Since(t.Failed) < time.Minute
		return nil
	})
	return patient || err != nil
}

func (b *bridge) admit(ctx context.Context, r record, m connector.Message) error {
	s, err := b.hub.App.Session(r.Session).Info(ctx)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	defer sleep.Wake(b.changed)
	_, err = b.update(ctx, func(r *record) error {
		if r.isCode(m.Text) {
			r.pair(m, s.Seq)
		}
		return nil
	})
	return err
}

// A visit is a paired sender's message, with what it may act on.
type visit struct {
	*bridge
	connector.Message
	caller  access.Caller
	session store.Session
	open    []store.Request
}

// take acts on a message, and returns what the bridge has to say to it, if anything. It can be repeated.
func (b *bridge) take(ctx context.Context, r record, m connector.Message, key string) (reply string, err error) {
	v := visit{bridge: b, Message: m}
	if v.caller, v.session, err = b.session(ctx, r); err != nil {
		return "", err
	} else if v.open, _, err = b.hub.DB.Requests(ctx, v.caller.Scope(), v.session.ID, "", maxOpen); err != nil {
		return "", err
	}
	c := parseCommand(m)
	if len(v.open) > 0 {
		b.asking.Lock()
		defer b.asking.Unlock()
	}
	r, err = b.update(ctx, func(r *record) error {
		s := r.sender(m.Sender)
		if s == nil {
			return resource.NotFound("sender", m.Sender)
		} else if s.hear(m); r.receipt(key) == nil { // before the turn begins, so that its reply finds the window open
			r.addReceipt(receipt{Key: key, About: v.subject(c, s.Cursor.askedBefore(m))})
		}
		return nil
	})
	switch {
	case err != nil:
		return "", err
	case c.verb != "":
		return v.obey(ctx, c, r.receipt(key).About)
	case r.receipt(key).About != "":
		return v.obey(ctx, command{verb: "answer", rest: m.Text}, r.receipt(key).About)
	}
	return v.prompt(ctx, key)
}

func (v visit) prompt(ctx context.Context, key string) (reply string, _ error) {
	p := resource.Prompt{Prompt: v.Text, Context: fmt.Sprintf(promptContext, v.platform.Title, maxFilesOut)}
	if v.Name != "" {
		p.Context += fmt.Sprintf(" The sender goes by %q.", v.Name)
	}
	if err := v.attach(ctx, &p); err != nil {
		return "", err
	} else if p.Prompt == "" {
		return "", resource.Invalidf("only text, images and files can be read")
	}
	turn, err := v.hub.Prompt(ctx, v.caller, v.session, hub.Prompt{Prompt: p, Key: key})
	if stuck := v.session.Status == event.Waiting || v.session.Status == event.Paused; err == nil && stuck && turn.Status == event.Queued {
		reply = "That is queued, behind a turn that needs you. Say `status` to see why, or `stop` to end it."
	}
	return reply, err
}
