package agui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/toolcall"
)

const (
	maxMessages, maxResumes = 10_000, 256

	// The tools are stored with each turn, and the situation is sent to the model with each.
	maxTools, maxToolBytes = 64, 128 << 10
	maxSituation           = 256 << 10
	maxHistory             = 200 << 10

	// ownKey is Pawl's member of the state and of forwardedProps.
	ownKey = "pawl"
)

// A request is an input that has been checked.
type request struct {
	run.Input
	props struct {
		Project string `json:"project"`
		resource.Choices
	}
	tools json.RawMessage
	// situation is what the model is told of the client's instructions, context and state.
	situation string
}

func parse(in run.Input) (r request, err error) {
	r.Input, r.situation = in, situation(in)
	switch {
	case len(in.Messages) > maxMessages || len(in.Resume) > maxResumes:
		return r, resource.Invalidf("a run has at most %d messages and %d entries in resume", maxMessages, maxResumes)
	case len(r.situation) > maxSituation:
		return r, resource.Invalidf("the state, the context and the system messages are over the limit of %d KiB in all", maxSituation>>10)
	}
	for _, entry := range in.Resume {
		if entry.InterruptID == "" || !slices.Contains([]string{"", "resolved", cancelled}, entry.Status) {
			return r, resource.Invalidf("an entry of resume needs an interruptId, and the status resolved or cancelled")
		}
	}
	if props := in.Prop(ownKey); props != nil {
		decoder := json.NewDecoder(bytes.NewReader(props))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&r.props); err != nil {
			return r, resource.Invalidf("forwardedProps.pawl takes a project and the choices of a session: %v", err)
		}
	}
	r.tools, err = encodeTools(in.Tools)
	return r, err
}

func encodeTools(tools []app.ClientTool) (json.RawMessage, error) {
	if len(tools) == 0 {
		return nil, nil
	} else if len(tools) > maxTools {
		return nil, resource.Invalidf("a run has at most %d tools", maxTools)
	}
	for i, t := range tools {
		if !toolcall.IsName(t.Name) {
			return nil, resource.Invalidf("the tool %.80q: a name is up to 64 letters, digits, _ and -, and starts with a letter or _", t.Name)
		} else if slices.ContainsFunc(tools[:i], func(other app.ClientTool) bool { return other.Name == t.Name }) {
			return nil, resource.Invalidf("two tools are named %q", t.Name)
		}
		var schema map[string]json.RawMessage
		if !run.IsNull(t.Parameters) && (json.Unmarshal(t.Parameters, &schema) != nil || !isShallow(t.Parameters)) {
			return nil, resource.Invalidf("the tool %q: its parameters are a JSON Schema, which is an object at most 100 levels deep", t.Name)
		} else if len(schema) == 0 {
			tools[i].Parameters = nil
		}
	}
	encoded, err := json.Marshal(tools)
	if len(encoded) > maxToolBytes {
		return nil, resource.Invalidf("the tools are over the limit of %d KiB in all", maxToolBytes>>10)
	}
	return encoded, err
}

// isShallow keeps out what would make the log too deep for encoding/json, which stops at 10,000 levels.
func isShallow(value []byte) bool {
	const room = 9900
	return json.Valid(slices.Concat(bytes.Repeat([]byte("["), room), value, bytes.Repeat([]byte("]"), room)))
}

func situation(in run.Input) string {
	var sections []string
	for _, m := range in.Messages {
		if m.Instructs() {
			sections = append(sections, "[Instructions from the user's application]\n"+m.Content.Text())
		}
	}
	for _, c := range in.Context {
		sections = append(sections, fmt.Sprintf("[Context from the user's application: %s]\n%s", c.Description, c.Value.Text()))
	}
	state := in.State
	if members, ok := run.StateWith(state, ownKey, nil); ok {
		delete(members, ownKey)
		state, _ = json.Marshal(members) // it was JSON
	}
	if string(state) != "{}" {
		sections = append(sections, "[The state of the user's application]\n"+string(state))
	}
	return strings.Join(sections, "\n\n")
}

// history returns the conversation that a thread had before it came to this server.
func history(messages []run.Message) string {
	var lines []string
	for _, m := range messages {
		if text := m.Content.Text(); text != "" && (m.Role == run.User || m.Role == run.Assistant || m.Role == run.Tool) {
			lines = append(lines, fmt.Sprintf("<%s>\n%s\n</%[1]s>", m.Role, text))
		}
		for _, c := range m.ToolCalls {
			lines = append(lines, fmt.Sprintf("<call tool=%q>%s</call>", c.Function.Name, c.Function.Arguments))
		}
	}
	if lines == nil {
		return ""
	}
	return "[The conversation before this message]\n" + digest.Clip(strings.Join(lines, "\n"), maxHistory, "\n[…]\n")
}
