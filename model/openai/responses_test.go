package openai

import (
	"errors"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
)

const completed = `{"type":"response.completed","response":{}}`

func responsesStream() []string {
	return []string{
		`{"type":"response.output_item.added","output_index":0,"item":{"type":"reasoning","id":"rs_1","summary":[]}}`,
		`{"type":"response.reasoning_summary_text.delta","output_index":0,"item_id":"rs_1","delta":"Hm."}`,
		`{"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","id":"rs_1","encrypted_content":"ENC",` +
			`"summary":[{"type":"summary_text","text":"Hm."},{"type":"summary_text","text":"So."}]}}`,
		`{"type":"response.output_item.added","output_index":1,"item":{"type":"message","id":"msg_1"}}`,
		`{"type":"response.output_text.delta","output_index":1,"item_id":"msg_1","delta":"Looking."}`,
		`{"type":"response.output_item.done","output_index":1,"item":{"type":"message","id":"msg_1","phase":"commentary","content":[{"text":"Looking."}]}}`,
		`{"type":"response.output_item.added","output_index":2,"item":{"type":"function_call","id":"fc_1","call_id":"a","name":"f","arguments":""}}`,
		`{"type":"response.output_item.added","output_index":3,"item":{"type":"function_call","id":"fc_2","call_id":"b","name":"f","arguments":""}}`,
		`{"type":"response.function_call_arguments.delta","output_index":3,"item_id":"changed","delta":"{}"}`,
		`{"type":"response.output_item.done","output_index":2,"item":{"type":"function_call","id":"fc_1","call_id":"a","name":"f","arguments":"{\"x\":1}"}}`,
		`{"type":"response.completed","response":{"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30},` +
			`"output_tokens":10,"output_tokens_details":{"reasoning_tokens":4}}}}`,
	}
}

func TestResponsesReplaysEncryptedReasoningToItsAuthorAlone(t *testing.T) {
	reply, err := wiretest.Parse(t, Responses, model.Config{}, responsesStream()...)
	usage := event.Usage{Input: 10, Output: 10, CacheRead: 60, CacheWrite: 30, Reasoning: 4, Unpriced: true}
	if got := wiretest.Describe(reply.Parts); err != nil || got != "(Hm.\n\nSo.) Looking. a:f{\"x\":1} b:f{}" || reply.Usage != usage {
		t.Fatalf("got %q, %+v, %v", got, reply.Usage, err)
	}
	after := func(author string, parts ...event.Part) wiretest.JSON {
		return wiretest.Sent(t, Responses, model.Config{}, wiretest.Ask(wiretest.User("Hi."), wiretest.Assistant(author, parts...)))
	}
	after("openai/m", reply.Parts[:3]...).Want(t, "input", `[
		{"type":"message","role":"user","content":"Hi."},
		{"type":"reasoning","id":"rs_1","encrypted_content":"ENC","summary":[{"type":"summary_text","text":"Hm."},{"type":"summary_text","text":"So."}]},
		{"type":"message","role":"assistant","phase":"commentary","content":"Looking."},
		{"type":"function_call","call_id":"a","name":"f","arguments":"{\"x\":1}"}]`)
	after("openai/other", reply.Parts...).Want(t, "input.1", `{"type":"message","role":"assistant","content":"Looking."}`)
	after("openai/m", reply.Parts[0]).Want(t, "input.1", "") // reasoning that led to nothing
}

func TestResponsesSaysFalseWhereAbsenceMeansTrue(t *testing.T) {
	req := wiretest.Ask(wiretest.User("Hi."))
	req.Session, req.Effort, req.Instructions, req.Tools = "s1", "high", "Be brief.", []model.Tool{{Name: "f"}}
	body := wiretest.Sent(t, Responses, model.Config{}, req)
	body.Want(t, "store", `false`)
	body.Want(t, "tools", `[{"type":"function","name":"f","strict":false,"parameters":{"type":"object","properties":{}}}]`)
	body.Want(t, "include", `["reasoning.encrypted_content"]`)
	body.Want(t, "reasoning", `{"effort":"high","summary":"auto"}`)
	body.Want(t, "prompt_cache_key", `"s1"`)
	body.Want(t, "instructions", `"Be brief."`)

	plain := wiretest.Sent(t, Responses, model.Config{Model: "gpt-4.1"}, req)
	plain.Want(t, "include", "")
	plain.Want(t, "reasoning", "")
}

func TestResponsesSendsFilesInsideAResult(t *testing.T) {
	call := wiretest.Call("a", "read", `{}`)
	body := wiretest.Sent(t, Responses, model.Config{}, wiretest.Ask(
		wiretest.User("", wiretest.Image()), wiretest.Assistant("", call), wiretest.Result(call, "A.", wiretest.PDF())))
	body.Want(t, "input.0.content", `[{"type":"input_text","text":"(see the attachment)"},
		{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,UE5H"}]`)
	body.Want(t, "input.2", `{"type":"function_call_output","call_id":"a","output":[{"type":"input_text","text":"A."},
		{"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,UERG"}]}`)
}

func TestResponsesRepliesEndVisibly(t *testing.T) {
	done := func(id string) string {
		return `{"type":"response.output_item.done","item":{"type":"function_call","call_id":"` + id + `","name":"f","arguments":{}}}`
	}
	for name, c := range map[string]struct {
		stream []string
		want   string
		stop   event.Stop
	}{
		"cut": {[]string{
			`{"type":"response.output_item.added","item":{"type":"function_call","call_id":"a","name":"f"}}`,
			`{"type":"response.function_call_arguments.delta","delta":"{\"x"}`,
			`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`,
		}, `a:f{"x`, event.StopLength},
		"cut while reasoning": {[]string{
			`{"type":"response.output_item.added","item":{"type":"reasoning","id":"rs_1","encrypted_content":"HALF"}}`,
			`{"type":"response.incomplete","response":{}}`,
		}, "", event.StopLength},
		"filtered":        {[]string{`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`}, "", event.StopRefused},
		"refusal":         {[]string{`{"type":"response.refusal.delta","delta":"No."}`, completed}, "No.", event.StopRefused},
		"no index":        {[]string{done("a"), done("b"), completed}, "a:f{} b:f{}", event.StopDone},
		"only at the end": {[]string{`{"type":"response.completed","response":{"output":[{"type":"message","content":[{"text":"a"}]}]}}`}, "a", event.StopDone},
	} {
		reply, err := wiretest.Parse(t, Responses, model.Config{}, c.stream...)
		if got := wiretest.Describe(reply.Parts); err != nil || got != c.want || reply.Stop != c.stop {
			t.Errorf("%s: got %q, %s, %v", name, got, reply.Stop, err)
		}
	}
}

func TestAFailedResponseKeepsItsUsage(t *testing.T) {
	reply, err := wiretest.Parse(t, Responses, model.Config{},
		`{"type":"response.failed","response":{"error":{"code":"invalid_image","message":"No."},"usage":{"input_tokens":7}}}`)
	if e, ok := errors.AsType[*model.Error](err); !ok || e.Fault != model.BadFile || e.Message != "No." || reply.Usage.Input != 7 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func FuzzResponsesStream(f *testing.F) {
	wiretest.Fuzz(f, func() wire.Parser { return &responsesParser{} }, responsesStream())
}
