// Package agent is the tools with which a model delegates: agent starts a child
// session, and child sends it a message, waits for it or stops it.
//
// They are written on [pawl.Delegate] and [pawl.Await], as a program's own may be.
package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/tool"
)

// Options configure the tools. With the zero value, a child is the same agent as its parent.
type Options struct {
	// Agents are those that the model may name. Only Name and Description are read.
	Agents []pawl.Agent
	// Become, if set, turns a child's settings into those of a named agent.
	// By default the name alone is set, which is what a [pawl.Roster] needs.
	Become func(name string, s *event.Settings) error
	// Worktree, if set, moves a child's settings to a checkout of its own, and says where that is.
	// A crash just after it may leave the checkout unused.
	Worktree func(ctx context.Context, s *event.Settings) (where string, err error)
}

// Tools returns agent and child.
func Tools(o Options) []tool.Tool {
	description := "Give a task to a child agent that has your tools and none of your conversation, and get its final answer. " +
		"Use it for large searches and for independent parts; calls in one reply run side by side."
	var named []string
	for _, a := range o.Agents {
		named = append(named, "\n- "+a.Name+": "+plain.Line(a.Description, 300))
	}
	if len(named) > 0 {
		description += " Named agents:" + strings.Join(named, "")
	}
	return []tool.Tool{
		tool.New("agent", description, o.delegate, tool.ReadOnly),
		tool.New("child", "Send a message to a child, which begins its next task if it has finished. With none, wait for its answer.",
			direct, tool.ReadOnly),
	}
}

type task struct {
	Prompt     string `json:"prompt" jsonschema:"The whole task, and what to report."`
	Agent      string `json:"agent,omitempty"`
	Background bool   `json:"background,omitempty" jsonschema:"Go on at once. You are told when it ends."`
	Worktree   bool   `json:"worktree,omitempty" jsonschema:"Work on a Git branch of its own, from HEAD."`
}

func (t task) Intent(context.Context) tool.Intent {
	return tool.Intent{Subject: strings.TrimPrefix(t.Agent+": "+t.Prompt, ": ")}
}

func (o Options) delegate(ctx context.Context, t task) (tool.Result, error) {
	var where string
	session, err := pawl.Delegate(ctx, pawl.Task{Prompt: t.Prompt, Adjust: func(s *event.Settings) (err error) {
		if err = o.become(t.Agent, s); err != nil || !t.Worktree {
			return err
		}
		if o.Worktree == nil {
			return errors.New("children cannot have worktrees here")
		}
		where, err = o.Worktree(ctx, s)
		return err
	}})
	if err == nil && t.Worktree {
		where, err = tool.Once(ctx, "worktree", func() (string, error) { return " It works in " + where + ".", nil })
	}
	if err != nil {
		return tool.Result{}, err
	}
	if t.Background {
		return tool.Result{Text: "Child " + session + " has started." + where + " You will be told when it ends."}, nil
	}
	return await(ctx, session, where)
}

func (o Options) become(name string, s *event.Settings) error {
	var names []string
	for _, a := range o.Agents {
		names = append(names, a.Name)
	}
	switch {
	case name == "":
	case !slices.Contains(names, name):
		return fmt.Errorf("there is no agent named %q: leave the name out, or use one of %q", name, names)
	case o.Become != nil:
		return o.Become(name, s)
	default:
		s.Agent = name
	}
	return nil
}

func await(ctx context.Context, session, where string) (tool.Result, error) {
	o, err := pawl.Await(ctx, session)
	text := fmt.Sprintf("%s\n\n[Child %s: %s.%s]", o.Text, session, strings.TrimSuffix(string(o.Status)+": "+o.Reason, ": "), where)
	return tool.Result{Text: strings.TrimSpace(text), Failed: o.Status != event.Completed}, err
}

type order struct {
	ID      string `json:"id"`
	Message string `json:"message,omitempty"`
	Stop    bool   `json:"stop,omitempty"`
}

func (o order) Intent(context.Context) tool.Intent {
	return tool.Intent{Subject: o.ID + " " + o.Message}
}

func direct(ctx context.Context, o order) (tool.Result, error) {
	switch {
	case o.Stop:
		if err := pawl.CancelChild(ctx, o.ID); err != nil && !errors.Is(err, pawl.ErrNoTurn) {
			return tool.Result{}, err
		}
		result, err := await(ctx, o.ID, "")
		result.Failed = false
		return result, err
	case strings.TrimSpace(o.Message) == "":
		return await(ctx, o.ID, "")
	}
	steered, err := steer(ctx, o)
	if err != nil || steered {
		return tool.Result{Text: "The child gets the message at its next step."}, err
	}
	// A child that has only just finished is still at work as far as this log says.
	if _, err = pawl.Delegate(ctx, pawl.Task{Session: o.ID, Prompt: o.Message}); err == nil {
		return await(ctx, o.ID, "")
	}
	if _, busy := errors.AsType[*pawl.BusyError](err); busy {
		_, err = pawl.Await(ctx, o.ID)
	}
	return tool.Result{}, err
}

// steer sends a message at most once, and reports false if the child had finished.
func steer(ctx context.Context, o order) (bool, error) {
	first := false
	if _, err := tool.Once(ctx, "sending", func() (bool, error) { first = true; return true, nil }); err != nil {
		return false, err
	}
	return tool.Once(ctx, "sent", func() (bool, error) {
		if !first {
			return false, errors.New("the runtime was stopped, and the child may or may not have got the message")
		}
		err := pawl.SteerChild(ctx, o.ID, o.Message)
		if errors.Is(err, pawl.ErrNoTurn) {
			return false, nil
		}
		return true, err
	})
}
