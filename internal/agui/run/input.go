// Package run is what AG-UI and its dialect share: the input of a run, its frames, and the following of a turn.
package run

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// Source is that of the sessions that runs begin.
const Source = "agui"

// Input is AG-UI's RunAgentInput. All but the thread may be left out.
type Input struct {
	ThreadID string           `json:"threadId"`
	RunID    string           `json:"runId"`
	State    json.RawMessage  `json:"state"`
	Messages []Message        `json:"messages"`
	Tools    []app.ClientTool `json:"tools"`
	Context  []Context        `json:"context"`
	Resume   []Resume         `json:"resume"`
	// Version is empty from a client that is older than 1.0.
	Version string `json:"protocolVersion"`
	// Forwarded may be any JSON: see [Input.Prop].
	Forwarded json.RawMessage `json:"forwardedProps"`
}

// Context is something that the client wants the model to know.
type Context struct {
	Description string  `json:"description"`
	Value       Content `json:"value"`
}

// A Resume answers an interrupt.
type Resume struct {
	InterruptID string          `json:"interruptId"`
	Status      string          `json:"status"`
	Payload     json.RawMessage `json:"payload"`
}

// Read returns as much of the input as it could read, even with an error.
func Read(body io.Reader) (in Input, _ error) {
	text, err := io.ReadAll(body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return in, resource.Problemf(http.StatusRequestEntityTooLarge, "too_large", "the body is over the limit of %d KiB", tooLarge.Limit>>10)
	} else if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &in)
	}
	if err != nil {
		return in, resource.Problemf(http.StatusBadRequest, "invalid", "the body is no RunAgentInput: %v", err)
	} else if in.ThreadID == "" {
		return in, resource.Invalidf("the run needs a threadId")
	}
	in.RunID = cmp.Or(in.RunID, backend.NewID("run"))
	return in, nil
}

// Prop returns a member of forwardedProps, or nil.
func (in Input) Prop(name string) json.RawMessage {
	var props map[string]json.RawMessage
	if json.Unmarshal(in.Forwarded, &props) != nil || IsNull(props[name]) {
		return nil
	}
	return props[name]
}

// IsNull reports whether a value is null or missing.
func IsNull(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// A Message is one of a thread. One that a client sent goes back as it came, with the fields that Pawl does not know.
type Message struct {
	ID         string     `json:"id"`
	Role       string     `json:"role"`
	Content    Content    `json:"content,omitempty"`
	ToolCalls  []ToolCall `json:"toolCalls,omitempty"`
	ToolCallID string     `json:"toolCallId,omitempty"`
	Error      string     `json:"error,omitempty"`

	sent json.RawMessage
}

// The roles of messages.
const (
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
	Reasoning = "reasoning"
)

// Instructs reports whether the message is from the client's program, and no part of the conversation.
func (m Message) Instructs() bool { return m.Role == "system" || m.Role == "developer" }

type plainMessage Message

// UnmarshalJSON gives a message an id if it has none.
func (m *Message) UnmarshalJSON(text []byte) error {
	if err := json.Unmarshal(text, (*plainMessage)(m)); err != nil {
		return err
	} else if m.Role == "" {
		return errors.New("a message needs a role")
	}
	if m.sent = bytes.Clone(text); m.ID == "" {
		m.ID, m.sent = backend.NewID("m"), nil
	}
	return nil
}

// MarshalJSON implements [json.Marshaler].
func (m Message) MarshalJSON() ([]byte, error) {
	if m.sent != nil {
		return m.sent, nil
	}
	return json.Marshal(plainMessage(m))
}

// A ToolCall is one of an assistant's message.
type ToolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function Function `json:"function"`
}

// A Function is the tool of a call, with its arguments as JSON text.
type Function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Content is a string or a list of parts, in JSON.
type Content json.RawMessage

// TextContent returns the content that is a string.
func TextContent(text string) Content {
	encoded, _ := json.Marshal(text) // as any string can be
	return encoded
}

// MarshalJSON implements [json.Marshaler].
func (c Content) MarshalJSON() ([]byte, error) { return json.RawMessage(c).MarshalJSON() }

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Content) UnmarshalJSON(text []byte) error {
	if !IsNull(text) {
		*c = bytes.Clone(text)
	}
	return nil
}

// A Part is text or a file.
type Part struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Source struct {
		Type  string `json:"type"`
		Value string `json:"value"`
	} `json:"source"`

	// Before 1.0, a file had these in place of a source.
	Data     string `json:"data"`
	URL      string `json:"url"`
	Filename string `json:"filename"`
}

// Parts reads JSON that is neither a string nor a list of parts as its own text.
func (c Content) Parts() (parts []Part) {
	text := string(c)
	if json.Unmarshal(c, &text) != nil && json.Unmarshal(c, &parts) == nil && len(parts) > 0 && parts[0].Type != "" {
		return parts
	}
	return []Part{{Type: "text", Text: text}}
}

// Text returns the parts that are text, a line each.
func (c Content) Text() string {
	var texts []string
	for _, p := range c.Parts() {
		if p.Type == "text" {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}
