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
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
)

// An Agent is what a turn is run with. Only Model is required.
type Agent struct {
	// Name keeps programs that share a store from resuming each other's turns.
	Name string
	// Description tells a parent's model what to delegate to this agent.
	Description  string
	Instructions string

	Model model.Model
	// Fallback models are tried in order when the one before has failed for good.
	Fallback []model.Model
	// Effort is how hard the model should reason: see [model.Request].
	Effort string

	Tools []tool.Tool
	Hooks []hook.Hook
	// Dir is where tools work. The default is the current directory.
	Dir string

	// Mode and Rules decide which calls run, and Sandbox what they can reach; its
	// Dirs are added to Dir. A session keeps the mode and the sandbox that it began
	// with, whereas rules are always the agent's present ones.
	Mode    policy.Mode
	Rules   policy.Rules
	Sandbox sandbox.Policy

	// Limits bound a turn whose settings have none, and Children how much it may delegate.
	Limits   event.Limits
	Children ChildLimits
	// Reducer writes the summary when the conversation is compacted. The default asks the turn's model.
	Reducer Reducer
	// Strict fails a turn whose model is known to lack tools or vision that it needs, in place of a warning.
	Strict bool

	// Secrets are taken out of prompts, replies, results and errors before they are stored.
	Secrets []string
}

// Agents finds the agent for a turn. An [Agent] is the simplest one; implement
// it to run several agents, or to choose the model for each turn.
type Agents interface {
	// For is called with the settings of [WithSettings] for a new turn, and with
	// those that the log recorded when a turn is resumed. Where the settings give
	// a directory, a mode, a sandbox or an effort, they win over the agent's.
	//
	// Where no model is needed, as to stop a turn's commands, For is called with none
	// in the settings. The agent's tools are then used even if they come with an error.
	For(ctx context.Context, s event.Settings) (Agent, error)
}

// For returns a, unless the turn belongs to an agent of another name.
func (a Agent) For(_ context.Context, s event.Settings) (Agent, error) {
	if s.Agent != a.name() && s.Agent != "" {
		return a, fmt.Errorf("the turn belongs to the agent %q, and this runtime has only %q", s.Agent, a.name())
	}
	return a, nil
}

// A Roster is several agents, which can delegate to each other by name. The first is the default.
type Roster []Agent

// For returns the agent that the settings name.
func (r Roster) For(_ context.Context, s event.Settings) (Agent, error) {
	var names []string
	for _, a := range r {
		names = append(names, a.name())
		if s.Agent == a.name() || s.Agent == "" {
			return a, nil
		}
	}
	return Agent{}, fmt.Errorf("there is no agent named %q; the agents are: %s", s.Agent, strings.Join(names, ", "))
}

// fixed returns the agents, if they are all made and so cannot follow settings.
func fixed(agents Agents) (Roster, bool) {
	if a, ok := agents.(Agent); ok {
		return Roster{a}, true
	}
	r, ok := agents.(Roster)
	return r, ok
}

func (a *Agent) name() string { return cmp.Or(a.Name, "default") }

func (a *Agent) models() []model.Model { return append([]model.Model{a.Model}, a.Fallback...) }

func (a *Agent) check() error {
	if slices.Contains(a.models(), nil) {
		return errors.New("the agent lacks a model")
	}
	for _, rule := range slices.Concat(a.Rules.Allow, a.Rules.Ask, a.Rules.Deny) {
		if err := policy.CheckRule(rule); err != nil {
			return err
		}
	}
	names := map[string]bool{}
	for _, t := range a.Tools {
		switch spec := t.Spec(); {
		case !toolcall.IsName(spec.Name):
			return fmt.Errorf("tool %q: a name is up to 64 letters, digits, _ and -, and starts with a letter or _", spec.Name)
		case names[spec.Name]:
			return fmt.Errorf("two tools are named %q", spec.Name)
		case !json.Valid(spec.Schema):
			return fmt.Errorf("tool %q: its schema is not JSON", spec.Name)
		default:
			names[spec.Name] = true
		}
	}
	return nil
}

func (rt *Runtime) agent(ctx context.Context, settings event.Settings) (Agent, error) {
	agent, err := rt.agents.For(ctx, settings)
	if err == nil {
		err = agent.check()
	}
	if err != nil {
		return agent, invalidError{err}
	}
	return agent, nil
}

// agentOf finds a session's tools and secrets, without the cost or the risk of opening its model.
func (rt *Runtime) agentOf(ctx context.Context, settings event.Settings) Agent {
	agent, _ := rt.agents.For(ctx, withoutModel(settings))
	return agent
}

func withoutModel(s event.Settings) event.Settings {
	s.Model, s.Fallback = "", nil
	return s
}
