package openai

import (
	"context"
	"encoding/json"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

const chatFormat = "chat"

// Chat returns a model that speaks Chat Completions. It allows for the oddities
// of the provider that cfg names, such as "deepseek", "mistral" or "openrouter".
func Chat(cfg model.Config) model.Model {
	return &chat{
		client: wire.NewClient(cfg, wire.Dialect{Provider: vendor, BaseURL: vendorURL, Route: "/chat/completions", History: "messages"}),
		id:     cfg.Model, maxOutput: cfg.MaxOutput, quirks: quirksOf(cfg),
	}
}

type chat struct {
	client    *wire.Client
	id        string
	maxOutput int
	quirks    quirks
	preambles wire.Preambles
}

func (c *chat) Name() string { return c.client.Name() }

func (c *chat) Generate(ctx context.Context, req *model.Request, emit func(model.Delta)) (model.Reply, error) {
	return c.client.Stream(ctx, c.body(req), &chatParser{emit: emit})
}

type chatSettings struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
	MaxTokens           int       `json:"max_tokens,omitempty"`
	MaxCompletionTokens int       `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string    `json:"reasoning_effort,omitempty"`
	Reasoning           reasoning `json:"reasoning,omitzero"`
	Thinking            kind      `json:"thinking,omitzero"`
	PromptCacheKey      string    `json:"prompt_cache_key,omitempty"`
	CacheControl        kind      `json:"cache_control,omitzero"`
}

type reasoning struct {
	Effort  string `json:"effort"`
	Summary string `json:"summary,omitempty"`
}

type kind struct {
	Type string `json:"type"`
}

func (c *chat) settings(req *model.Request) chatSettings {
	s := chatSettings{Model: c.id, Stream: true}
	s.StreamOptions.IncludeUsage = !c.quirks.noStreamOptions
	if c.quirks.completionTokens {
		s.MaxCompletionTokens = c.maxOutput
	} else {
		s.MaxTokens = c.maxOutput
	}
	switch {
	case !reasons(c.id):
	case c.quirks.effortObject:
		s.Reasoning.Effort = req.Effort
	case c.quirks.thinkingSwitch && req.Effort == "none":
		s.Thinking.Type = "disabled"
	default:
		s.ReasoningEffort = req.Effort
	}
	if c.quirks.cacheKey {
		s.PromptCacheKey = cacheKey(req.Session)
	}
	if c.quirks.cacheControl {
		s.CacheControl.Type = "ephemeral"
	}
	return s
}

func chatPreamble(p *wire.Preamble, instructions string, tools []model.Tool) {
	type tool struct {
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	if instructions != "" {
		p.SetLead(chatMessage{Role: "system", Content: instructions})
	}
	var list []tool
	for _, t := range tools {
		list = append(list, tool{"function", function{t.Name, t.Description, t.Schema}})
	}
	if list != nil {
		p.Set("tools", list)
	}
}

func (c *chat) body(req *model.Request) *wire.Body {
	preamble := c.preambles.For(req, chatPreamble)
	body := c.client.NewBody(c.settings(req), preamble, len(req.Messages)+4)
	comma, last := "", model.Role("")
	add := func(role model.Role, message []byte) {
		if filler := bridge(last, role); c.quirks.alternate && filler != "" {
			body.Add(filler, nil)
		}
		body.Add(comma, message)
		comma, last = ",", role
	}
	if preamble.Lead != nil {
		add("", preamble.Lead)
	}
	body.Walk(req.Messages, c, c.encode, add)
	body.Add("]}", nil)
	return body
}

// bridge returns the message that makes two neighbours take turns, if they do
// not. Merging them instead would change a message that the server has cached.
func bridge(last, next model.Role) string {
	switch {
	case next == model.User && (last == model.User || last == model.Result):
		return `,{"role":"assistant","content":"Noted."}`
	case next == model.Assistant && last == model.Assistant:
		return `,{"role":"user","content":"Go on."}`
	}
	return ""
}

type chatMessage struct {
	Role string `json:"role"`
	// Content is a string unless there are files: some servers take nothing else.
	Content          any               `json:"content"`
	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details,omitempty"`
	ToolCalls        []chatCall        `json:"tool_calls,omitempty"`
	ToolCallID       string            `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type chatPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
	File struct {
		Filename string `json:"filename"`
		FileData string `json:"file_data"`
	} `json:"file,omitzero"`
	DocumentURL string `json:"document_url,omitempty"`
}

// chatReplay is what a part keeps for the model that wrote it.
type chatReplay struct {
	Field   string            `json:"field,omitempty"`   // in which the reasoning came
	Details []reasoningDetail `json:"details,omitempty"` // OpenRouter's signed reasoning
	Extra   json.RawMessage   `json:"extra,omitempty"`   // Gemini's signature of a call
}

// encode returns nothing for a message that has nothing to say to this model.
func (c *chat) encode(m *model.Message) ([]byte, error) {
	switch m.Role {
	case model.Assistant:
		return c.encodeAssistant(m)
	case model.Result:
		text, files := wire.Split(wire.Content(m))
		result, err := rawjson.Marshal(chatMessage{Role: "tool", Content: text, ToolCallID: c.quirks.callID(m.Call.ID)})
		if err != nil || files == nil {
			return result, err
		}
		parts := []event.Part{{Text: wire.Caption(m.Call)}}
		for _, f := range files {
			parts = append(parts, event.Part{File: f})
		}
		attachment, err := c.encodeUser(parts)
		return wire.WithAttachment(result, attachment), err
	}
	return c.encodeUser(wire.Content(m))
}

func (c *chat) encodeUser(parts []event.Part) ([]byte, error) {
	if text, files := wire.Split(parts); files == nil {
		return rawjson.Marshal(chatMessage{Role: "user", Content: text})
	}
	content := make([]chatPart, len(parts))
	for i, p := range parts {
		switch out := &content[i]; {
		case p.File == nil:
			out.Type, out.Text = "text", p.Text
		case isImage(p.File):
			out.Type, out.ImageURL.URL = "image_url", dataURL(p.File)
		case c.quirks.documentURL:
			out.Type, out.DocumentURL = "document_url", dataURL(p.File)
		default:
			out.Type, out.File.Filename, out.File.FileData = "file", fileName(p.File), dataURL(p.File)
		}
	}
	return rawjson.Marshal(chatMessage{Role: "user", Content: content})
}

func (c *chat) encodeAssistant(m *model.Message) ([]byte, error) {
	// Content is "" rather than null beside calls, because chat templates fail on null.
	text, _ := wire.Split(m.Parts)
	out := chatMessage{Role: "assistant", Content: text}
	if c.quirks.needsReasoning {
		out.ReasoningContent = new("")
	}
	for _, p := range m.Parts {
		var replay chatReplay
		if m.Model == c.Name() {
			replay, _ = wire.Unseal[chatReplay](chatFormat, p)
		}
		switch {
		case p.Call != nil:
			call := chatCall{ID: c.quirks.callID(p.Call.ID), Type: "function", ExtraContent: replay.Extra}
			call.Function.Name, call.Function.Arguments = wire.ToolName(p.Call.Name), string(wire.Args(p.Call))
			out.ToolCalls = append(out.ToolCalls, call)
		case replay.Details != nil:
			out.ReasoningDetails = replay.Details
		case replay.Field != c.quirks.echo:
		case replay.Field == reasoningContent:
			out.ReasoningContent = new(p.Reasoning)
		default:
			out.Reasoning = p.Reasoning
		}
	}
	if text == "" && out.ToolCalls == nil {
		return nil, nil
	}
	return rawjson.Marshal(out)
}
