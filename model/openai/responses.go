package openai

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

const responsesFormat = "responses"

// Responses returns a model that speaks the Responses API. The provider is
// asked to store nothing: reasoning comes back encrypted, and lives in the log.
func Responses(cfg model.Config) model.Model {
	return &responses{
		client: wire.NewClient(cfg, wire.Dialect{Provider: vendor, BaseURL: vendorURL, Route: "/responses", History: "input"}),
		id:     cfg.Model, maxOutput: cfg.MaxOutput,
	}
}

type responses struct {
	client    *wire.Client
	id        string
	maxOutput int
	preambles wire.Preambles
}

func (r *responses) Name() string { return r.client.Name() }

func (r *responses) Generate(ctx context.Context, req *model.Request, emit func(model.Delta)) (model.Reply, error) {
	return r.client.Stream(ctx, r.body(req), &responsesParser{emit: emit})
}

type responsesSettings struct {
	Model           string    `json:"model"`
	Stream          bool      `json:"stream"`
	Store           bool      `json:"store"` // true if left out
	Include         []string  `json:"include,omitempty"`
	Reasoning       reasoning `json:"reasoning,omitzero"`
	MaxOutputTokens int       `json:"max_output_tokens,omitempty"`
	PromptCacheKey  string    `json:"prompt_cache_key,omitempty"`
}

func (r *responses) settings(req *model.Request) responsesSettings {
	s := responsesSettings{Model: r.id, Stream: true, MaxOutputTokens: r.maxOutput, PromptCacheKey: cacheKey(req.Session)}
	if reasons(r.id) {
		s.Include = []string{"reasoning.encrypted_content"}
		s.Reasoning.Effort = req.Effort
		if req.Effort != "" && req.Effort != "none" {
			s.Reasoning.Summary = "auto"
		}
	}
	return s
}

func responsesPreamble(p *wire.Preamble, instructions string, tools []model.Tool) {
	type tool struct {
		Type string `json:"type"`
		function
		Strict bool `json:"strict"` // true if left out, which makes every argument required
	}
	if instructions != "" {
		p.Set("instructions", instructions)
	}
	var list []tool
	for _, t := range tools {
		list = append(list, tool{Type: "function", function: function{t.Name, t.Description, t.Schema}})
	}
	if list != nil {
		p.Set("tools", list)
	}
}

func (r *responses) body(req *model.Request) *wire.Body {
	body := r.client.NewBody(r.settings(req), r.preambles.For(req, responsesPreamble), len(req.Messages))
	comma := ""
	body.Walk(req.Messages, r, r.encode, func(_ model.Role, items []byte) {
		body.Add(comma, items)
		comma = ","
	})
	body.Add("]}", nil)
	return body
}

// An inputItem is an entry of the conversation. Only reasoning has an id: the
// id of any other item would refer to something that was never stored.
type inputItem struct {
	Type string `json:"type"`

	Role    string `json:"role,omitempty"`
	Content any    `json:"content,omitempty"` // a string or a list of inputPart
	Phase   string `json:"phase,omitempty"`

	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    any    `json:"output,omitempty"` // as Content

	ID               string          `json:"id,omitempty"`
	Summary          json.RawMessage `json:"summary,omitempty"`
	EncryptedContent string          `json:"encrypted_content,omitempty"`
}

type inputPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
	Filename string `json:"filename,omitempty"`
	FileData string `json:"file_data,omitempty"`
}

// responsesReplay is what a part keeps for the model that wrote it.
type responsesReplay struct {
	ID        string          `json:"id,omitempty"`
	Summary   json.RawMessage `json:"summary,omitempty"`
	Encrypted string          `json:"encrypted,omitempty"`
	Phase     string          `json:"phase,omitempty"` // whether a text was commentary or the answer
}

func (r *responses) encode(m *model.Message) ([]byte, error) {
	switch m.Role {
	case model.Assistant:
		return wire.MarshalItems(r.assistantItems(m))
	case model.Result:
		return rawjson.Marshal(inputItem{Type: "function_call_output", CallID: m.Call.ID, Output: inputContent(wire.Content(m))})
	}
	return rawjson.Marshal(inputItem{Type: "message", Role: "user", Content: inputContent(wire.Content(m))})
}

func inputContent(parts []event.Part) any {
	if text, files := wire.Split(parts); files == nil {
		return text
	}
	content := make([]inputPart, len(parts))
	for i, p := range parts {
		switch {
		case p.File == nil:
			content[i] = inputPart{Type: "input_text", Text: p.Text}
		case isImage(p.File):
			content[i] = inputPart{Type: "input_image", ImageURL: dataURL(p.File), Detail: "auto"}
		default:
			content[i] = inputPart{Type: "input_file", Filename: fileName(p.File), FileData: dataURL(p.File)}
		}
	}
	return content
}

func (r *responses) assistantItems(m *model.Message) []inputItem {
	var items []inputItem
	for _, p := range m.Parts {
		var replay responsesReplay
		if m.Model == r.Name() {
			replay, _ = wire.Unseal[responsesReplay](responsesFormat, p)
		}
		switch {
		case p.Call != nil:
			items = append(items, inputItem{
				Type: "function_call", CallID: p.Call.ID, Name: wire.ToolName(p.Call.Name), Arguments: string(wire.Args(p.Call)),
			})
		case !wire.Blank(p.Text):
			items = append(items, inputItem{Type: "message", Role: "assistant", Content: p.Text, Phase: replay.Phase})
		case replay.Encrypted != "":
			if !wire.Present(replay.Summary) {
				replay.Summary = json.RawMessage("[]") // required, even if empty
			}
			items = append(items, inputItem{Type: "reasoning", ID: replay.ID, Summary: replay.Summary, EncryptedContent: replay.Encrypted})
		}
	}
	// Reasoning is refused unless what it led to follows.
	for i, item := range slices.Backward(items) {
		if item.Type != "reasoning" {
			return items[:i+1]
		}
	}
	return nil
}
