package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
)

// ChildLimits bound delegation. Those of the root hold for all its descendants.
type ChildLimits struct {
	Depth  int // levels below the root; the default is 2
	Number int // of turns that one turn may delegate; the default is 50
	AtOnce int // of one turn's children that work together, while the others queue; the default is 8
}

func (d *driver) childLimits() ChildLimits {
	if d.parent != nil {
		return d.parent.childLimits()
	}
	l := d.agent.Children
	return ChildLimits{Depth: cmp.Or(l.Depth, 2), Number: cmp.Or(l.Number, 50), AtOnce: max(cmp.Or(l.AtOnce, 8), 1)}
}

// A Task is work for a child.
type Task struct {
	Prompt string
	// Session, if set, is a child of this session that has finished, and gets the prompt as its next turn.
	Session string
	// Adjust, if set, changes the child's settings, which begin as its parent's, or as
	// in its own turn before: its agent, model, directory and schema, say. The
	// sandbox stays the parent's, and a mode counts only where it is the stricter.
	Adjust func(*event.Settings) error
}

// Delegate starts a child session from a running tool, and returns its id. The child
// begins once the call has returned, spends from the root's limits, and is bound by its
// parent's policy and hooks around calls; its tools are its own agent's. Its requests are
// relayed to the root.
//
// If the call runs again, its nth Delegate (make them in turn) returns the same child and starts nothing,
// so the tool can be [tool.ReadOnly]. Unless a call takes the answer with [Await], the
// model gets it as a message. The turn does not complete before its children.
func Delegate(ctx context.Context, task Task) (session string, err error) {
	c, unlock, err := withinTool(ctx)
	if err != nil {
		return "", err
	}
	nth, d := c.delegated, c.driver
	unlock()
	// One at a time, or calls side by side could each take the last place.
	d.children.admitting.Lock()
	defer d.children.admitting.Unlock()

	started := event.ChildStarted{Call: c.ID, Session: cmp.Or(task.Session, backend.NewID("s")), Turn: backend.NewID("t")}
	d.log.view(func(s *state.State) {
		own := slices.DeleteFunc(slices.Clone(s.ChildrenOfTurn()), func(child state.Child) bool { return child.Call != c.ID })
		if nth < len(own) {
			session = own[nth].Session
		} else {
			started.Settings, err = d.inherit(s, task.Session, c.ID)
		}
	})
	if session == "" && err == nil {
		if started.Prompt, err = cleanText("prompt", d.clean(task.Prompt)); err == nil {
			started.Settings, err = d.settleChild(ctx, started.Settings, task.Adjust)
		}
	}
	if err == nil {
		_, unlock, err = withinTool(ctx)
	}
	if err != nil {
		return "", err
	}
	defer unlock()
	c.delegated++
	if session == "" {
		d.log.observe(started)
	}
	return cmp.Or(session, started.Session), nil
}

// inherit returns the settings that a child's turn starts from, if the turn may have it.
func (d *driver) inherit(s *state.State, session, call string) (event.Settings, error) {
	t, limits := &s.Turn, d.childLimits()
	settings := t.Settings
	settings.Schema, settings.Finish = nil, event.Finish{}
	if session != "" {
		switch child := s.Child(session); {
		case child == nil:
			return settings, errNoChild(session)
		case child.Status.Open():
			return settings, &BusyError{Session: session, Turn: child.Turn, Status: child.Status}
		default:
			settings = child.Settings
		}
	}
	above := t.Settings.Parent
	settings.Mode = t.Settings.Mode
	settings.Sandbox = t.Settings.Sandbox
	settings.Network = t.Settings.Network
	settings.Parent = event.Parent{Session: d.log.session, Turn: t.ID, Call: call, Depth: above.Depth + 1, Root: cmp.Or(above.Root, t.ID)}
	switch {
	case settings.Parent.Depth > limits.Depth:
		return settings, fmt.Errorf("children may be only %d deep: do this work yourself", max(limits.Depth, 0))
	case len(s.ChildrenOfTurn()) >= limits.Number:
		return settings, fmt.Errorf("a turn may have only %d children: do this work yourself", limits.Number)
	}
	return settings, nil
}

func (d *driver) settleChild(ctx context.Context, inherited event.Settings, adjust func(*event.Settings) error) (event.Settings, error) {
	s := inherited
	s.AddDirs, s.Masked = slices.Clone(s.AddDirs), nil
	if adjust != nil {
		if err := adjust(&s); err != nil {
			return s, err
		}
	}
	s.Sandbox = inherited.Sandbox
	s.Network = inherited.Network
	s.Parent = inherited.Parent
	agent, err := d.rt.agent(ctx, s)
	if err != nil {
		return s, err
	}
	mode := policy.Mode(inherited.Mode).Stricter(policy.Mode(s.Mode))
	if s.Agent != d.agent.name() {
		mode = mode.Stricter(agent.Mode)
		if s.Effort == inherited.Effort {
			s.Effort = cmp.Or(agent.Effort, s.Effort)
		}
	}
	s.Mode = string(mode)
	agent.Sandbox.Dirs = nil // its workspace is no wider for being another agent
	s, err = agent.settle(s, event.Settings{Masked: inherited.Masked})
	s.Limits = event.Limits{}
	return s, err
}

// Await returns how a child of this session ended. That may be days later and in another
// process, so like [tool.Ask] it does not block: until then it returns [tool.ErrWaiting],
// which the tool must return, to be run again from its start.
func Await(ctx context.Context, session string) (o Outcome, err error) {
	c, unlock, err := withinTool(ctx)
	if err != nil {
		return o, err
	}
	defer unlock()
	c.driver.log.view(func(s *state.State) {
		switch child := s.Child(session); {
		case child == nil:
			err = errNoChild(session)
		case child.Status.Open():
			err = tool.ErrWaiting
			if c.waitsFor == nil {
				c.waitsFor = event.ChildAwaited{Call: c.ID, Session: session}
			}
		default:
			o = Outcome{Status: child.Status, Text: child.Stopped.Text, Reason: child.Stopped.Reason, Usage: child.Stopped.Spent.Usage}
		}
	})
	return o, err
}

// SteerChild sends a message to a child of this session, from a running tool. If the
// child has finished, it returns [ErrNoTurn]. A crash may leave the message sent or not.
func SteerChild(ctx context.Context, session, message string) error {
	d, err := withOpenChild(ctx, session, func(*driver) {})
	if err != nil {
		return err
	}
	if err = d.rt.Session(session).Steer(ctx, message); errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("child %s has yet to begin", session)
	}
	return err
}

// CancelChild has a child of this session cancelled, from a running tool, which can
// then [Await] it. If the child has finished, it returns [ErrNoTurn].
func CancelChild(ctx context.Context, session string) error {
	_, err := withOpenChild(ctx, session, func(d *driver) { d.log.observe(event.ChildCancelling{Session: session}) })
	return err
}

func withOpenChild(ctx context.Context, session string, f func(*driver)) (*driver, error) {
	c, unlock, err := withinTool(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	c.driver.log.view(func(s *state.State) {
		if child := s.Child(session); child == nil {
			err = errNoChild(session)
		} else if !child.Status.Open() {
			err = fmt.Errorf("child %s is %s: %w", session, child.Status, ErrNoTurn)
		}
	})
	if err == nil {
		f(c.driver)
	}
	return c.driver, err
}

func withinTool(ctx context.Context) (*call, func(), error) {
	c, unlock, err := within(ctx)
	if err == nil && !c.usable() {
		unlock()
		return nil, nil, errNotRunning
	}
	return c, unlock, err
}

func errNoChild(session string) error {
	return fmt.Errorf("this session has no child %q: %w", session, store.ErrNotFound)
}
