package pawl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// ErrDecided means that a request has been resolved already. The first decision stands.
var ErrDecided = errors.New("it is already decided")

// Requests lists the open approvals and questions of all sessions, oldest first.
// A child's is listed once, under its root.
func (rt *Runtime) Requests(ctx context.Context) ([]store.Request, error) {
	requests, err := rt.db.Requests(ctx)
	return slices.DeleteFunc(requests, func(r store.Request) bool { return r.ID != state.RootRequest(r.ID) }), err
}

// Request returns a request, open or not.
func (rt *Runtime) Request(ctx context.Context, id string) (store.Request, error) {
	r, err := rt.db.Request(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("request %q: %w", id, err)
	}
	return r, err
}

// A DecisionOption adds to a decision. All but [By] are for [Runtime.Approve] alone.
type DecisionOption func(*decision)

type decision struct {
	event.RequestResolved
	always bool
	mode   policy.Mode
}

// By names who decided, for the log.
func By(who string) DecisionOption { return func(d *decision) { d.By = who } }

// Always also allows calls like this one for the rest of the session, by the rules that the request offers.
func Always() DecisionOption { return func(d *decision) { d.always = true } }

// WithArgs approves the call with other arguments. The model is told, and deny rules still hold.
func WithArgs(args json.RawMessage) DecisionOption { return func(d *decision) { d.Args = args } }

// ThenMode sets the mode in which an approved plan is carried out. The default is [policy.Edit].
func ThenMode(mode policy.Mode) DecisionOption { return func(d *decision) { d.mode = mode } }

// Approve lets the call behind a request run, once the turn is resumed.
func (rt *Runtime) Approve(ctx context.Context, request string, options ...DecisionOption) error {
	return rt.resolve(ctx, event.RequestResolved{ID: request, Decision: event.Approve}, options)
}

// Deny refuses an approval or declines a question. The model is told the reason, which may be empty.
func (rt *Runtime) Deny(ctx context.Context, request, reason string, options ...DecisionOption) (err error) {
	if reason = strings.TrimSpace(reason); reason != "" {
		if reason, err = cleanText("reason", reason); err != nil {
			return err
		}
	}
	return rt.resolve(ctx, event.RequestResolved{ID: request, Decision: event.Deny, Text: reason}, options)
}

// Answer answers a question.
func (rt *Runtime) Answer(ctx context.Context, request, text string, options ...DecisionOption) error {
	text, err := cleanText("answer", text)
	if err != nil {
		return err
	}
	return rt.resolve(ctx, event.RequestResolved{ID: request, Decision: event.Answer, Text: text}, options)
}

func (rt *Runtime) resolve(ctx context.Context, resolved event.RequestResolved, options []DecisionOption) error {
	resolved.ID = state.RootRequest(resolved.ID)
	d := decision{RequestResolved: resolved}
	for _, option := range options {
		option(&d)
	}
	r, err := rt.Request(ctx, d.ID)
	if err != nil {
		return err
	}
	_, err = rt.Session(r.Session).input(ctx, func(info store.Session) ([]event.Data, error) {
		r, err := rt.Request(ctx, d.ID)
		if err == nil {
			err = d.fits(r)
		}
		if err != nil {
			return nil, err
		}
		// Edited arguments are checked by the tools of the session that asks.
		for asker := r; asker.Child != "" && err == nil; {
			if asker, err = rt.Request(ctx, state.ChildRequest(asker.ID)); err == nil {
				info, err = rt.Session(asker.Session).Info(ctx)
			}
		}
		if err != nil {
			return nil, err
		}
		return d.events(r, rt.agentOf(ctx, info.Settings))
	})
	return err
}

func (d decision) fits(r store.Request) error {
	switch {
	case r.Decision != "":
		return fmt.Errorf("request %s: %w (%s)", r.ID, ErrDecided, r.Decision)
	case r.Kind == event.Question && d.Decision == event.Approve:
		return invalid("request %s is a question: answer it, or deny it", r.ID)
	case r.Kind == event.Approval && d.Decision == event.Answer:
		return invalid("request %s is an approval: approve it, or deny it", r.ID)
	case d.Decision != event.Approve && (d.always || d.Args != nil || d.mode != ""):
		return invalid("only an approval can be remembered, edited or given a mode")
	case d.always && d.Args != nil:
		return invalid("an approval with other arguments cannot be remembered")
	case d.always && len(r.Remember) == 0:
		return invalid("request %s can be approved only once: no narrow rule would cover it", r.ID)
	case d.mode != "" && !r.Plan:
		return invalid("request %s is no plan, so approving it sets no mode", r.ID)
	}
	return nil
}

func (d decision) events(r store.Request, agent Agent) (_ []event.Data, err error) {
	d.Text = redact.String(d.Text, agent.Secrets)
	if d.always {
		d.Remember = r.Remember
	}
	if d.Args != nil {
		if _, d.Args, err = newToolbox(agent.Tools).match(r.Tool, []byte(redact.String(string(d.Args), agent.Secrets))); err != nil {
			return nil, invalidError{err}
		}
	}
	if !r.Plan || d.Decision != event.Approve {
		return []event.Data{d.RequestResolved}, nil
	}
	mode, err := policy.ParseMode(string(cmp.Or(d.mode, policy.Edit)))
	if err != nil || mode == policy.Plan {
		return nil, invalid("a plan is carried out in mode ask, edit or all")
	}
	return []event.Data{d.RequestResolved, event.ModeChanged{Mode: string(mode), By: d.By}}, nil
}
