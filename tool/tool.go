// Package tool is the contract between the runtime and what an agent can do.
//
// [New] makes a tool from a typed function:
//
//	refund := tool.New("refund", "Refund an order.",
//		func(ctx context.Context, in struct{ Order string }) (string, error) {
//			return shop.Refund(ctx, in.Order, tool.IdempotencyKey(ctx))
//		}, tool.NeedsApproval, tool.Idempotent)
//
// A tool's traits tell the runtime what is safe. If the process dies while a
// tool with no traits is running, the tool does not run again, and the model is
// told that the outcome is unknown.
//
// Through its context, a running tool can report [Progress], [Ask] a person,
// do a part of its work only [Once], and keep a [Note] for later calls.
package tool

import (
	"context"
	"encoding/json"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// A Tool is something that a model can call. It must be safe for concurrent use.
type Tool interface {
	Spec() Spec

	// Run gets arguments that satisfy the schema. An error or a panic goes to
	// the model as the call's result. Run must return soon after ctx ends.
	Run(ctx context.Context, args json.RawMessage) (Result, error)
}

// A Spec describes a tool.
type Spec struct {
	Name        string // matches [A-Za-z_][A-Za-z0-9_-]{0,63}, which every provider accepts
	Description string
	Schema      json.RawMessage // JSON Schema of the arguments, which are an object
	Traits      Trait
}

// A Trait is a promise that a tool makes to the runtime. Traits combine with |.
type Trait uint

const (
	// ReadOnly tools change nothing. They run side by side, need no approval,
	// and run again after a crash.
	ReadOnly Trait = 1 << iota
	// Idempotent tools run again after a crash, with the same [IdempotencyKey].
	Idempotent
	// Detached tools do their work in a process that outlives the runtime, and
	// find it again by the [IdempotencyKey]. They run again after a crash, but
	// not on another machine or after a reboot. If the turn was cancelled meanwhile,
	// they run with a context that has ended, and must not start anything.
	Detached
	// NeedsApproval tools wait for a person in every mode but "all".
	NeedsApproval
	// Deferred tools are not offered to the model until a call has passed their name to [Load].
	Deferred
	// Escalates tools may [Ask] even in an unattended turn: they are how its work says that it cannot go on.
	Escalates
)

// HasAny reports whether t includes any of the given traits.
func (t Trait) HasAny(traits Trait) bool { return t&traits != 0 }

// A Result is the outcome of a call.
type Result struct {
	// Text is what the model reads. Beyond [MaxText] bytes it gets the head,
	// the tail and the path of a file with the whole.
	Text string
	// Files are images and PDFs for the model to look at.
	Files []event.File
	// Diff is a unified diff of what changed, for people. The model does not see it.
	Diff string
	// Failed marks a result that reports a failure, as returning an error does.
	Failed bool
	// Lost says that the tool cannot tell what became of its work.
	Lost bool
	// Lingers says that some of the work goes on after the call.
	Lingers bool
	// Ended is when a [Detached] tool's work ended, which may be long before its result is fetched.
	Ended time.Time
}

// MaxText is the most bytes of a result's text that reach the model.
const MaxText = 50_000

// An Intent says what one call is about to do.
type Intent struct {
	// Subject is what the call acts on, such as a path or a command.
	Subject string
	// Reads and Writes list the files and directories that the call would read and
	// change, as absolute paths with symbolic links resolved.
	Reads, Writes []string
	// Hosts lists the hosts that it would connect to.
	Hosts []string
	// Command is the shell command that it would run.
	Command string
	// Sandboxed says that all its work runs inside [Call].Sandbox, and Escapes
	// that it asks to run outside, which a person must approve in every mode.
	Sandboxed, Escapes bool
	// Plan says that the call presents a plan, in Subject. Approving it ends the mode "plan".
	Plan bool
	// Harmless spares this call the approval that the tool would otherwise need.
	Harmless bool
	// Preview, if set, returns a diff for the person who is asked to approve.
	Preview func() string
}

// An Inspector is a [Tool] that can tell what a call would do, without doing it.
// A tool made by [New] inspects through its input type: see there.
type Inspector interface {
	Inspect(ctx context.Context, args json.RawMessage) Intent
}

// A Canceller is a [Tool] whose work can outlive its calls. When a turn is
// cancelled, Cancel must end all that the turn left running. [CallOf] names the
// session and the turn; with no turn, the session is being deleted.
type Canceller interface {
	Cancel(ctx context.Context) error
}
