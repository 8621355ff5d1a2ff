// Package anthropic speaks Anthropic's Messages API.
//
//	m := anthropic.New(model.Config{Model: "claude-sonnet-4-6", Key: os.Getenv("ANTHROPIC_API_KEY")})
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

const (
	format = "anthropic"
	// defaultMaxOutput is for a config without a limit, which the format requires.
	defaultMaxOutput = 16384
)

// New returns a model that speaks the Messages API, with prompt caching on.
func New(cfg model.Config) model.Model {
	return &messages{
		client: wire.NewClient(cfg, wire.Dialect{
			Provider: "anthropic", BaseURL: "https://api.anthropic.com", Route: "/v1/messages", History: "messages",
			KeyHeader: "X-Api-Key", Headers: map[string]string{"Anthropic-Version": "2023-06-01"},
		}),
		id: cfg.Model, maxOutput: cmp.Or(cfg.MaxOutput, defaultMaxOutput), style: styleOf(cfg.Model),
	}
}

type messages struct {
	client    *wire.Client
	id        string
	maxOutput int
	style     thinkingStyle
	preambles wire.Preambles
}

func (a *messages) Name() string { return a.client.Name() }

func (a *messages) Generate(ctx context.Context, req *model.Request, emit func(model.Delta)) (model.Reply, error) {
	return a.client.Stream(ctx, a.body(req), &parser{emit: emit})
}

type settings struct {
	Model        string   `json:"model"`
	Stream       bool     `json:"stream"`
	MaxTokens    int      `json:"max_tokens"`
	Thinking     thinking `json:"thinking,omitzero"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
}

func preamble(p *wire.Preamble, instructions string, tools []model.Tool) {
	type tool struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		InputSchema json.RawMessage `json:"input_schema"`
	}
	var list []tool
	for _, t := range tools {
		list = append(list, tool{t.Name, t.Description, t.Schema})
	}
	if list != nil {
		p.Set("tools", list)
	}
	if instructions != "" {
		// Tools come before instructions in the cache, so this mark shares both among sessions.
		p.Set("system", []block{{Type: "text", Text: instructions, CacheControl: json.RawMessage(ephemeral)}})
	}
}

const ephemeral = `{"type":"ephemeral"}`

// body joins neighbours of one side into one message, as the format wants: a
// step's results and what the user said after them are all the user's.
func (a *messages) body(req *model.Request) *wire.Body {
	s := settings{Model: a.id, Stream: true, MaxTokens: a.maxOutput}
	s.Thinking, s.OutputConfig.Effort = a.thinking(req)
	body := a.client.NewBody(s, a.preambles.For(req, preamble), len(req.Messages)+4)

	latest, previous := cacheMarks(req.Messages)
	encode, started, wasAssistant := a.encode, false, false
	for i, m := range req.Messages {
		blocks := body.Encoded(m, a, encode)
		if len(blocks) == 0 {
			continue
		}
		glue, isAssistant := ",", m.Role == model.Assistant
		switch {
		case !started:
			glue = `{"role":"user","content":[`
		case isAssistant && !wasAssistant:
			glue = `]},{"role":"assistant","content":[`
		case !isAssistant && wasAssistant:
			glue = `]},{"role":"user","content":[`
		}
		started, wasAssistant = true, isAssistant
		if i == latest || i == previous {
			// The mark moves at every step, so it goes beside the encoded block and not in it.
			body.Add(glue, blocks[:len(blocks)-1])
			body.Add(`,"cache_control":`+ephemeral+`}`, nil)
		} else {
			body.Add(glue, blocks)
		}
	}
	if started {
		body.Add("]}", nil)
	}
	body.Add("]}", nil)
	return body
}

// cacheMarks returns the messages at which this request and the one before it
// ended, or -1. The first mark writes the cache. The second reads it, which the
// first does only if the step between them has fewer than twenty blocks.
func cacheMarks(history []*model.Message) (latest, previous int) {
	before := func(i int, assistant bool) int {
		for i >= 0 && (history[i].Role == model.Assistant) == assistant {
			i--
		}
		return i
	}
	latest = before(len(history)-1, true)
	return latest, before(before(latest, false), true)
}
