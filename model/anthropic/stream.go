package anthropic

import (
	"cmp"
	"encoding/json"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

type streamEvent struct {
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Message struct {
		Usage usage `json:"usage"`
	} `json:"message"`
	ContentBlock fragment        `json:"content_block"`
	Delta        fragment        `json:"delta"`
	Usage        usage           `json:"usage"`
	Error        json.RawMessage `json:"error"`
}

// A fragment is the start of a block, a piece of one, or the end of the message.
type fragment struct {
	Type        string          `json:"type"`
	Text        json.RawMessage `json:"text"`
	Thinking    json.RawMessage `json:"thinking"`
	Signature   string          `json:"signature"`
	Data        string          `json:"data"`
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Input       json.RawMessage `json:"input"`
	PartialJSON json.RawMessage `json:"partial_json"`

	StopReason  string `json:"stop_reason"`
	StopDetails struct {
		Explanation string `json:"explanation"`
	} `json:"stop_details"`
}

// usage holds running totals, and leaves out those that have not changed. Its
// input does not include cached tokens.
type usage struct {
	Input      *int64 `json:"input_tokens"`
	Output     int64  `json:"output_tokens"`
	CacheRead  int64  `json:"cache_read_input_tokens"`
	CacheWrite int64  `json:"cache_creation_input_tokens"`
	Details    struct {
		Thinking int64 `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

func (u usage) update(total *event.Usage) {
	// Gateways write zero for what they leave out, so no input is believed only of a cached prompt.
	if u.Input != nil && *u.Input+u.CacheRead+u.CacheWrite > 0 {
		total.Input = *u.Input
	}
	total.Output = cmp.Or(u.Output, total.Output)
	total.CacheRead = cmp.Or(u.CacheRead, total.CacheRead)
	total.CacheWrite = cmp.Or(u.CacheWrite, total.CacheWrite)
	total.Reasoning = cmp.Or(u.Details.Thinking, total.Reasoning)
}

type draft struct {
	start                fragment
	text, thinking, args wire.Text
	signature            string
}

// A parser gathers a reply from the events of the Messages API.
type parser struct {
	emit    wire.Emitter
	blocks  []*draft
	byIndex map[int]*draft
	reply   model.Reply
}

func (p *parser) Parse(data []byte) (wire.Progress, error) {
	var e streamEvent
	err := json.Unmarshal(data, &e)
	if e.Type == "error" || wire.Present(e.Error) {
		return wire.Partial, wire.Failure(data)
	}
	if err != nil {
		return wire.Partial, err
	}
	switch e.Type {
	case "message_start":
		e.Message.Usage.update(&p.reply.Usage)
	case "content_block_start":
		p.add(p.open(e.Index, e.ContentBlock), e.ContentBlock)
	case "content_block_delta":
		b := p.byIndex[e.Index]
		if b == nil {
			b = p.open(e.Index, fragment{})
		}
		p.add(b, e.Delta)
	case "message_delta":
		e.Usage.update(&p.reply.Usage)
		switch e.Delta.StopReason {
		case "max_tokens", "model_context_window_exceeded", "pause_turn":
			p.reply.Stop = event.StopLength
		case "schema_enforcement_failed": // its calls must not run
			return wire.Partial, &model.Error{Fault: model.Transient, Message: "the reply did not match its schema"}
		case "refusal":
			p.reply.Stop, p.reply.Warning = event.StopRefused, e.Delta.StopDetails.Explanation
		}
	case "message_stop":
		return wire.Ended, nil
	}
	return wire.Partial, nil
}

// open starts a block. It takes over its index, since some gateways give every block the same.
func (p *parser) open(index int, start fragment) *draft {
	if p.byIndex == nil {
		p.byIndex = map[int]*draft{}
	}
	b := &draft{start: start}
	p.blocks, p.byIndex[index] = append(p.blocks, b), b
	return b
}

func (p *parser) add(b *draft, f fragment) {
	p.emit.Text(b.text.Add(f.Text))
	p.emit.Reasoning(b.thinking.Add(f.Thinking))
	b.args.Add(f.PartialJSON)
	b.signature += f.Signature
}

func (p *parser) Reply() model.Reply {
	reply := p.reply
	reply.Stop = cmp.Or(reply.Stop, event.StopDone)
	for _, b := range p.blocks {
		var part event.Part
		switch {
		case b.start.Type == "tool_use":
			// The input at the start is an empty placeholder, unless the server does not stream it.
			if b.args.String() == "" && string(b.start.Input) != "{}" {
				b.args.Add(b.start.Input)
			}
			part.Call = &event.Call{ID: b.start.ID, Name: b.start.Name, Args: []byte(b.args.String())}
		case b.start.Type == "redacted_thinking":
			part.Replay = wire.Seal(format, replay{Redacted: b.start.Data})
		case b.signature != "":
			part.Reasoning, part.Replay = b.thinking.String(), wire.Seal(format, replay{Signature: b.signature})
		case b.thinking.String() != "":
			part.Reasoning = b.thinking.String()
		case b.text.String() != "":
			part.Text = b.text.String()
		default:
			continue
		}
		reply.Parts = append(reply.Parts, part)
	}
	return reply
}
