package command

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/claude"
	"github.com/pawl-runtime/pawl/policy"
)

// An input is what a command reads.
type input struct {
	Event      Event  `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Turn       string `json:"prompt_id,omitempty"`
	Transcript string `json:"transcript_path"`
	Dir        string `json:"cwd"`
	Mode       string `json:"permission_mode"`
	Agent      string `json:"agent_id,omitempty"`
	AgentType  string `json:"agent_type,omitempty"`

	Source string  `json:"source,omitempty"`
	Model  string  `json:"model,omitempty"`
	Prompt *string `json:"prompt,omitempty"`

	Step  int         `json:"step,omitempty"`
	Tools []string    `json:"tools,omitzero"`
	Usage event.Usage `json:"usage,omitzero"`

	Tool        string    `json:"tool_name,omitempty"`
	ToolInput   object    `json:"tool_input,omitzero"`
	BrokenInput string    `json:"broken_input,omitempty"`
	Call        string    `json:"tool_use_id,omitempty"`
	Response    *response `json:"tool_response,omitempty"`
	Error       string    `json:"error,omitempty"`

	StopHookActive  *bool   `json:"stop_hook_active,omitempty"`
	LastMessage     *string `json:"last_assistant_message,omitempty"`
	AgentTranscript string  `json:"agent_transcript_path,omitempty"`
}

func inputOf(t hook.Turn) input {
	in := input{
		Session: t.Session, Turn: t.ID, Transcript: os.DevNull, Dir: t.Settings.Dir, Mode: claude.ModeName(policy.Mode(t.Settings.Mode)),
	}
	if isChild(t) {
		// The binary records a named agent as pawl/NAME.
		in.Agent, in.AgentType = t.Session, t.Settings.Agent[strings.LastIndexByte(t.Settings.Agent, '/')+1:]
	}
	return in
}

func isChild(t hook.Turn) bool { return t.Settings.Parent.Session != "" }

// A response is a tool's result. Its text is Stdout for a command, and otherwise Content.
type response struct {
	Success  bool    `json:"success"`
	FilePath string  `json:"filePath,omitempty"`
	Content  *string `json:"content,omitempty"`
	Stdout   *string `json:"stdout,omitempty"`
	Stderr   *string `json:"stderr,omitempty"`
}

// An output is what a command said, by its exit code and on both its streams.
type output struct {
	Continue                  *bool
	StopReason, SystemMessage string
	Decision, Reason          string
	specific                  `json:"hookSpecificOutput"`

	plain  string // standard output that is no JSON
	failed bool   // it is required, and gave no answer
}

type specific struct {
	AdditionalContext string

	PermissionDecision, PermissionDecisionReason string
	UpdatedInput                                 object

	UpdatedToolOutput, UpdatedMCPToolOutput json.RawMessage

	// These are Pawl's own.
	UpdatedPrompt, UpdatedAnswer *string
	Tools, DisallowedTools       []string
	Model, Effort                string
}

func (o output) blocks() bool { return o.Decision == "block" }

func (o output) why() string { return cmp.Or(o.Reason, "A hook blocked this, and gave no reason.") }

// stop returns why the turn is to end, if it is.
func (o output) stop() string {
	if o.Continue == nil || *o.Continue {
		return ""
	}
	return cmp.Or(o.StopReason, "a hook stopped the turn")
}

// textOf returns the text of a replaced result, in whichever of the usual shapes it came.
func textOf(raw json.RawMessage) string {
	var text string
	var blocks []struct{ Text string }
	var fields object
	switch {
	case json.Unmarshal(raw, &text) == nil:
		return text
	case json.Unmarshal(raw, &blocks) == nil:
		for _, b := range blocks {
			text = join(text, b.Text)
		}
		return text
	case json.Unmarshal(raw, &fields) != nil:
	case fields["stdout"] != nil:
		return join(fields.text("stdout"), fields.text("stderr"))
	case fields["content"] != nil:
		return textOf(fields["content"])
	}
	return string(raw)
}

func join(a, b string) string {
	if b = strings.TrimSpace(b); a == "" || b == "" {
		return a + b
	}
	return a + "\n\n" + b
}
