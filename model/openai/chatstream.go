package openai

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

type chatChunk struct {
	Choices []struct {
		Index        int             `json:"index"`
		Delta        chatDelta       `json:"delta"`
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage *chatUsage `json:"usage"`
	Groq  struct {
		Usage *chatUsage `json:"usage"`
		Error string     `json:"error"` // why the stream stopped early
	} `json:"x_groq"`
	Error  json.RawMessage `json:"error"`
	Object string          `json:"object"` // "error" if the chunk itself is one
}

type chatDelta struct {
	Content          json.RawMessage   `json:"content"`
	Refusal          json.RawMessage   `json:"refusal"`
	ReasoningContent json.RawMessage   `json:"reasoning_content"`
	Reasoning        json.RawMessage   `json:"reasoning"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details"`
	ToolCalls        []callFragment    `json:"tool_calls"`
}

// A reasoningDetail is a block of reasoning as OpenRouter passes it on, or a fragment of one.
type reasoningDetail struct {
	Type      string  `json:"type"`
	ID        string  `json:"id,omitempty"`
	Format    string  `json:"format,omitempty"`
	Index     *int    `json:"index,omitempty"`
	Text      *string `json:"text,omitempty"`
	Summary   *string `json:"summary,omitempty"`
	Data      string  `json:"data,omitempty"`
	Signature string  `json:"signature,omitempty"`
}

type chatUsage struct {
	Prompt            int64        `json:"prompt_tokens"`
	Completion        int64        `json:"completion_tokens"`
	Total             int64        `json:"total_tokens"`
	PromptDetails     tokenDetails `json:"prompt_tokens_details"`
	CompletionDetails tokenDetails `json:"completion_tokens_details"`
	CacheHit          int64        `json:"prompt_cache_hit_tokens"` // DeepSeek

	// OpenRouter states the cost. With the user's own upstream key, that is only its fee.
	Cost        json.RawMessage `json:"cost"`
	OwnKey      bool            `json:"is_byok"`
	CostDetails struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

func (u *chatUsage) usage() event.Usage {
	u.PromptDetails.Cached = cmp.Or(u.PromptDetails.Cached, u.CacheHit)
	// xAI and Gemini count reasoning in the total but not in the completion.
	usage := usageOf(u.Prompt, max(u.Completion, u.Total-u.Prompt), u.PromptDetails, u.CompletionDetails)
	var cost float64
	if wire.Present(u.Cost) && json.Unmarshal(u.Cost, &cost) == nil && cost >= 0 {
		if u.OwnKey {
			cost += u.CostDetails.Upstream
		}
		usage.Cost = cmp.Or(cost, wire.StatedFree)
	}
	return usage
}

// A chatParser gathers a reply from Chat Completions chunks.
type chatParser struct {
	emit            wire.Emitter
	text, reasoning wire.Text
	field           string // in which the reasoning comes
	details         []*detailDraft
	calls           callSorter
	refused         bool
	stop            event.Stop
	usage           event.Usage
}

func (p *chatParser) Parse(data []byte) (wire.Progress, error) {
	if string(bytes.TrimSpace(data)) == "[DONE]" {
		return wire.Ended, nil
	}
	var chunk chatChunk
	err := json.Unmarshal(data, &chunk)
	if u := cmp.Or(chunk.Usage, chunk.Groq.Usage); u != nil {
		p.usage = cmp.Or(u.usage(), p.usage)
	}
	if wire.Present(chunk.Error) || chunk.Object == "error" {
		return wire.Partial, wire.Failure(data)
	}
	if chunk.Groq.Error != "" {
		return wire.Partial, brokenOff(chunk.Groq.Error)
	}
	if err != nil {
		return wire.Partial, err
	}
	for _, choice := range chunk.Choices {
		if wire.Present(choice.Error) {
			return wire.Partial, wire.Failure(choice.Error)
		}
		if choice.Index != 0 {
			continue // an alternative that the user's extra fields asked for
		}
		if err := cmp.Or(p.add(choice.Delta), p.finish(choice.FinishReason)); err != nil {
			return wire.Partial, err
		}
	}
	if p.stop != "" {
		return wire.Whole, nil
	}
	return wire.Partial, nil
}

func (p *chatParser) add(d chatDelta) error {
	// A server that fills both fields says the same in each.
	if isText(d.ReasoningContent) {
		p.field = reasoningContent
		p.emit.Reasoning(p.reasoning.Add(d.ReasoningContent))
	} else if isText(d.Reasoning) {
		p.field = reasoningField
		p.emit.Reasoning(p.reasoning.Add(d.Reasoning))
	}
	for _, detail := range d.ReasoningDetails {
		p.addDetail(detail)
	}
	if isText(d.Refusal) {
		p.refused = true
		p.emit.Text(p.text.Add(d.Refusal))
	}
	for _, f := range d.ToolCalls {
		p.calls.add(f)
	}
	if bytes.HasPrefix(d.Content, []byte("[")) {
		return p.addBlocks(d.Content)
	}
	p.emit.Text(p.text.Add(d.Content))
	return nil
}

// isText reports whether value is a JSON string with something in it.
func isText(value json.RawMessage) bool { return len(value) > 2 && value[0] == '"' }

// addBlocks reads content that is a list, as from Mistral's reasoning models.
func (p *chatParser) addBlocks(content json.RawMessage) error {
	type text struct {
		Text json.RawMessage `json:"text"`
	}
	var blocks []struct {
		text
		Thinking []text `json:"thinking"`
	}
	err := json.Unmarshal(content, &blocks)
	for _, b := range blocks {
		for _, t := range b.Thinking {
			p.emit.Reasoning(p.reasoning.Add(t.Text))
		}
		p.emit.Text(p.text.Add(b.Text))
	}
	return err
}

// A detailDraft is a reasoningDetail that is still growing.
type detailDraft struct {
	reasoningDetail
	words []byte
}

// addDetail joins the fragments of a block, because its signature covers the
// whole text. A signature ends the block, and encrypted data comes in one piece.
func (p *chatParser) addDetail(d reasoningDetail) {
	var last *detailDraft
	if len(p.details) > 0 {
		last = p.details[len(p.details)-1]
	}
	sameIndex := last != nil && (last.Index == nil || d.Index == nil || *last.Index == *d.Index)
	if !sameIndex || last.Type != d.Type || last.Signature != "" || last.Data != "" {
		last = &detailDraft{reasoningDetail: d}
		p.details = append(p.details, last)
	}
	last.ID, last.Format = cmp.Or(last.ID, d.ID), cmp.Or(last.Format, d.Format)
	last.Text, last.Summary = cmp.Or(last.Text, d.Text), cmp.Or(last.Summary, d.Summary)
	last.Data, last.Signature = d.Data, d.Signature
	if words := cmp.Or(d.Text, d.Summary); words != nil {
		last.words = append(last.words, *words...)
	}
}

func (p *chatParser) finish(reason string) error {
	switch reason {
	case "":
	case "length", "model_length", "max_tokens":
		p.stop = event.StopLength
	case "content_filter":
		p.stop = event.StopRefused
	case "error", "abort", "network_error", "insufficient_system_resource":
		return brokenOff(reason)
	default: // whether there are calls is not the reason's to say
		p.stop = cmp.Or(p.stop, event.StopDone)
	}
	return nil
}

func brokenOff(reason string) error {
	return &model.Error{Fault: model.Transient, Message: "the provider broke off the reply with the reason " + reason}
}

func (p *chatParser) Reply() model.Reply {
	reply := model.Reply{Stop: cmp.Or(p.stop, event.StopDone), Usage: p.usage}
	if p.refused {
		reply.Stop = event.StopRefused
	}
	replay := chatReplay{Field: p.field}
	for _, d := range p.details {
		if words := cmp.Or(d.Text, d.Summary); words != nil {
			*words = string(d.words)
		}
		replay.Details = append(replay.Details, d.reasoningDetail)
	}
	if thought := p.reasoning.String(); thought != "" || replay.Details != nil {
		reply.Parts = append(reply.Parts, event.Part{Reasoning: thought, Replay: wire.Seal(chatFormat, replay)})
	}
	if text := p.text.String(); text != "" {
		reply.Parts = append(reply.Parts, event.Part{Text: text})
	}
	reply.Parts = append(reply.Parts, p.calls.parts()...)
	return reply
}
