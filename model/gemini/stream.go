package gemini

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

type chunk struct {
	Candidates []struct {
		Index   int `json:"index"`
		Content struct {
			Parts []fragment `json:"parts"`
		} `json:"content"`
		FinishReason  string `json:"finishReason"`
		FinishMessage string `json:"finishMessage"`
	} `json:"candidates"`
	PromptFeedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage usage           `json:"usageMetadata"`
	Error json.RawMessage `json:"error"`
}

// A fragment is a piece of text or of a thought, or a whole call.
type fragment struct {
	Text             json.RawMessage `json:"text"`
	Thought          bool            `json:"thought"`
	FunctionCall     *functionCall   `json:"functionCall"`
	ThoughtSignature string          `json:"thoughtSignature"`
}

// usage counts cached tokens inside the prompt, but thoughts beside the answer.
type usage struct {
	Prompt     int64 `json:"promptTokenCount"`
	ToolPrompt int64 `json:"toolUsePromptTokenCount"`
	Cached     int64 `json:"cachedContentTokenCount"`
	Answer     int64 `json:"candidatesTokenCount"`
	Thoughts   int64 `json:"thoughtsTokenCount"`
}

type draft struct {
	text      wire.Text
	thought   bool
	call      *functionCall
	signature string
}

// A parser gathers a reply from the chunks of streamGenerateContent. The
// format has no end marker: a reply is whole once it has a reason to finish.
type parser struct {
	emit  wire.Emitter
	parts []*draft
	reply model.Reply
}

func (p *parser) Parse(data []byte) (wire.Progress, error) {
	var c chunk
	err := json.Unmarshal(data, &c)
	if wire.Present(c.Error) {
		return wire.Partial, wire.Failure(data)
	}
	if err != nil {
		return wire.Partial, err
	}
	if u := c.Usage; u != (usage{}) {
		p.reply.Usage = event.Usage{
			Input: max(u.Prompt+u.ToolPrompt-u.Cached, 0), CacheRead: u.Cached,
			Output: u.Answer + u.Thoughts, Reasoning: u.Thoughts,
		}
	}
	if reason := c.PromptFeedback.BlockReason; reason != "" {
		p.reply.Stop, p.reply.Warning = event.StopRefused, "the prompt was blocked: "+reason
	}
	for _, candidate := range c.Candidates {
		if candidate.Index != 0 {
			continue // an alternative that the user's extra fields asked for
		}
		for _, f := range candidate.Content.Parts {
			p.add(f)
		}
		if err := p.finish(candidate.FinishReason, candidate.FinishMessage); err != nil {
			return wire.Partial, err
		}
	}
	if p.reply.Stop != "" {
		return wire.Whole, nil
	}
	return wire.Partial, nil
}

// add joins fragments of one kind, since the signature of a text often comes
// after it, on an empty fragment. No part takes a second signature.
func (p *parser) add(f fragment) {
	var last *draft
	if len(p.parts) > 0 {
		last = p.parts[len(p.parts)-1]
	}
	if f.FunctionCall != nil || last == nil || last.call != nil || last.thought != f.Thought || last.signature != "" && f.ThoughtSignature != "" {
		last = &draft{thought: f.Thought, call: f.FunctionCall}
		p.parts = append(p.parts, last)
	}
	last.signature = cmp.Or(last.signature, f.ThoughtSignature)
	if text := last.text.Add(f.Text); f.Thought {
		p.emit.Reasoning(text)
	} else {
		p.emit.Text(text)
	}
}

func (p *parser) finish(reason, message string) error {
	why := strings.TrimSpace(reason + " " + message)
	switch reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "STOP":
		p.reply.Stop = event.StopDone
	case "MAX_TOKENS", "CONTINUATION":
		p.reply.Stop = event.StopLength
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "OTHER":
		return &model.Error{Fault: model.Transient, Message: "the provider broke off the reply: " + why}
	case "MISSING_THOUGHT_SIGNATURE":
		return &model.Error{Fault: model.BadReasoning, Message: why}
	default: // SAFETY, RECITATION, BLOCKLIST and the other filters
		p.reply.Stop, p.reply.Warning = event.StopRefused, "the reply was blocked: "+why
	}
	return nil
}

func (p *parser) Reply() model.Reply {
	reply := p.reply
	for _, d := range p.parts {
		var part event.Part
		switch text := d.text.String(); {
		case d.call != nil:
			part.Call = &event.Call{ID: d.call.ID, Name: d.call.Name, Args: d.call.Args}
		case text == "":
			continue
		case d.thought:
			part.Reasoning = text
		default:
			part.Text = text
		}
		if d.signature != "" {
			part.Replay = wire.Seal(format, d.signature)
		}
		reply.Parts = append(reply.Parts, part)
	}
	return reply
}
