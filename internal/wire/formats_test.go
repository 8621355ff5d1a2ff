package wire_test

import (
	"errors"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/anthropic"
	"github.com/pawl-runtime/pawl/model/gemini"
	"github.com/pawl-runtime/pawl/model/openai"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A format is a wire format with just enough of its events to test what all must do alike.
type format struct {
	name             string
	open             wiretest.Open
	route, keyHeader string
	text, call       string   // events, with $ for a fragment of text or a tool's name
	end              []string // the events that complete a reply of 100 tokens in and 10 out
}

func formats() []format {
	return []format{{
		name: "chat", open: openai.Chat, route: "/chat/completions", keyHeader: "Authorization",
		text: `{"choices":[{"delta":{"content":"$"}}]}`,
		call: `{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"$","arguments":"{}"}}]}}]}`,
		end:  []string{`{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":100,"completion_tokens":10}}`, `[DONE]`},
	}, {
		name: "responses", open: openai.Responses, route: "/responses", keyHeader: "Authorization",
		text: `{"type":"response.output_text.delta","delta":"$"}`,
		call: `{"type":"response.output_item.done","item":{"type":"function_call","call_id":"c","name":"$","arguments":"{}"}}`,
		end:  []string{`{"type":"response.completed","response":{"usage":{"input_tokens":100,"output_tokens":10}}}`},
	}, {
		name: "anthropic", open: anthropic.New, route: "/v1/messages", keyHeader: "X-Api-Key",
		text: `{"type":"content_block_delta","delta":{"type":"text_delta","text":"$"}}`,
		call: `{"type":"content_block_start","content_block":{"type":"tool_use","id":"c","name":"$","input":{}}}`,
		end: []string{
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":100,"output_tokens":10}}`,
			`{"type":"message_stop"}`,
		},
	}, {
		name: "gemini", open: gemini.New, route: "/v1beta/models/m:streamGenerateContent?alt=sse", keyHeader: "X-Goog-Api-Key",
		text: `{"candidates":[{"content":{"parts":[{"text":"$"}]}}]}`,
		call: `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"$","args":{}}}]}}]}`,
		end:  []string{`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":10}}`},
	}}
}

func eachFormat(t *testing.T, test func(*testing.T, format)) {
	for _, f := range formats() {
		t.Run(f.name, func(t *testing.T) { test(t, f) })
	}
}

// says returns the events for fragments of text, which are already escaped.
func (f format) says(fragments ...string) (stream string) {
	for _, s := range fragments {
		stream += wiretest.Events(strings.Replace(f.text, "$", s, 1))
	}
	return stream
}

func (f format) reply(fragments ...string) string {
	return f.says(fragments...) + wiretest.Events(f.end...)
}

func (f format) at(s *wiretest.Server, cfg model.Config) model.Model {
	cfg.Provider, cfg.Model, cfg.BaseURL = "p", "m", s.URL
	return f.open(cfg)
}

func hello() *model.Request { return wiretest.Ask(wiretest.User("Hi.")) }

func wantFault(t *testing.T, err error, fault model.Fault, words string) model.Error {
	t.Helper()
	e, ok := errors.AsType[*model.Error](err)
	if !ok {
		t.Fatalf("got %v, want a model.Error", err)
	}
	if e.Fault != fault || !strings.Contains(e.Message, words) {
		t.Errorf("got %s: %v, want %s with %q", e.Fault, e, fault, words)
	}
	return *e
}

func wantText(t *testing.T, m model.Model, want string) model.Reply {
	t.Helper()
	var streamed strings.Builder
	reply, err := m.Generate(t.Context(), hello(), func(d model.Delta) { streamed.WriteString(d.Text) })
	if got := wiretest.Describe(reply.Parts); err != nil || got != want || streamed.String() != want {
		t.Errorf("got %.80q, streamed %.80q and %v, want %.80q", got, streamed.String(), err, want)
	}
	return reply
}
