package hub

import (
	"cmp"
	"context"
	"errors"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// bySandbox is what a verdict names when it asks because a call would leave the sandbox.
const bySandbox = "sandbox"

// Request returns a request, open or not, with the root session in which it is decided.
func (h *Hub) Request(ctx context.Context, c access.Caller, id string) (r store.Request, s store.Session, err error) {
	if r, err = h.App.Request(ctx, state.RootRequest(id)); err == nil {
		s, err = h.Find(ctx, c, r.Session)
	}
	if errors.Is(err, store.ErrNotFound) {
		return store.Request{}, s, resource.NotFound("request", id)
	}
	return r, s, err
}

// Decide closes a request, and so lets its turn go on.
func (h *Hub) Decide(ctx context.Context, c access.Caller, id string, d resource.Decision) error {
	r, s, err := h.Request(ctx, c, id)
	if err != nil {
		return err
	}
	if string(d.Args) == "null" {
		d.Args = nil
	}
	options := []pawl.DecisionOption{pawl.By(c.User), pawl.ThenMode(policy.Mode(d.Mode)), pawl.WithArgs(d.Args)}
	if d.Always != "" {
		options = append(options, pawl.Always())
	}
	switch {
	case (d.Decision == "") == (d.Answer == ""):
		return resource.Invalidf("give either a decision, approve or deny, or an answer")
	case d.Decision != "" && d.Decision != event.Approve && d.Decision != event.Deny:
		return resource.Invalidf("a decision is approve or deny")
	case d.Reason != "" && d.Decision != event.Deny:
		return resource.Invalidf("a reason goes with a denial")
	}
	// A bare no is anyone's to give.
	if err := h.MayDirect(c, s); err != nil && (d.Decision != event.Deny || d.Reason != "") {
		return err
	}
	if d.Decision == event.Deny {
		return h.App.Deny(ctx, r.ID, d.Reason, options...)
	}
	if d.Answer != "" {
		return h.App.Answer(ctx, r.ID, d.Answer, options...)
	}
	if _, settled, err := send[struct{}](ctx, h, c, errand{Call: "Decide", Session: s, Name: id, Decision: d}); settled {
		return err
	}
	if err := h.mayApprove(ctx, c, s, r, d); err != nil {
		return err
	}
	if d.Always == "project" {
		return h.App.AllowInProject(ctx, r.ID, options...)
	}
	return h.App.Approve(ctx, r.ID, options...)
}

func (h *Hub) mayApprove(ctx context.Context, c access.Caller, s store.Session, r store.Request, d resource.Decision) error {
	switch {
	case c.MayLoosen() || r.Decision != "":
		return nil
	case c.Limited() && (r.Plan || d.Always != "" || d.Args != nil):
		return resource.Forbiddenf("a key that is limited to an agent can approve a call once and as it is, and no plan, since that sets the mode")
	case d.Always == "project" && !c.Admin:
		return resource.Forbiddenf("only an administrator can add a rule to a project")
	}
	if s.Settings.Sandbox == "off" && s.Settings.Network == "on" {
		return nil // and so is the server's, or the caller could not direct the session
	}
	// What the server's own sandbox would have asked about even in the mode all goes past it.
	ceiling, err := h.ceiling(s.Settings)
	if err != nil {
		return resource.Invalidf("%v", err)
	}
	settings, args := s.Settings, r.Args
	settings.Mode = string(policy.All)
	settings.Unattended = false
	settings.Sandbox = ceiling.Sandbox
	settings.Network = ceiling.Network
	if d.Args != nil {
		args = d.Args
	}
	v, err := h.App.NewSession().Explain(ctx, settings, r.Tool, args)
	switch {
	case err != nil && d.Args != nil:
		return resource.Invalidf("the arguments cannot be judged: %v", err)
	case v.Decision == policy.Allowed, v.By != bySandbox && r.By != bySandbox:
		return nil
	}
	return resource.Forbiddenf("the call goes past the server's sandbox, so it needs a signed-in administrator, "+
		"or `pawl approve %s` on the server's machine. %s", r.ID, cmp.Or(v.Reason, r.Why))
}
