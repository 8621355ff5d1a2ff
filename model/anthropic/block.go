package anthropic

import (
	"encoding/json"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

// A block is a piece of a message that is sent.
type block struct {
	Type   string `json:"type"`
	Text   string `json:"text,omitempty"`
	Source source `json:"source,omitzero"`

	Thinking  *string `json:"thinking,omitempty"` // required in its block, even if empty
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string  `json:"tool_use_id,omitempty"`
	Content   []block `json:"content,omitempty"`
	IsError   bool    `json:"is_error,omitempty"`

	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// replay is what a part of reasoning keeps for the model that wrote it.
type replay struct {
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

// encode returns the blocks of m, and nothing if it has nothing to say to this model.
func (a *messages) encode(m *model.Message) ([]byte, error) {
	switch m.Role {
	case model.Assistant:
		return wire.MarshalItems(a.assistantBlocks(m))
	case model.Result:
		return rawjson.Marshal(block{Type: "tool_result", ToolUseID: m.Call.ID, Content: contentBlocks(m), IsError: m.Failed})
	}
	return wire.MarshalItems(contentBlocks(m))
}

func contentBlocks(m *model.Message) []block {
	var blocks []block
	for _, p := range wire.Content(m) {
		switch {
		case p.File == nil:
			blocks = append(blocks, block{Type: "text", Text: p.Text})
		case strings.HasPrefix(p.File.Type, "image/"):
			blocks = append(blocks, block{Type: "image", Source: source{"base64", p.File.Type, p.File.Data}})
		default:
			blocks = append(blocks, block{Type: "document", Source: source{"base64", p.File.Type, p.File.Data}})
		}
	}
	return blocks
}

func (a *messages) assistantBlocks(m *model.Message) []block {
	var blocks []block
	said := 0 // a message may not end in thinking
	for _, p := range m.Parts {
		switch r := a.replayOf(m, p); {
		case p.Call != nil:
			blocks = append(blocks, block{Type: "tool_use", ID: p.Call.ID, Name: wire.ToolName(p.Call.Name), Input: wire.Args(p.Call)})
			said = len(blocks)
		case !wire.Blank(p.Text):
			blocks = append(blocks, block{Type: "text", Text: p.Text})
			said = len(blocks)
		case r.Redacted != "":
			blocks = append(blocks, block{Type: "redacted_thinking", Data: r.Redacted})
		case r.Signature != "":
			blocks = append(blocks, block{Type: "thinking", Thinking: new(p.Reasoning), Signature: r.Signature})
		}
	}
	return blocks[:said]
}

// replayOf returns the zero value unless p is this model's own signed reasoning.
func (a *messages) replayOf(m *model.Message, p event.Part) (r replay) {
	if m.Model == a.Name() {
		r, _ = wire.Unseal[replay](format, p)
	}
	return r
}
