package access

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/workbench"
)

const (
	// TicketPrefix begins the token of a workbench's pages.
	TicketPrefix = "pawlw_"
	ticketLasts  = 15 * time.Minute
	// ticketSleeps is for how long after that it can be renewed, so that a laptop wakes to the page that it left.
	ticketSleeps = 24 * time.Hour

	// benchKey and a workbench's id make the key that its pages act through. It is the same for
	// all viewers, who share the workbench's sessions as they do its state, and has no record.
	benchKey = "workbench:"
)

// A Ticket lets the pages of a workbench act for the one who is viewing it.
type Ticket struct {
	// Pass is the token's digest. It opens the workbench's files and nothing else, and so can be in their URLs.
	Pass      string    `json:"pass"`
	Workbench string    `json:"workbench"`
	Session   string    `json:"session,omitempty"`
	Expires   time.Time `json:"expires"`
	// These say how the viewer had come in, which must go on being good.
	User  string `json:"user"`
	Key   string `json:"key,omitempty"`
	Login string `json:"login,omitempty"`
}

// Workbench returns the id of the one whose pages the caller is, or "".
func (c Caller) Workbench() string {
	if id, ok := strings.CutPrefix(c.Key, benchKey); ok {
		return id
	}
	return ""
}

// KeyOfWorkbench returns the key that owns the sessions that a workbench's pages begin.
func KeyOfWorkbench(id string) string { return benchKey + id }

// key returns a stored key, or the limits of a workbench's.
func (r *Register) key(ctx context.Context, id string) (key, error) {
	if bench, ok := strings.CutPrefix(id, benchKey); ok {
		if ref, ok := workbench.ParseID(bench); ok {
			return key{Key: resource.Key{ID: id, NewKey: resource.NewKey{Project: ref.Project(), Agent: ref.Agent}}}, nil
		}
	}
	return r.keys.Get(ctx, id)
}

// Issue returns a ticket and its token: the one to renew, if the caller was given that for the same purpose, or else a new one.
func (r *Register) Issue(ctx context.Context, c Caller, bench, session, renew string) (t Ticket, token string, err error) {
	t = Ticket{Pass: digest(renew), Workbench: bench, Session: session, User: c.User, Key: c.Key, Login: c.login}
	token = renew
	old, err := r.tickets.Get(ctx, t.Pass)
	old.Expires = t.Expires
	if err != nil || old != t {
		token = TicketPrefix + Secret()
	}
	t.Pass, t.Expires = digest(token), now().Add(ticketLasts)
	_, err = r.tickets.Upsert(ctx, t.Pass, func(stored *Ticket) error {
		*stored = t
		return nil
	})
	return t, token, err
}

// Pass returns the caller of the ticket that has one.
func (r *Register) Pass(ctx context.Context, pass string) (Caller, error) {
	t, err := r.tickets.Get(ctx, pass)
	if err != nil || t.Expires.Before(time.Now()) {
		return Caller{}, orStranger(err, "the workbench's token is wrong or has expired: open the workbench again")
	}
	if _, err := r.again(ctx, Caller{Caller: resource.Caller{User: t.User, Key: t.Key}, login: t.Login}); err != nil {
		return Caller{}, err
	}
	c, err := r.Actor(ctx, t.User, benchKey+t.Workbench)
	c.Shown, c.pass = t.Session, pass
	return c, err
}

func (r *Register) sweepTickets(ctx context.Context) error {
	old, err := r.tickets.List(ctx, func(t Ticket) bool { return time.Since(t.Expires) > ticketSleeps })
	for _, t := range old {
		err = errors.Join(err, r.tickets.Delete(ctx, t.Pass))
	}
	return err
}
