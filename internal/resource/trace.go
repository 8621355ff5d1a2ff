package resource

import (
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// A Span is a stretch of a turn's time, or the turn itself.
type Span struct {
	Kind    SpanKind `json:"kind" enum:"turn,queue,model,tool,wait,retry,pause,recovery,summary,check"`
	Name    string   `json:"name" doc:"The model, the tool, or why."`
	Detail  string   `json:"detail,omitempty" doc:"The start of the prompt, the subject, the decision or the error."`
	Session string   `json:"session"`
	Seq     int64    `json:"seq" doc:"Of the event that began it."`

	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero" doc:"Left out while it goes on."`
	// Step says that it began with a step.started.
	Step   bool        `json:"step,omitempty" doc:"What the model was sent is under steps/{seq}."`
	Failed bool        `json:"failed,omitempty"`
	Usage  event.Usage `json:"usage,omitzero" doc:"With that of the spans inside."`
	Spans  []*Span     `json:"spans,omitempty" doc:"In the order in which they began. A child's turn is inside the call that started it."`
}

// A SpanKind is what the time went to.
type SpanKind string

// The kinds.
const (
	TurnSpan     SpanKind = "turn"
	QueueSpan    SpanKind = "queue"
	ModelSpan    SpanKind = "model"
	ToolSpan     SpanKind = "tool"
	WaitSpan     SpanKind = "wait" // for a person
	RetrySpan    SpanKind = "retry"
	PauseSpan    SpanKind = "pause"
	RecoverySpan SpanKind = "recovery" // from the last event of a process that went away
	SummarySpan  SpanKind = "summary"
	CheckSpan    SpanKind = "check"
)

// A Step is what a model was sent, before it was put into its provider's format.
type Step struct {
	Model        string        `json:"model"`
	Effort       string        `json:"effort,omitempty"`
	Instructions string        `json:"instructions"`
	Tools        []string      `json:"tools,omitempty" doc:"Their names. Earlier releases did not record them."`
	Messages     []StepMessage `json:"messages" nullable:"false"`
}

// A StepMessage is one of a conversation.
type StepMessage struct {
	Role   string       `json:"role" enum:"user,assistant,result"`
	Parts  []event.Part `json:"parts" doc:"Files have no data here."`
	Tool   string       `json:"tool,omitempty" doc:"That a result is from."`
	Failed bool         `json:"failed,omitempty"`
}
