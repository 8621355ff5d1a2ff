package run

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/stream"
)

// A frame has the fields of all the events that are sent.
type frame struct {
	Type     string `json:"type"`
	ThreadID string `json:"threadId,omitempty"`
	RunID    string `json:"runId,omitempty"`
	Version  string `json:"protocolVersion,omitempty"`
	StepName string `json:"stepName,omitempty"`

	MessageID string  `json:"messageId,omitempty"`
	Role      string  `json:"role,omitempty"`
	Delta     any     `json:"delta,omitempty"`
	Content   Content `json:"content,omitempty"`

	ToolCallID      string `json:"toolCallId,omitempty"`
	ToolCallName    string `json:"toolCallName,omitempty"`
	ParentMessageID string `json:"parentMessageId,omitempty"`

	Snapshot any       `json:"snapshot,omitempty"`
	Messages []Message `json:"messages,omitzero"`
	Name     string    `json:"name,omitempty"`
	Value    any       `json:"value,omitempty"`

	Outcome *Outcome `json:"outcome,omitempty"`
	Message string   `json:"message,omitempty"`
	Code    string   `json:"code,omitempty"`
}

// An Outcome says how a run finished.
type Outcome struct {
	Type       string      `json:"type"`
	Pending    []string    `json:"pendingToolCallIds,omitempty"`
	Interrupts []Interrupt `json:"interrupts,omitempty"`
}

// An Interrupt is a request, which the next run answers.
type Interrupt struct {
	ID             string          `json:"id"`
	Reason         string          `json:"reason"`
	Message        string          `json:"message"`
	ToolCallID     string          `json:"toolCallId,omitempty"`
	ResponseSchema json.RawMessage `json:"responseSchema"`
	Metadata       any             `json:"metadata"`
}

// A Patch is one operation of a JSON Patch.
type Patch struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// A Writer sends a run's frames, and ends whatever it has begun, since clients refuse a run that leaves
// something open. It reports no errors: a write that fails ends the request's context.
type Writer struct {
	stream                *stream.Stream
	thread, run           string
	step, text, reasoning string // those that are open
}

// Start sends the headers and RUN_STARTED. [Writer.Serve] must follow.
func Start(rw http.ResponseWriter, in Input) *Writer {
	w := &Writer{stream: stream.Open(rw), thread: in.ThreadID, run: in.RunID}
	w.send(frame{Type: "RUN_STARTED", ThreadID: w.thread, RunID: w.run, Version: "1.0"})
	return w
}

func (w *Writer) send(f frame) { _ = w.stream.Send(0, f) }

// Serve calls f, and ends the run: with RUN_ERROR if that fails, and otherwise with its outcome, which may be nil.
func (w *Writer) Serve(f func() (*Outcome, error)) {
	var outcome *Outcome
	err := errors.New("the server failed: see its log") // stays if f panics
	defer func() { w.end(outcome, err) }()
	outcome, err = f()
}

func (w *Writer) end(outcome *Outcome, err error) {
	defer w.stream.Close()
	if w.EndStep(); err == nil {
		w.send(frame{Type: "RUN_FINISHED", ThreadID: w.thread, RunID: w.run, Outcome: outcome})
		return
	}
	p := resource.ProblemOf(err)
	if errors.Is(err, app.ErrNoModel) {
		p.Status = http.StatusNotImplemented
	} else if errors.Is(err, pawl.ErrClosed) {
		p.Detail = "the server is stopping, and the next one goes on with the turn"
	}
	w.send(frame{Type: "RUN_ERROR", Message: p.Detail, Code: strconv.Itoa(p.Status)})
}

// Step begins one, unless it is the one that is open.
func (w *Writer) Step(name string) {
	if w.step != name {
		w.EndStep()
		w.step = name
		w.send(frame{Type: "STEP_STARTED", StepName: name})
	}
}

// EndStep ends the open step, if there is one, and its messages.
func (w *Writer) EndStep() {
	if w.EndMessages(); w.step != "" {
		w.send(frame{Type: "STEP_FINISHED", StepName: w.step})
		w.step = ""
	}
}

// Text adds to an assistant's message.
func (w *Writer) Text(id, delta string) {
	if delta == "" {
		return
	} else if w.text != id {
		w.EndMessages()
		w.text = id
		w.send(frame{Type: "TEXT_MESSAGE_START", MessageID: id, Role: Assistant})
	}
	w.send(frame{Type: "TEXT_MESSAGE_CONTENT", MessageID: id, Delta: delta})
}

// Reasoning adds to a message of reasoning.
func (w *Writer) Reasoning(id, delta string) {
	if delta == "" {
		return
	} else if w.reasoning != id {
		w.endReasoning()
		w.reasoning = id
		w.send(frame{Type: "REASONING_START", MessageID: id})
		w.send(frame{Type: "REASONING_MESSAGE_START", MessageID: id, Role: Reasoning})
	}
	w.send(frame{Type: "REASONING_MESSAGE_CONTENT", MessageID: id, Delta: delta})
}

func (w *Writer) endReasoning() {
	if w.reasoning != "" {
		w.send(frame{Type: "REASONING_MESSAGE_END", MessageID: w.reasoning})
		w.send(frame{Type: "REASONING_END", MessageID: w.reasoning})
		w.reasoning = ""
	}
}

// EndMessages ends the text and the reasoning that are open.
func (w *Writer) EndMessages() {
	if w.endReasoning(); w.text != "" {
		w.send(frame{Type: "TEXT_MESSAGE_END", MessageID: w.text})
		w.text = ""
	}
}

// Call sends a whole call, as a part of the message with the given id, which may be empty.
func (w *Writer) Call(message, id string, f Function) {
	w.EndMessages()
	w.send(frame{Type: "TOOL_CALL_START", ToolCallID: id, ToolCallName: f.Name, ParentMessageID: message})
	w.send(frame{Type: "TOOL_CALL_ARGS", ToolCallID: id, Delta: f.Arguments})
	w.send(frame{Type: "TOOL_CALL_END", ToolCallID: id})
}

// Result sends a tool's message.
func (w *Writer) Result(m Message) {
	w.send(frame{Type: "TOOL_CALL_RESULT", MessageID: m.ID, ToolCallID: m.ToolCallID, Content: m.Content, Role: Tool})
}

// Messages replaces the client's.
func (w *Writer) Messages(all []Message) {
	w.EndMessages()
	w.send(frame{Type: "MESSAGES_SNAPSHOT", Messages: append([]Message{}, all...)})
}

// State replaces the client's.
func (w *Writer) State(snapshot any) { w.send(frame{Type: "STATE_SNAPSHOT", Snapshot: snapshot}) }

// Patch changes the client's state.
func (w *Writer) Patch(delta ...Patch) { w.send(frame{Type: "STATE_DELTA", Delta: delta}) }

// Custom sends an event that is not the protocol's own.
func (w *Writer) Custom(name string, value any) {
	w.send(frame{Type: "CUSTOM", Name: name, Value: value})
}

// StateWith returns a client's state with one member set, and reports whether it is a state that can have members.
func StateWith(state json.RawMessage, name string, value any) (map[string]any, bool) {
	var members map[string]json.RawMessage
	if !IsNull(state) && json.Unmarshal(state, &members) != nil {
		return nil, false
	}
	with := map[string]any{}
	for key, member := range members {
		with[key] = member
	}
	with[name] = value
	return with, true
}
