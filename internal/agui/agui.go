// Package agui serves the AG-UI protocol. A thread is a session, and a run is a view of a turn up to
// its next stop: the turn belongs to the server, and goes on whether or not anyone watches.
package agui

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"net/http"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/agui/plurnk"
	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// A Handler needs requests that carry their caller: see [access.From].
type Handler struct {
	hub    *hub.Hub
	plurnk *plurnk.Dialect
	// planning has the runs of a thread make up their minds one at a time, so that a retry finds its original.
	planning [256]backend.Lock
}

// New returns the handler of a hub.
func New(h *hub.Hub) *Handler { return &Handler{hub: h, plurnk: plurnk.New(h)} }

// ServeHTTP answers a run.
func (h *Handler) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	in, err := run.Read(r.Body)
	if plurnk.Speaks(in) {
		h.plurnk.Serve(rw, r, in, err)
		return
	}
	c := &call{hub: h.hub, caller: access.From(r.Context())}
	ctx, stop := h.hub.While(r.Context(), c.caller)
	defer stop()
	if err == nil {
		c.request, err = parse(in)
	}
	if err == nil {
		c.session, err = c.find(ctx)
	}
	if err != nil {
		p := resource.ProblemOf(err)
		rw.Header().Set("Content-Type", p.ContentType(""))
		rw.WriteHeader(p.Status)
		_ = json.NewEncoder(rw).Encode(p)
		return
	}
	c.w = run.Start(rw, in)
	c.w.Serve(func() (*run.Outcome, error) { return c.serve(ctx, h) })
}

func (h *Handler) hold(ctx context.Context, session string) (release func(), _ error) {
	sum := fnv.New32a()
	_, _ = io.WriteString(sum, session)
	i := sum.Sum32() % uint32(len(h.planning))
	return h.planning[i].Hold(ctx, h.hub.DB, fmt.Sprint("threads-", i))
}

// A call is one run being served.
type call struct {
	request
	hub     *hub.Hub
	caller  access.Caller
	session store.Session
	w       *run.Writer
}

// find takes the thread for a session's id if the caller can see one that has it, and otherwise for a name.
func (c *call) find(ctx context.Context) (store.Session, error) {
	if s, err := c.hub.Find(ctx, c.caller, c.ThreadID); err == nil && s.ID == c.ThreadID {
		return s, nil
	}
	s, _, err := c.hub.Named(ctx, c.caller, run.Source, resource.NewSession{Name: c.ThreadID, Project: c.props.Project, Choices: c.props.Choices})
	return s, err
}

func (c *call) serve(ctx context.Context, h *Handler) (*run.Outcome, error) {
	p, err := func() (plan, error) {
		release, err := h.hold(ctx, c.session.ID)
		if err != nil {
			return plan{}, err
		}
		defer release()
		// Hanging up must not leave a run's answers half recorded.
		return c.act(context.WithoutCancel(ctx))
	}()
	if err != nil {
		return nil, err
	}
	v := newView(c.w, c.Input, c.session.ID, p.after)
	stop, err := run.Follow(ctx, c.hub, c.session.ID, p.turn, v.see)
	outcome := &run.Outcome{Type: "success"}
	if err == nil && stop.Status == event.Waiting {
		outcome = v.waitFor(stop.Open)
	}
	if v.end(); p.turn == "" {
		return outcome, err
	}
	// An older client would take an outcome that it does not know for success.
	if err == nil && stop.Status == event.Cancelled && c.Version != "" {
		return &run.Outcome{Type: cancelled}, nil
	}
	return outcome, cmp.Or(err, stop.Err())
}
