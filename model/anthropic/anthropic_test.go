package anthropic

import (
	"errors"
	"testing"

	"go.uber.org/goleak"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	start = `{"type":"message_start","message":{"usage":` +
		`{"input_tokens":10,"output_tokens":1,"cache_read_input_tokens":60,"cache_creation_input_tokens":30}}}`
	stop = `{"type":"message_stop"}`
)

func stream() []string {
	return []string{
		start,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":" Hm.\n"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"SIG"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"RED"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"signature_delta","signature":"HIDDEN"}}`,
		`{"type":"content_block_start","index":3,"content_block":{"type":"text","text":"Looking."}}`,
		`{"type":"content_block_start","index":4,"content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}`,
		`{"type":"content_block_delta","index":4,"delta":{"type":"input_json_delta","partial_json":"{\"x\":"}}`,
		`{"type":"content_block_delta","index":4,"delta":{"type":"input_json_delta","partial_json":"1}"}}`,
		`{"type":"content_block_start","index":4,"content_block":{"type":"tool_use","id":"b","name":"f","input":{"x":2}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":0,"output_tokens":9,"output_tokens_details":{"thinking_tokens":4}}}`,
		stop,
	}
}

func TestThinkingGoesBackUntouchedToItsAuthorAlone(t *testing.T) {
	reply, err := wiretest.Parse(t, New, model.Config{}, stream()...)
	if want := (event.Usage{Input: 10, Output: 9, CacheRead: 60, CacheWrite: 30, Reasoning: 4, Unpriced: true}); err != nil || reply.Usage != want {
		t.Fatalf("got %+v, %v", reply.Usage, err)
	}
	after := func(author string, parts ...event.Part) wiretest.JSON {
		return wiretest.Sent(t, New, model.Config{}, wiretest.Ask(wiretest.User("Hi."), wiretest.Assistant(author, parts...)))
	}
	after("anthropic/m", reply.Parts...).Want(t, "messages.1.content", `[
		{"type":"thinking","thinking":" Hm.\n","signature":"SIG"},
		{"type":"redacted_thinking","data":"RED"},
		{"type":"thinking","thinking":"","signature":"HIDDEN"},
		{"type":"text","text":"Looking."},
		{"type":"tool_use","id":"a","name":"f","input":{"x":1}},
		{"type":"tool_use","id":"b","name":"f","input":{"x":2}}]`)
	after("anthropic/other", reply.Parts...).Want(t, "messages.1.content.0", `{"type":"text","text":"Looking."}`)
	after("anthropic/m", reply.Parts[:3]...).Want(t, "messages.1", "") // thinking that led to nothing
}

func TestNeighboursMergeAndTheLastTwoRequestsAreMarkedForTheCache(t *testing.T) {
	a, b := wiretest.Call("a", "f", `{}`), wiretest.Call("b", "f", `{}`)
	failed := wiretest.Result(b, "No.")
	failed.Failed = true
	req := wiretest.Ask(wiretest.User("Old."), wiretest.Assistant("", event.Part{Text: "Yes."}), wiretest.User("Look.", wiretest.PDF()),
		wiretest.Assistant("", a, b), wiretest.Result(a, "A.", wiretest.Image()), failed, wiretest.User("Well?"))
	req.Instructions, req.Tools = "Be brief.", []model.Tool{{Name: "f"}}
	body := wiretest.Sent(t, New, model.Config{}, req)
	body.Want(t, "max_tokens", "16384")
	body.Want(t, "tools", `[{"name":"f","input_schema":{"type":"object","properties":{}}}]`)
	body.Want(t, "system", `[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}]`)
	body.Want(t, "messages", `[
		{"role":"user","content":[{"type":"text","text":"Old."}]},
		{"role":"assistant","content":[{"type":"text","text":"Yes."}]},
		{"role":"user","content":[{"type":"text","text":"Look."},
			{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"UERG"},"cache_control":{"type":"ephemeral"}}]},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}},{"type":"tool_use","id":"b","name":"f","input":{}}]},
		{"role":"user","content":[
			{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"A."},
				{"type":"image","source":{"type":"base64","media_type":"image/png","data":"UE5H"}}]},
			{"type":"tool_result","tool_use_id":"b","is_error":true,"content":[{"type":"text","text":"No."}]},
			{"type":"text","text":"Well?","cache_control":{"type":"ephemeral"}}]}]`)
}

func TestEffortBecomesWhatTheModelTakes(t *testing.T) {
	const adaptive = `{"type":"adaptive","display":"summarized"}`
	for _, c := range []struct {
		model, effort    string
		maxOutput        int
		thinking, output string
	}{
		{"claude-sonnet-4-5", "", 0, ``, ``},
		{"claude-sonnet-4-5", "none", 0, ``, ``},
		{"claude-sonnet-4-5", "low", 0, `{"type":"enabled","budget_tokens":4096}`, ``},
		{"claude-opus-4-20250514", "max", 8000, `{"type":"enabled","budget_tokens":6000}`, ``},
		{"claude-3-7-sonnet-latest", "minimal", 0, `{"type":"enabled","budget_tokens":1024}`, ``},
		{"claude-haiku-4-5", "high", 1000, ``, ``},
		{"claude-3-5-haiku-latest", "high", 0, ``, ``},
		{"anthropic/claude-sonnet-4.6", "xhigh", 0, adaptive, `"high"`},
		{"claude-opus-4-7", "xhigh", 0, adaptive, `"xhigh"`},
		{"claude-opus-4-7", "minimal", 0, adaptive, `"low"`},
		{"claude-opus-4-7", "none", 0, ``, ``},
		{"claude-fable-5", "none", 0, adaptive, `"low"`},
		{"glm-5", "low", 0, `{"type":"enabled","budget_tokens":4096}`, ``},
	} {
		t.Run(c.model+" "+c.effort, func(t *testing.T) {
			req := wiretest.Ask(wiretest.User("Hi."))
			req.Effort = c.effort
			body := wiretest.Sent(t, New, model.Config{Model: c.model, MaxOutput: c.maxOutput}, req)
			body.Want(t, "thinking", c.thinking)
			body.Want(t, "output_config.effort", c.output)
		})
	}
}

func TestABudgetRestsUntilARunOfCallsBegunWithoutThinkingIsOver(t *testing.T) {
	const self = "anthropic/m"
	signed := event.Part{Reasoning: "Hm.", Replay: wire.Seal(format, replay{Signature: "SIG"})}
	a, b := wiretest.Call("a", "f", `{}`), wiretest.Call("b", "f", `{}`)
	run := func(first *model.Message, more ...*model.Message) []*model.Message {
		return append([]*model.Message{wiretest.User("Hi."), first, wiretest.Result(a, "1"), wiretest.Assistant(self, b), wiretest.Result(b, "2")}, more...)
	}
	for name, c := range map[string]struct {
		history []*model.Message
		want    string
	}{
		"its own":   {run(wiretest.Assistant(self, signed, a)), `"enabled"`},
		"another's": {run(wiretest.Assistant("other/m", signed, a)), ``},
		"dropped":   {run(wiretest.Assistant(self, a)), ``},
		"over":      {run(wiretest.Assistant(self, a), wiretest.Assistant(self, event.Part{Text: "Done."}), wiretest.User("More.")), `"enabled"`},
	} {
		t.Run(name, func(t *testing.T) {
			wiretest.Sent(t, New, model.Config{}, &model.Request{Messages: c.history, Effort: "low"}).Want(t, "thinking.type", c.want)
		})
	}
}

func TestRepliesEndVisibly(t *testing.T) {
	const call = `{"type":"content_block_start","content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}`
	for reason, want := range map[string]struct {
		parts string
		stop  event.Stop
	}{
		"end_turn":                      {"a:f", event.StopDone},
		"max_tokens":                    {"a:f{", event.StopLength},
		"model_context_window_exceeded": {"a:f{", event.StopLength},
		"pause_turn":                    {"a:f{", event.StopLength},
		"refusal":                       {"a:f", event.StopRefused},
	} {
		reply, err := wiretest.Parse(t, New, model.Config{}, call, `{"type":"message_delta","delta":{"stop_reason":"`+reason+`"}}`, stop)
		if got := wiretest.Describe(reply.Parts); err != nil || got != want.parts || reply.Stop != want.stop {
			t.Errorf("%s: got %q, %s, %v", reason, got, reply.Stop, err)
		}
	}
}

func TestAReplyThatMissedItsSchemaIsAFailedAttempt(t *testing.T) {
	reply, err := wiretest.Parse(t, New, model.Config{}, append(stream()[:11], `{"type":"message_delta","delta":{"stop_reason":"schema_enforcement_failed"}}`, stop)...)
	if e, ok := errors.AsType[*model.Error](err); !ok || e.Fault != model.Transient || reply.Parts != nil {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestAFailedAttemptCostsItsPrompt(t *testing.T) {
	reply, err := wiretest.Parse(t, New, model.Config{Price: &model.Price{Input: 1e6, CacheWrite: 2e6}},
		start, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)
	if e, ok := errors.AsType[*model.Error](err); !ok || e.Fault != model.Transient || reply.Usage.Cost != 70 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func FuzzStream(f *testing.F) { wiretest.Fuzz(f, func() wire.Parser { return &parser{} }, stream()) }
