// Package plurnk serves the dialect of AG-UI that plurnk's clients speak. Its words stay in here:
// a workspace is a project, a worker a session, a loop a turn, a turn a step, and a proposal a request.
package plurnk

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

const prop = "plurnk"

// A Dialect is safe for concurrent use.
type Dialect struct {
	hub     *hub.Hub
	numbers numbers
	listed  backend.Table[[]constraint] // by project: the constraints that only add to its members
	flagged backend.Table[flagged]      // by session

	// choosing keeps two actions from taking the same client session.
	choosing backend.Lock
	// flagging keeps a session's prompt from coming between the one before and its flags. Sessions share them by a hash.
	flagging [64]backend.Lock
}

// New returns the dialect of a hub.
func New(h *hub.Hub) *Dialect {
	return &Dialect{
		hub: h, numbers: newNumbers(h.DB),
		listed: backend.Table[[]constraint]{DB: h.DB, Kind: "plurnk.constraints"}, flagged: backend.Table[flagged]{DB: h.DB, Kind: "plurnk.flags"},
	}
}

// Speaks reports whether a run is in the dialect.
func Speaks(in run.Input) bool { return in.Prop(prop) != nil }

type props struct {
	Workspace string `json:"workspace"`
	creation
	MaxTurns int64           `json:"maxTurns"`
	Alias    string          `json:"alias"`
	Model    string          `json:"model"`
	Flags    flags           `json:"flags"`
	Action   json.RawMessage `json:"action"`
}

// A call is one run being served.
type call struct {
	*Dialect
	run.Input
	props  props
	caller access.Caller
	w      *run.Writer

	project resource.Project
	number  int64 // the project's
	created bool  // by this run
	session store.Session
}

// Serve answers a run, which [run.Read] returned with err.
func (d *Dialect) Serve(rw http.ResponseWriter, r *http.Request, in run.Input, err error) {
	c := &call{Dialect: d, Input: in, caller: access.From(r.Context())}
	if err == nil {
		err = json.Unmarshal(in.Prop(prop), &c.props)
	}
	if err != nil {
		refuse(rw, http.StatusInternalServerError, err.Error())
		return
	}
	ctx, stop := d.hub.While(r.Context(), c.caller)
	defer stop()
	a := parseAction(c.props.Action)
	global := a != nil && projectActions()[a.Kind] == nil
	if !global && c.props.Workspace == "" {
		refuse(rw, http.StatusInternalServerError, "the run needs forwardedProps.plurnk.workspace")
		return
	} else if !global {
		if err = c.enter(ctx, c.props.Workspace, c.props.creation); err == nil {
			c.session, err = c.thread(ctx, in.ThreadID)
		}
		if err != nil {
			refuse(rw, resource.ProblemOf(err).Status, err.Error())
			return
		}
	}
	c.w = run.Start(rw, in)
	c.w.Serve(func() (*run.Outcome, error) {
		if !global {
			c.sendState(ctx)
		}
		if a != nil {
			return nil, c.act(ctx, a)
		} else if answer, ok := answerIn(in.Messages); ok {
			return nil, c.resume(ctx, answer)
		}
		return nil, c.prompt(ctx)
	})
}

func refuse(rw http.ResponseWriter, status int, why string) {
	rw.Header().Set("Content-Type", "application/json")
	rw.WriteHeader(status)
	_ = json.NewEncoder(rw).Encode(object{"error": why})
}

// An object is one that is only written, and only in one place.
type object = map[string]any

func (c *call) sendState(ctx context.Context) {
	aliases, _ := c.aliases(ctx) // a mistake in the settings is for a prompt to report
	state, ok := run.StateWith(c.State, prop, object{
		"providers": aliases, "workspace": object{"id": c.number, "name": c.project.Name, "projectRoot": c.rootOf(c.project)},
	})
	if !ok {
		c.State = nil
		c.sendState(ctx)
		return
	}
	state["budget"] = object{"contextTokens": 0, "promptBudget": nil, "promptTokens": 0, "completionTokens": 0}
	c.w.State(state)
	if c.created {
		c.noteSettings(c.props.creation)
	}
}

func (c *call) tell(kind, message string) {
	c.w.Custom("plurnk.telemetry", object{"source": "pawl", "kind": kind, "message": message})
}

// orNull is for a field that is null where it has no value.
func orNull[T comparable](v T) *T {
	if v == *new(T) {
		return nil
	}
	return &v
}
