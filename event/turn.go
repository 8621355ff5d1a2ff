package event

import (
	"encoding/json"
	"time"
)

// TurnQueued is a prompt, and begins a turn.
type TurnQueued struct {
	Prompt   string   `json:"prompt"`
	Files    []File   `json:"files,omitempty"`
	Settings Settings `json:"settings"`
	// Context is what hooks added for the model.
	Context string `json:"context,omitempty"`
	// Held is the seq of the held or queued prompt whose place this takes.
	Held int64 `json:"held,omitempty"`

	By    string `json:"by,omitempty"`     // who wrote it
	ByKey string `json:"by_key,omitempty"` // and with which API key
	Order Order  `json:"order,omitzero"`
	// Key is the sender's idempotency key, and Digest tells a repeat from another prompt with the same.
	Key    string `json:"key,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// Settings are the choices that a turn keeps, whichever process resumes it. They hold no secret.
type Settings struct {
	Agent    string   `json:"agent,omitempty"`
	Dir      string   `json:"dir,omitempty"`
	Mode     string   `json:"mode,omitempty"`
	Model    string   `json:"model,omitempty"`
	Fallback []string `json:"fallback,omitempty"`
	BaseURL  string   `json:"base_url,omitempty"`
	Effort   string   `json:"effort,omitempty"`
	// Definition, if set, is the digest of the text that the agent runs with, whatever its file says by now.
	Definition string `json:"definition,omitempty"`

	// Sandbox and Network are as package sandbox parses them. AddDirs join Dir in
	// the workspace, and Masked are hidden from it.
	Sandbox string   `json:"sandbox,omitempty"`
	Network string   `json:"network,omitempty"`
	AddDirs []string `json:"add_dirs,omitempty"`
	Masked  []string `json:"masked,omitempty"`
	// Unattended denies what would have been asked.
	Unattended bool `json:"unattended,omitempty"`
	// Worktree is the Git worktree that was made for the session, and Origin the
	// directory that it stands in for, whose project's settings hold in it.
	Worktree string `json:"worktree,omitempty"`
	Origin   string `json:"origin,omitempty"`

	Limits Limits `json:"limits,omitzero"`
	// Strict fails the turn where its model lacks tools or vision, in place of a warning.
	Strict bool `json:"strict,omitempty"`
	// Schema is the JSON Schema that the answer must satisfy.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Finish says when the turn is done, for an agent that reads it.
	Finish Finish `json:"finish,omitzero"`
	// Editor says that an editor's process runs the turn, with tools that no other has.
	Editor bool `json:"editor,omitempty"`
	// ClientTools describes the tools that a server's caller runs itself, for an agent that reads it.
	ClientTools json.RawMessage `json:"client_tools,omitempty"`
	// Parent is set in a child's turn.
	Parent Parent `json:"parent,omitzero"`
	Owner  Owner  `json:"owner,omitzero"`
}

// Finish holds the conditions on which a turn may complete.
type Finish struct {
	// Check is a command that must succeed. A failure sends the answer back up to Retries times.
	Check   string `json:"check,omitempty"`
	Retries int    `json:"retries,omitempty"`
	// Goal keeps the turn going until the model declares its prompt met, and Judge is a model that must agree.
	Goal  bool   `json:"goal,omitempty"`
	Judge string `json:"judge,omitempty"`
	// After names tools whose success completes the turn.
	After []string `json:"after,omitempty"`
}

// TurnStarted says that a process began to drive the turn.
type TurnStarted struct {
	Holder Holder `json:"holder"`
	// Instructions is the system prompt, if it differs from that of the turn before.
	Instructions *string `json:"instructions,omitempty"`
}

// TurnResumed says that a process took up a turn that had stopped.
type TurnResumed struct {
	Holder Holder `json:"holder"`
	// From is Interrupted after a crash, and otherwise Paused or Queued.
	From Status `json:"from"`
}

// TurnReleased says that the holder let go of the turn on purpose, for another to take it up. The turn is interrupted, but has not crashed.
type TurnReleased struct{}

// A Holder is a process for as long as it holds a session's lease.
type Holder struct {
	ID   string `json:"id"`
	Boot string `json:"boot"` // identifies its machine, and which boot of it
}

// TurnSteered is a person's message to a turn under way. The next step delivers
// it, even if that step belongs to a later turn.
type TurnSteered struct {
	Text string `json:"text"`
	// Context is what hooks added for the model.
	Context string `json:"context,omitempty"`
	// Key and Digest are as in [TurnQueued].
	Key    string `json:"key,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// TurnFeedback is the runtime's message to the model, which sends its reply back for another step.
type TurnFeedback struct {
	Text string `json:"text"`
	By   string `json:"by,omitempty"` // a hook's name, or "limits"
}

// TurnPausing is a person's wish to pause the turn.
type TurnPausing struct{}

// TurnCancelling is a person's wish to end the turn.
type TurnCancelling struct{}

// TurnWaiting says that the turn cannot go on until a request is resolved.
type TurnWaiting struct{}

// TurnPaused says that the turn stopped for a reason that may pass.
type TurnPaused struct {
	Reason  PauseReason `json:"reason"`
	Message string      `json:"message"`
	// Limit is the JSON name of the field of [Limits] that paused it, if one did.
	Limit string `json:"limit,omitempty"`
}

// A PauseReason says what paused a turn.
type PauseReason string

// The reasons for a pause.
const (
	Outage  PauseReason = "outage"  // no model of the chain answers
	Quota   PauseReason = "quota"   // the credit or a quota is spent
	Crashes PauseReason = "crashes" // recovery makes no progress, so only a person should resume it
	Limit   PauseReason = "limit"   // one of the turn's [Limits] is reached
	Blocked PauseReason = "blocked" // a hook found that the turn cannot go on without a person
	Asked   PauseReason = "asked"   // a person paused it
)

// TurnFinished ends a turn.
type TurnFinished struct {
	Status Status `json:"status"` // Completed, Failed or Cancelled
	Text   string `json:"text"`   // the answer, or as much of it as there was
	Usage  Usage  `json:"usage"`  // its children's included
	Error  string `json:"error,omitempty"`
	// Stopped is why a hook completed the turn before the model had answered.
	Stopped string `json:"stopped,omitempty"`
}

// StepStarted is the intent to call a model.
type StepStarted struct {
	Model string `json:"model"`
	// Withheld names the tools that hooks took out of this step, with spaces between.
	// It is no slice, so that the event stays comparable.
	Withheld string `json:"withheld,omitempty"`
	// Offered names the tools that the model is sent, likewise, if they differ from those of the step before.
	Offered *string `json:"offered,omitempty"`
	// Clip, if not zero, is how many bytes it delivers of each background child's answer.
	Clip int `json:"clip,omitempty"`
}

// StepFailed is a model call that gave no reply. Its fragments are void.
type StepFailed struct {
	Model string `json:"model"`
	Fault string `json:"fault"` // a model.Fault
	Error string `json:"error"`
	Usage Usage  `json:"usage,omitzero"`
	// Remedy is what the turn does about it, not before RetryAt.
	Remedy  Remedy    `json:"remedy"`
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// A Remedy is a turn's response to a failed model call.
type Remedy string

// The remedies.
const (
	Retry         Remedy = "retry"          // ask the same model again
	DropReasoning Remedy = "drop_reasoning" // ask again without the reasoning of earlier steps
	DropFiles     Remedy = "drop_files"     // ask again without the images and PDFs that were refused
	FallBack      Remedy = "fall_back"      // ask the next model of the chain
	Compact       Remedy = "compact"        // ask again with a shorter conversation
	GiveUp        Remedy = "give_up"        // pause or fail
)

// StepFinished is a model's reply.
type StepFinished struct {
	Model   string `json:"model"`
	Parts   []Part `json:"parts,omitempty"`
	Stop    Stop   `json:"stop"`
	Usage   Usage  `json:"usage"`
	Warning string `json:"warning,omitempty"`
	// Fill is how full the window is with this reply.
	Fill Fill `json:"fill,omitzero"`
}

// TextDelta is a live fragment of the model's text.
type TextDelta struct {
	Text string `json:"text"`
}

// ReasoningDelta is a live fragment of the model's reasoning.
type ReasoningDelta struct {
	Text string `json:"text"`
}

// Status is the state of a turn.
type Status string

// The states of a turn. The log never says Interrupted: it is Running with nobody holding the lease.
const (
	Idle        Status = "idle"        // the session has no turn yet, or none since a fork or a rewind
	Queued      Status = "queued"      // ready for a process to take it up
	Running     Status = "running"     // a process is driving it
	Waiting     Status = "waiting"     // on a person
	Paused      Status = "paused"      // by a provider or a limit
	Interrupted Status = "interrupted" // its process is gone
	Completed   Status = "completed"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
)

// Open reports whether a turn in this state has yet to finish.
func (s Status) Open() bool {
	return s == Queued || s == Running || s == Waiting || s == Paused || s == Interrupted
}

// After returns the state that follows s once d has happened.
func (s Status) After(d Data) Status {
	switch d := d.(type) {
	case SessionCreated, SessionForked, SessionImported:
		return Idle
	case SessionRewound:
		if d.Conversation {
			return Idle
		}
	case TurnQueued:
		return Queued
	case TurnStarted, TurnResumed:
		return Running
	case TurnWaiting:
		return Waiting
	case TurnPaused:
		return Paused
	case TurnFinished:
		return d.Status
	case RequestResolved, TurnCancelling, ChildCancelling:
		if s == Waiting || s == Paused {
			return Queued
		}
	case TurnHurried:
		if s == Paused {
			return Queued
		}
	}
	return s
}
