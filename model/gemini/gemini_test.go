package gemini

import (
	"errors"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func parts(list string) string {
	return `{"candidates":[{"content":{"role":"model","parts":[` + list + `]}}]}`
}

func stream() []string {
	return []string{
		parts(`{"text":"Hm.","thought":true}`),
		parts(`{"text":"Look"}`), parts(`{"text":"ing."}`), parts(`{"text":"","thoughtSignature":"T"}`),
		parts(`{"functionCall":{"id":"a","name":"f","args":{"x":1}},"thoughtSignature":"C"},{"functionCall":{"id":"b","name":"f"}}`),
		`{"candidates":[{"content":{"parts":[{"text":""}]},"finishReason":"STOP"}],` +
			`"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":60,"candidatesTokenCount":6,"thoughtsTokenCount":4}}`,
	}
}

func TestSignaturesGoBackOnTheirPartsAndOthersCallsGetThePlaceholder(t *testing.T) {
	reply, err := wiretest.Parse(t, New, model.Config{}, stream()...)
	usage := event.Usage{Input: 40, CacheRead: 60, Output: 10, Reasoning: 4, Unpriced: true}
	if got := wiretest.Describe(reply.Parts); err != nil || got != `(Hm.) Looking. a:f{"x":1} b:f` || reply.Usage != usage {
		t.Fatalf("got %q, %+v, %v", got, reply.Usage, err)
	}
	after := func(author string) wiretest.JSON {
		return wiretest.Sent(t, New, model.Config{}, wiretest.Ask(wiretest.User("Hi."), wiretest.Assistant(author, reply.Parts...)))
	}
	after("gemini/m").Want(t, "contents.1", `{"role":"model","parts":[{"text":"Looking.","thoughtSignature":"T"},
		{"functionCall":{"id":"a","name":"f","args":{"x":1}},"thoughtSignature":"C"},
		{"functionCall":{"id":"b","name":"f","args":{}}}]}`)
	after("gemini/other").Want(t, "contents.1.parts", `[{"text":"Looking."},
		{"functionCall":{"id":"a","name":"f","args":{"x":1}},"thoughtSignature":"skip_thought_signature_validator"},
		{"functionCall":{"id":"b","name":"f","args":{}}}]`)
}

func TestResultsShareOneContentAndFilesGoWhereTheModelTakesThem(t *testing.T) {
	const image = `{"inlineData":{"mimeType":"image/png","data":"UE5H"}}`
	a, b := wiretest.Call("a", "f", `{}`), wiretest.Call("b", "g", `{}`)
	failed := wiretest.Result(b, "No.")
	failed.Failed = true
	req := wiretest.Ask(wiretest.User("Look."), wiretest.User("Here.", wiretest.PDF()),
		wiretest.Assistant("", a, b), wiretest.Result(a, "A.", wiretest.Image()), failed, wiretest.User("Well?"))
	req.Instructions, req.Tools = "Be brief.", []model.Tool{{Name: "f"}}

	body := wiretest.Sent(t, New, model.Config{Model: "gemini-3-flash-preview"}, req)
	body.Want(t, "systemInstruction", `{"parts":[{"text":"Be brief."}]}`)
	body.Want(t, "tools", `[{"functionDeclarations":[{"name":"f","parametersJsonSchema":{"type":"object","properties":{}}}]}]`)
	body.Want(t, "contents.0.parts", `[{"text":"Look."},{"text":"Here."},{"inlineData":{"mimeType":"application/pdf","data":"UERG"}}]`)
	body.Want(t, "contents.2", `{"role":"user","parts":[
		{"functionResponse":{"id":"a","name":"f","response":{"output":"A."},"parts":[`+image+`]}},
		{"functionResponse":{"id":"b","name":"g","response":{"error":"No."}}}]}`)
	body.Want(t, "contents.3", `{"role":"user","parts":[{"text":"Well?"}]}`)

	body = wiretest.Sent(t, New, model.Config{Model: "gemini-2.5-pro"}, req)
	body.Want(t, "contents.1.parts.0", `{"functionCall":{"name":"f","args":{}}}`)
	body.Want(t, "contents.2.parts.0", `{"functionResponse":{"name":"f","response":{"output":"A."}}}`)
	body.Want(t, "contents.3.parts", `[{"text":"Attached to the result of f above:"},`+image+`,{"text":"Well?"}]`)
}

func TestEffortBecomesWhatTheModelTakes(t *testing.T) {
	for _, c := range []struct{ model, effort, want string }{
		{"gemini-2.0-flash", "high", ``},
		{"gemini-2.5-flash", "", `{"includeThoughts":true}`},
		{"gemini-2.5-flash", "none", `{"thinkingBudget":0}`},
		{"gemini-2.5-flash", "max", `{"includeThoughts":true,"thinkingBudget":24576}`},
		{"gemini-2.5-pro", "none", `{"thinkingBudget":128}`},
		{"gemini-3-pro-preview", "medium", `{"includeThoughts":true,"thinkingLevel":"HIGH"}`},
		{"gemini-3-flash-preview", "none", `{"thinkingLevel":"MINIMAL"}`},
		{"gemini-3.1-pro-preview", "minimal", `{"includeThoughts":true,"thinkingLevel":"LOW"}`},
		{"gemini-9", "max", `{"includeThoughts":true,"thinkingLevel":"HIGH"}`},
	} {
		t.Run(c.model+" "+c.effort, func(t *testing.T) {
			req := wiretest.Ask(wiretest.User("Hi."))
			req.Effort = c.effort
			wiretest.Sent(t, New, model.Config{Model: c.model}, req).Want(t, "generationConfig.thinkingConfig", c.want)
		})
	}
}

func TestRepliesEndVisibly(t *testing.T) {
	for data, want := range map[string]struct {
		stop    event.Stop
		warning string
	}{
		`{"candidates":[{"finishReason":"MAX_TOKENS"}]}`:   {event.StopLength, ""},
		`{"candidates":[{"finishReason":"CONTINUATION"}]}`: {event.StopLength, ""},
		`{"candidates":[{"finishReason":"RECITATION"}]}`:   {event.StopRefused, "RECITATION"},
		`{"promptFeedback":{"blockReason":"SAFETY"}}`:      {event.StopRefused, "SAFETY"},
	} {
		if reply, err := wiretest.Parse(t, New, model.Config{}, data); err != nil || reply.Stop != want.stop || !strings.Contains(reply.Warning, want.warning) {
			t.Errorf("%s: got %+v, %v", data, reply, err)
		}
	}
}

func TestAMalformedCallIsAFailedAttemptThatCosts(t *testing.T) {
	reply, err := wiretest.Parse(t, New, model.Config{},
		`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}],"usageMetadata":{"promptTokenCount":7}}`)
	if e, ok := errors.AsType[*model.Error](err); !ok || e.Fault != model.Transient || reply.Usage.Input != 7 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func FuzzStream(f *testing.F) { wiretest.Fuzz(f, func() wire.Parser { return &parser{} }, stream()) }
