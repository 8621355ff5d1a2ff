// Package hook lets code take part in a turn, at five points.
//
// Each point hands its hooks a value to read and to change. Hooks run in the
// order in which the agent lists them, and each sees the changes of those before:
//
//	noPush := hook.Hook{Name: "no-push", BeforeTool: func(_ context.Context, c *hook.Call) error {
//		if bytes.Contains(c.Args, []byte("git push")) {
//			c.Decision, c.Reason = policy.Denied, "Only the release job pushes."
//		}
//		return nil
//	}}
//
// What a hook decides is in the log before it is acted on, and is not asked for
// again. A hook that a crash cuts off runs again, so its own effects must bear that.
//
// A hook that fails or panics fails closed: the prompt is refused, the call does
// not run, its result is withheld, or the turn fails.
//
// At every point but the prompt, the context serves the functions of package tool,
// except Ask and Once, as a running call's does, and also pawl.Consult and pawl.Warn.
package hook

import (
	"context"
	"encoding/json"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/tool"
)

// A Hook has a function for each point that it cares about. They must be safe for
// concurrent use, and return soon after their context ends.
type Hook struct {
	// Name stands for the hook in the log and in messages.
	Name string

	Prompt       func(context.Context, *Prompt) error
	BeforeStep   func(context.Context, *Step) error
	BeforeTool   func(context.Context, *Call) error
	AfterTool    func(context.Context, *Result) error
	BeforeFinish func(context.Context, *Answer) error
}

// A Turn says where a hook was called.
type Turn struct {
	Session  string
	ID       string // empty for a prompt that has yet to begin its turn
	Settings event.Settings
}

// A Prompt is a message on its way to the log: a prompt, or a steering message.
type Prompt struct {
	Turn     Turn
	First    bool // it creates the session
	Steering bool

	// Text may be rewritten. The log gets only what the last hook leaves.
	Text string
	// Context is shown to the model beside the text. Add to it.
	Context string
	// Refuse, if set, is why the message is turned away. Nothing is recorded.
	Refuse string
}

// A Step is a model call that is about to be made. A retry is one too.
type Step struct {
	Turn   Turn
	Number int // in the turn, from 1
	// Messages is the conversation so far, and must not be changed.
	Messages []*model.Message
	Usage    event.Usage // of the turn so far

	// Model and Effort may be replaced for this step.
	Model  model.Model
	Effort string
	// Tools names the tools on offer. One that is taken out is not offered in this
	// step, and a call of it is refused.
	Tools []string
	// Say is added to the conversation, for good. Add to it.
	Say string
	// Stop, if set, is why the turn completes here, with the text that it has.
	Stop string
}

// A Call is a tool call that the policy has yet to judge.
type Call struct {
	Turn Turn
	ID   string

	// Name and Args may be repaired. The schema and the policy are applied to what
	// the last hook leaves, and that is what a person is asked to approve.
	Name string
	Args json.RawMessage
	// Broken is what the model sent if that was no JSON object. To repair the call, set Args and clear it.
	Broken string

	// Decision may refuse the call, ask a person, or spare it the approval that
	// only the mode asks for. It never overrides a rule, and the strictest one wins.
	Decision policy.Decision
	Reason   string
}

// A Result is the outcome of a call that ran, before the log or the model has it.
type Result struct {
	Turn   Turn
	ID     string
	Name   string
	Args   json.RawMessage
	Intent tool.Intent

	// Result may be changed. A tool's error is in it as a failure.
	tool.Result
}

// An Answer is a reply that would complete the turn. Once a hook has set
// Feedback, Pause or Fail, those after it are not called.
type Answer struct {
	Turn Turn
	// Messages is the conversation, with the answer, and must not be changed.
	Messages []*model.Message
	Model    model.Model // the turn's
	// SentBack counts the times that this hook has sent this turn back.
	SentBack int

	// Text may be rewritten.
	Text string
	// Feedback, if set, sends the turn back for more steps.
	Feedback string
	// Pause, if set, is why the turn pauses. Any Feedback is what it resumes with.
	Pause string
	// Outage says that the Pause is for a failure that may pass, so that a server resumes the turn by itself.
	Outage bool
	// Fail, if set, is why the turn fails.
	Fail string
}
