// Package chat binds sessions to bot accounts in chat apps.
//
// A paired person's message becomes a prompt whose key is made of the message's id, and the platform is told only
// after that, so a message that is delivered again adds nothing. The other way, each such person is a cursor
// on the session's log, which moves only when the platform has taken a message. Turns know nothing of either.
//
// To read it, take record.go, receive.go and deliver.go. Each platform is a package below, behind package connector.
package chat

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

const (
	kind       = "chat-bot"
	source     = "chat"
	maxBots    = 50
	maxCounted = 1000 // events that are read to count what waits

	checkWithin = 20 * time.Second
)

// Bots are those of a hub. They are safe for concurrent use, and for administrators only.
type Bots struct {
	hub    *hub.Hub
	table  backend.Table[record]
	bell   backend.Bell
	adding backend.Lock
}

// Of returns the bots of a hub. None hears or says anything before [Bots.Run].
func Of(h *hub.Hub) *Bots {
	return &Bots{hub: h, table: backend.Table[record]{DB: h.DB, Kind: kind}, bell: backend.Bell{DB: h.DB, Kind: kind}}
}

// Add binds an account whose credentials work. The bot acts for the caller, and hears nobody yet.
func (b *Bots) Add(ctx context.Context, c access.Caller, wish resource.NewChatBot) (resource.ChatBot, error) {
	c.SignedIn = false // as it will be when it acts
	r := record{
		ID: backend.NewID("bot"), Platform: strings.ToLower(wish.Platform), BaseURL: strings.TrimRight(wish.BaseURL, "/"),
		Steps: wish.Replies == steps, Owner: event.Owner{User: c.User, Key: c.Key}, Created: time.Now().UTC(),
	}
	if wish.Session != "" && (wish.Project != "" || !reflect.ValueOf(wish.Choices).IsZero()) {
		return resource.ChatBot{}, resource.Invalidf("a session that exists has its own project, agent, model and bounds: leave those out, or the session")
	} else if err := b.entrust(ctx, &r, wish.Credentials, wish.SignIn); err != nil {
		return resource.ChatBot{}, err
	}
	release, err := b.adding.Hold(ctx, b.hub.DB, "chat-bots")
	if err != nil {
		return resource.ChatBot{}, err
	}
	defer release()
	if err := b.checkRoom(ctx, r); err != nil {
		return resource.ChatBot{}, err
	}
	var s store.Session
	if wish.Session != "" {
		s, err = b.bindable(ctx, c, wish.Session)
	} else {
		s, err = b.hub.Create(ctx, c, source, resource.NewSession{Title: r.Name + " on " + r.platform().Title, Project: wish.Project, Choices: wish.Choices})
	}
	if r.Session = s.ID; err == nil {
		err = b.table.Create(ctx, r.ID, r)
	}
	return b.changed(ctx, r, err)
}

// checkRoom keeps an account to one bot, since two would each get some of its messages.
func (b *Bots) checkRoom(ctx context.Context, r record) error {
	all, err := b.table.List(ctx, nil)
	for _, other := range all {
		if other.Platform == r.Platform && other.Account == r.Account {
			return resource.Conflictf("%s is bound already, as %s: change that, or delete it", r.Name, other.ID)
		}
	}
	if len(all) >= maxBots {
		return resource.Conflictf("a server has at most %d chat bots: delete one", maxBots)
	}
	return err
}

func (b *Bots) bindable(ctx context.Context, c access.Caller, ref string) (store.Session, error) {
	s, err := b.hub.Find(ctx, c, ref)
	switch {
	case err != nil:
		return s, err
	case s.Settings.Parent.Session != "":
		return s, resource.Invalidf("session %s is a child, and takes prompts only from its parent", s.ID)
	case !app.Owns(s.Settings):
		return s, resource.Invalidf("session %s belongs to another program, so a server does not run its turns", s.ID)
	}
	return s, b.hub.MayDirect(c, s)
}

// Change alters a bot, which then connects anew and acts for the caller.
func (b *Bots) Change(ctx context.Context, c access.Caller, id string, change resource.ChatBotChange) (resource.ChatBot, error) {
	c.SignedIn = false
	fresh, err := b.table.Get(ctx, id)
	rekeyed := change.Credentials != resource.ChatCredentials{} || change.SignIn != ""
	if err == nil && rekeyed {
		err = b.entrust(ctx, &fresh, change.Credentials, change.SignIn)
	}
	var s store.Session
	if err == nil && change.Session != "" {
		s, err = b.bindable(ctx, c, change.Session)
	}
	if err != nil {
		return resource.ChatBot{}, err
	}
	r, err := b.table.Update(ctx, id, func(r *record) error {
		if fresh.Account != r.Account {
			return resource.Conflictf("the credentials are those of another account, %s: add a bot for it", fresh.Name)
		} else if rekeyed {
			r.Sealed, r.Name, r.BaseURL = fresh.Sealed, fresh.Name, fresh.BaseURL
		}
		if s.ID != "" && s.ID != r.Session {
			r.Session = s.ID
			for i := range r.Senders {
				r.Senders[i].Cursor = cursor{Seq: s.Seq}
			}
		}
		if change.Replies != "" {
			r.Steps = change.Replies == steps
		}
		r.Paused, r.Owner = *cmp.Or(change.Paused, &r.Paused), event.Owner{User: c.User, Key: c.Key}
		r.revise()
		return nil
	})
	return b.changed(ctx, r, err)
}

func (b *Bots) changed(ctx context.Context, r record, err error) (resource.ChatBot, error) {
	if err == nil {
		err = b.bell.Ring(ctx)
	}
	if err != nil {
		return resource.ChatBot{}, err
	}
	return b.view(ctx, r)
}

// Delete removes a bot, with its credentials and what it has yet to send. Its session stays.
func (b *Bots) Delete(ctx context.Context, id string) error {
	if err := b.table.Delete(ctx, id); err != nil {
		return err
	}
	return b.bell.Ring(ctx)
}

// List returns all, oldest first.
func (b *Bots) List(ctx context.Context) (list []resource.ChatBot, _ error) {
	records, err := b.table.List(ctx, nil)
	slices.SortFunc(records, func(a, b record) int { return a.Created.Compare(b.Created) })
	for _, r := range records {
		v, err := b.view(ctx, r)
		if list = append(list, v); err != nil {
			return nil, err
		}
	}
	return list, err
}

// Get returns one.
func (b *Bots) Get(ctx context.Context, id string) (resource.ChatBot, error) {
	r, err := b.table.Get(ctx, id)
	if err != nil {
		return resource.ChatBot{}, err
	}
	return b.view(ctx, r)
}

func (b *Bots) view(ctx context.Context, r record) (resource.ChatBot, error) {
	v := resource.ChatBot{
		ID: r.ID, Platform: r.Platform, Account: r.Account, Name: r.Name, BaseURL: r.BaseURL, Replies: "final", Session: r.Session,
		Owner: r.Owner, Created: r.Created, State: b.stateOf(ctx, r), LastError: r.LastError, Failed: r.Failed, Senders: []resource.ChatSender{},
	}
	if r.Steps {
		v.Replies = steps
	}
	for _, s := range r.Senders {
		events, err := b.hub.App.Store.Read(ctx, r.Session, s.Cursor.Seq, maxCounted)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return v, err
		}
		waiting := len(s.Notes)
		for _, e := range events {
			if r.news(s.Cursor, e) != "" {
				waiting++
			}
			s.Cursor.pass(r.ID, s.ID, e)
		}
		v.Senders = append(v.Senders, resource.ChatSender{
			ID: s.ID, Name: s.Name, Paired: s.Paired, Heard: s.Heard, Delivered: s.Delivered, Waiting: waiting, Held: s.Window.isShut(r.platform(), ""),
		})
	}
	return v, nil
}

func (b *Bots) stateOf(ctx context.Context, r record) string {
	switch {
	case r.Paused:
		return "paused"
	case !b.hub.IsLed(ctx, Job):
		return "unserved"
	case r.Failing || slices.ContainsFunc(r.Senders, func(s sender) bool { return s.Failing }):
		return "failing"
	case r.Connected:
		return "connected"
	}
	return "connecting"
}

// Check asks the platform whether the credentials work. If so, a bot that waits to try again does that now.
func (b *Bots) Check(ctx context.Context, id string) (resource.ChatTrial, error) {
	r, err := b.table.Get(ctx, id)
	if err != nil {
		return resource.ChatTrial{}, err
	}
	config, err := b.config(r)
	var account connector.Account
	if err == nil {
		account, err = check(ctx, r.platform(), config)
	}
	if err != nil {
		return resource.ChatTrial{Detail: err.Error()}, nil //nolint:nilerr // It is the test's outcome.
	}
	if b.stateOf(ctx, r) == "failing" {
		err = b.update(ctx, id, func(r *record) error { r.revise(); return nil })
	}
	return resource.ChatTrial{OK: true, Detail: "The credentials are those of " + account.Name + "."}, err
}

// update is for a change that the process which holds the account must hear of.
func (b *Bots) update(ctx context.Context, id string, change func(*record) error) error {
	if _, err := b.table.Update(ctx, id, change); err != nil {
		return err
	}
	return b.bell.Ring(ctx)
}
