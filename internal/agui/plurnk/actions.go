package plurnk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/oauth"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const defaultLimit, maxLimit = 100, 1000

// An action has the parameters of every kind.
type action struct {
	Kind string `json:"kind"`
	creation
	constraint
	ID, WorkerID, SinceID, LoopID, TurnID, LoopSeq, TurnSeq, Sequence int64
	Limit                                                             int
	Offset                                                            *int
	Name, Target, Channel, Prompt, Command, Text                      string
	Device                                                            json.RawMessage

	malformed error
}

func parseAction(text json.RawMessage) *action {
	if run.IsNull(text) {
		return nil
	}
	a := new(action)
	a.malformed = json.Unmarshal(text, a)
	return a
}

func (a *action) lacks(parameter string) error {
	return resource.Invalidf("%s needs the parameter %s", a.Kind, parameter)
}

func (a *action) limit() int { return min(cmp.Or(max(a.Limit, 0), defaultLimit), maxLimit) }

type handler func(*call, context.Context, *action) (any, error)

// globalActions bind no project.
func globalActions() map[string]handler {
	return map[string]handler{
		"ping":                func(*call, context.Context, *action) (any, error) { return object{}, nil },
		"discover":            (*call).discover,
		"providers.list":      (*call).listProviders,
		"workspace.list":      (*call).listWorkspaces,
		"workspace.create":    (*call).createWorkspace,
		"workspace.attach":    (*call).attachWorkspace,
		"auth.authorize":      admins((*call).authorize),
		"auth.authorize.poll": admins((*call).poll),
	}
}

func projectActions() map[string]handler {
	return map[string]handler{
		"workspace.workers":     (*call).listWorkers,
		"workspace.prompts":     (*call).listPrompts,
		"workspace.rename":      admins((*call).renameWorkspace),
		"workspace.constrain":   admins((*call).constrain),
		"workspace.unconstrain": admins((*call).constrain),
		"workspace.constraints": users((*call).listConstraints),
		"workspace.members":     users((*call).listMembers),
		"log.read":              (*call).readLog,
		"loop.inject":           (*call).inject,
		"loop.cancel":           (*call).cancel,
		"run.fork":              (*call).fork,
		"entry.read":            (*call).readEntry,
		"op.exec":               users((*call).exec),
		"op.parse":              users((*call).parse),
		"op.look":               users((*call).look),
	}
}

func only(who string, may func(access.Caller) bool, next handler) handler {
	return func(c *call, ctx context.Context, a *action) (any, error) {
		if !may(c.caller) {
			return nil, resource.Forbiddenf("%s is for %s", a.Kind, who)
		}
		return next(c, ctx, a)
	}
}

func admins(next handler) handler {
	return only("administrators", func(c access.Caller) bool { return c.Admin }, next)
}

func users(next handler) handler {
	return only("users, and keys that are not limited to an agent", func(c access.Caller) bool { return !c.Limited() }, next)
}

// errProposed ends the run of an action whose result will come on a later one.
var errProposed = errors.New("it waits for approval")

func (c *call) act(ctx context.Context, a *action) error {
	h := projectActions()[a.Kind]
	if h == nil {
		h = globalActions()[a.Kind]
	}
	switch {
	case h == nil:
		return c.report(ctx, a.Kind, nil, fmt.Errorf("unknown action '%s'", a.Kind))
	case a.malformed != nil:
		return c.report(ctx, a.Kind, nil, a.malformed)
	}
	result, err := h(c, ctx, a)
	return c.report(ctx, a.Kind, result, err)
}

// report returns an error only if the run itself cannot go on.
func (c *call) report(ctx context.Context, kind string, result any, err error) error {
	switch c.w.EndStep(); {
	case errors.Is(err, errProposed):
	case err == nil:
		c.w.Custom("plurnk.action.result", object{"kind": kind, "ok": true, "result": result})
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		c.w.Custom("plurnk.action.result", object{"kind": kind, "ok": false, "error": err.Error()})
	}
	return nil
}

func (c *call) discover(context.Context, *action) (any, error) {
	methods, notifications := map[string]bool{}, map[string]bool{}
	for _, actions := range []map[string]handler{globalActions(), projectActions()} {
		for kind := range actions {
			methods[kind] = true
		}
	}
	for _, name := range []string{"log/entry", "loop/terminated", "loop/proposal", "telemetry/event", "stream/event", "stream/concluded"} {
		notifications[name] = true
	}
	return object{"methods": methods, "notifications": notifications}, nil
}

func (c *call) listProviders(ctx context.Context, _ *action) (any, error) {
	aliases, err := c.aliases(ctx)
	return object{"aliases": aliases}, err
}

func (c *call) readLog(ctx context.Context, a *action) (_ any, err error) {
	s := c.session
	if a.WorkerID != 0 {
		if s, err = c.worker(ctx, a.WorkerID); err != nil {
			return nil, err
		}
	}
	entries, limit := []*row{}, a.limit()
	is := func(asked, value int64) bool { return asked == 0 || asked == value }
	_, err = c.read(ctx, s.ID, func(r *row) {
		if r.ID > a.SinceID && is(a.LoopID, r.LoopID) && is(a.TurnID, r.TurnID) && is(a.LoopSeq, r.LoopSeq) && is(a.TurnSeq, r.TurnSeq) && is(a.Sequence, r.Sequence) {
			entries = append(entries[max(len(entries)+1-limit, 0):], r)
		}
	})
	slices.Reverse(entries)
	return object{"entries": entries}, err
}

func (c *call) inject(ctx context.Context, a *action) (any, error) {
	if a.Prompt == "" {
		return nil, a.lacks("prompt")
	}
	if err := c.hub.Steer(ctx, c.caller, c.session, "", a.Prompt); err == nil {
		l, err := c.read(ctx, c.session.ID, func(*row) {})
		return object{"action": "injected_next_turn", "loopId": l.at.LoopID, "turnSeq": l.at.TurnSeq + 1}, err
	} else if !errors.Is(err, pawl.ErrNoTurn) {
		return nil, err
	}
	// It would have kept to the last turn's bounds if it had come a moment sooner.
	if was, err := c.flagsOf(ctx, c.session.ID); err != nil {
		return nil, err
	} else if c.props.Flags == (flags{}) {
		c.props.Flags = flags{Mode: was.Flags.Mode, NoWeb: was.Flags.NoWeb, NoProposals: was.Flags.NoProposals}
	}
	turn, err := c.enqueue(ctx, resource.Prompt{Prompt: a.Prompt})
	if err != nil {
		return nil, err
	}
	worker, err := c.numbers.of(ctx, c.session.ID)
	return object{"action": "enqueued_new_loop", "loopId": idOf(worker, turn.Seq)}, err
}

func (c *call) cancel(ctx context.Context, _ *action) (any, error) {
	err := c.hub.Cancel(ctx, c.session)
	if errors.Is(err, pawl.ErrNoTurn) {
		return object{"cancelled": false}, nil
	}
	return object{"cancelled": true}, err
}

// account finds an MCP server of the server's own settings, or of the workspace's if the run names one.
func (c *call) account(ctx context.Context, a *action) (*oauth.Account, error) {
	if a.Target == "" {
		return nil, a.lacks("target")
	}
	p, _ := c.hub.Access.Project(ctx, c.caller, c.props.Workspace)
	settings, err := c.hub.Defaults(ctx, c.caller, p.ID)
	if err != nil {
		return nil, err
	}
	servers, err := c.hub.App.MCPServers(settings)
	for _, s := range servers {
		if s.Name == a.Target && s.Account == nil {
			return nil, cmp.Or(s.Err, error(resource.Invalidf("the MCP server %s takes no login", s.Name)))
		} else if s.Name == a.Target {
			return s.Account, nil
		}
	}
	return nil, cmp.Or(err, resource.NotFound("MCP server", a.Target))
}

// A device tells a login from a later one. The code that fetches the token stays on the server.
type device struct {
	UserCode string `json:"userCode"`
}

func (c *call) authorize(ctx context.Context, a *action) (any, error) {
	account, err := c.account(ctx, a)
	if err != nil {
		return nil, err
	}
	p, err := account.StartDevice(ctx)
	seconds := func(t time.Time) float64 { return math.Ceil(time.Until(t).Seconds()) }
	result := object{"verificationUri": p.Page, "userCode": p.Code, "interval": max(seconds(p.Next), 1), "expiresIn": seconds(p.Expires), "device": device{p.Code}}
	if p.FullPage != "" {
		result["verificationUriComplete"] = p.FullPage
	}
	return result, err
}

func (c *call) poll(ctx context.Context, a *action) (any, error) {
	var d device
	account, err := c.account(ctx, a)
	if err != nil {
		return nil, err
	} else if json.Unmarshal(a.Device, &d) != nil || d.UserCode == "" {
		return nil, a.lacks("device, as auth.authorize returned it")
	}
	p, err := oauth.Device{Account: *account}.Poll(ctx)
	status := "expired"
	switch {
	case p.Stage == oauth.SignedIn:
		status = "authorized"
	case p.Stage == oauth.Refused:
		status = "denied"
	case p.Stage == oauth.Waiting && p.Code == d.UserCode:
		status = "pending"
	}
	return object{"status": status}, err
}
