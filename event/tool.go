package event

import "encoding/json"

// ToolStarted is the intent to run a call. It is repeated when the call runs
// again after a question, but not when the call is recovered after a crash.
type ToolStarted struct {
	Call    string `json:"call"`
	Name    string `json:"name"`
	Subject string `json:"subject,omitempty"` // the start of the path, command or the like
	// By is the rule, the mode or the person that allowed it.
	By string `json:"by,omitempty"`
	// Checkpoint is the workspace before a call that can change it. If there should
	// be one and is not, NoCheckpoint says why.
	Checkpoint   string `json:"checkpoint,omitempty"`
	NoCheckpoint string `json:"no_checkpoint,omitempty"`
}

// CheckpointsOff is the NoCheckpoint of a runtime that takes none.
const CheckpointsOff = "off"

// ToolProgress is a live fragment of a running call's output.
type ToolProgress struct {
	Call string `json:"call"`
	Text string `json:"text"`
}

// ToolSaved is a value that a running call must find again if it runs again.
type ToolSaved struct {
	Call  string          `json:"call"`
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value"`
}

// ToolFinished is the outcome of a call. A call that was refused has no [ToolStarted] before it.
type ToolFinished struct {
	Call   string `json:"call"`
	Name   string `json:"name"`
	Text   string `json:"text"`
	Files  []File `json:"files,omitempty"`
	Diff   string `json:"diff,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Lost says that the call was cut off, and that nobody knows what it did.
	Lost bool `json:"lost,omitempty"`
	// DeniedBy is the rule or the mode that kept the call from running, and Subject what it was about.
	DeniedBy string `json:"denied_by,omitempty"`
	Subject  string `json:"subject,omitempty"`
	// Checkpoint is the workspace after the call. If it was taken late, as after a
	// crash, Foreign lists the paths that changed while the call was not at work.
	Checkpoint string   `json:"checkpoint,omitempty"`
	Foreign    []string `json:"foreign,omitempty"`
	// Lingers says that some of its work goes on, which the checkpoint does not cover.
	Lingers bool `json:"lingers,omitempty"`
	// Notes are the values that the call left for later ones.
	Notes map[string]string `json:"notes,omitempty"`
}

// RequestOpened is something that a call needs from a person.
type RequestOpened struct {
	ID   string      `json:"id"`
	Kind RequestKind `json:"kind"`
	Call string      `json:"call"`
	Tool string      `json:"tool"`
	// Child is set if the request is relayed from that session, whose call Call is.
	Child string `json:"child,omitempty"`

	// An approval covers this call with these arguments, and nothing else.
	Args    json.RawMessage `json:"args,omitempty"`
	Subject string          `json:"subject,omitempty"`
	Paths   []string        `json:"paths,omitempty"`   // the files that it reaches, with links resolved
	Preview string          `json:"preview,omitempty"` // a unified diff
	// By is the rule or the mode that asks, and Why its reason.
	By  string `json:"by,omitempty"`
	Why string `json:"why,omitempty"`
	// Remember holds the rules that "always allow" would add, if it is on offer.
	Remember []string `json:"remember,omitempty"`
	// Plan says that Subject is a plan, and that approving it ends the mode "plan".
	Plan bool `json:"plan,omitempty"`

	Question string   `json:"question,omitempty"`
	Options  []string `json:"options,omitempty"`
}

// RequestKind tells approvals from questions.
type RequestKind string

// The kinds of request.
const (
	Approval RequestKind = "approval"
	Question RequestKind = "question"
)

// RequestResolved closes a request.
type RequestResolved struct {
	ID       string   `json:"id"`
	Decision Decision `json:"decision"`
	Text     string   `json:"text,omitempty"` // the answer, or the reason for a denial
	// Args, if set, are what the person approved in place of the model's arguments.
	Args json.RawMessage `json:"args,omitempty"`
	// Remember holds allow rules for the rest of the session.
	Remember []string `json:"remember,omitempty"`
	By       string   `json:"by,omitempty"` // who decided
}

// A Decision is how a request was closed.
type Decision string

// The decisions.
const (
	Approve  Decision = "approve"
	Deny     Decision = "deny" // refuses an approval, or declines a question
	Answer   Decision = "answer"
	Withdraw Decision = "withdraw" // the turn was cancelled first
)
