package pawl

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
)

var errNotRunning = errors.New("only a running call can do this")

// A call is one run of a tool call, or of the hooks at one point, and then has no tool.
// It is the toolcall.Host behind the functions of package tool.
type call struct {
	state.Call
	driver      *driver
	tool        *boxed
	args        json.RawMessage
	edited      bool      // args are a person's, not the model's
	rerun       time.Time // when this run began, if it is not the first
	turn        string
	ctx         context.Context
	compactions int

	policy  policy.Policy
	sandbox sandbox.Policy // for its commands
	intent  tool.Intent
	verdict policy.Verdict

	result tool.Result
	err    error

	mu      sync.Mutex
	running bool // false while the call is only inspected, and after it has returned
	// waitsFor is the request that it has opened, or the child that it awaits.
	waitsFor  event.Data
	delegated int // how many children this run has asked for
	notes     map[string]string
}

func (c *call) open() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = true
}

// close cuts off any goroutine that the tool left behind, and returns what the call asked and noted.
func (c *call) close() (event.Data, map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = false
	return c.waitsFor, c.notes
}

// unwound reports whether the call returned only to run again.
func (c *call) unwound() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err != nil && (c.waitsFor != nil || c.ctx.Err() != nil) && !errors.Is(context.Cause(c.ctx), tool.ErrCancelled)
}

// usable reports whether the call may record things of its own. A hook's may not. It needs mu.
func (c *call) usable() bool { return c.running && c.tool != nil }

func (c *call) Info() toolcall.Info {
	d := c.driver
	return toolcall.Info{
		Session: d.log.session, Turn: c.turn, Key: c.Key, Started: c.Started, Secrets: d.agent.Secrets,
		Dir: c.sandbox.Dirs[0], OutputDir: d.rt.outputOf(d.log.session),
		Sandbox: c.sandbox, Granted: c.paths(), Hides: c.policy.Hider(), Compactions: c.compactions,
	}
}

func (c *call) Progress(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running && text != "" {
		c.driver.live(c.turn, event.ToolProgress{Call: c.ID, Text: c.driver.clean(text)})
	}
}

// Ask matches answers by the words of their question, so an answer never covers
// a question that the person did not see. Each answer is given out once in a run.
func (c *call) Ask(question string, options []string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.usable() {
		return "", errNotRunning
	}
	question = c.driver.clean(question)
	i := slices.IndexFunc(c.Answers, func(a state.Answer) bool {
		return a.Request.Kind == event.Question && a.Request.Question == question
	})
	if i < 0 && c.policy.Unattended && !c.tool.spec.Traits.HasAny(tool.Escalates) {
		return "", errors.New("the session is unattended, so nobody can answer; decide for yourself, or say what blocks you")
	}
	if i < 0 {
		if c.waitsFor == nil {
			request := event.RequestOpened{ID: c.driver.newRequestID(), Kind: event.Question, Call: c.ID, Tool: c.Name, Question: question}
			for _, option := range options {
				request.Options = append(request.Options, c.driver.clean(option))
			}
			c.waitsFor = request
		}
		return "", tool.ErrWaiting
	}
	answer := c.Answers[i]
	c.Answers = slices.Delete(slices.Clone(c.Answers), i, i+1)
	switch {
	case answer.Decision == event.Answer:
		return answer.Text, nil
	case answer.Text != "":
		return "", errors.New("the user declined to answer: " + answer.Text)
	}
	return "", errors.New("the user declined to answer")
}

func (c *call) Once(name string, compute func() (json.RawMessage, error)) (json.RawMessage, error) {
	if value, err := c.saved(name); value != nil || err != nil {
		return value, err
	}
	value, err := compute()
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.usable() {
		return nil, errNotRunning
	}
	saved := event.ToolSaved{Call: c.ID, Name: name, Value: value}
	c.driver.log.observe(saved)
	if err := c.driver.log.flush(true); err != nil {
		c.driver.log.stopWork(err)
		return nil, err
	}
	c.Saved = append(slices.Clip(c.Saved), saved)
	return value, nil
}

func (c *call) saved(name string) (json.RawMessage, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.usable() {
		return nil, errNotRunning
	}
	if i := slices.IndexFunc(c.Saved, func(s event.ToolSaved) bool { return s.Name == name }); i >= 0 {
		return c.Saved[i].Value, nil
	}
	return nil, nil
}

func (c *call) Note(key string) string { return c.driver.notes.get(key) }

func (c *call) SetNote(key, value string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running {
		return c.Note(key)
	}
	previous := c.driver.notes.swap(key, value)
	if previous != value {
		if c.notes == nil {
			c.notes = map[string]string{}
		}
		c.notes[key] = value
	}
	return previous
}

// notes are the session's notes as running calls see them: ahead of the log,
// so that calls that run side by side see each other's.
type notes struct {
	mu     sync.Mutex
	values map[string]string
}

func newNotes(logged map[string]string) *notes {
	n := &notes{values: map[string]string{}}
	maps.Copy(n.values, logged)
	return n
}

func (n *notes) get(key string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.values[key]
}

func (n *notes) swap(key, value string) (previous string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	previous, n.values[key] = n.values[key], value
	return previous
}

// noCall is the host of code that serves no running call.
type noCall toolcall.Info

func (n noCall) Info() toolcall.Info                { return toolcall.Info(n) }
func (noCall) Progress(string)                      {}
func (noCall) Ask(string, []string) (string, error) { return "", errNotRunning }
func (noCall) Note(string) string                   { return "" }
func (noCall) SetNote(string, string) string        { return "" }
func (noCall) Once(string, func() (json.RawMessage, error)) (json.RawMessage, error) {
	return nil, errNotRunning
}
