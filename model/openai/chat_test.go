package openai

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestChatSendsFilesOfResultsAfterTheLastResult(t *testing.T) {
	a, b := wiretest.Call("a", "read", `{"path":"<a>"}`), wiretest.Call("b", "read", `{}`)
	req := wiretest.Ask(wiretest.User("Look.", wiretest.PDF()), wiretest.Assistant("", a, b),
		wiretest.Result(a, "A.", wiretest.Image()), wiretest.Result(b, "B."), wiretest.User("Well?"))
	req.Instructions, req.Tools = "Be brief.", []model.Tool{{Name: "read", Description: "Reads."}}
	body := wiretest.Sent(t, Chat, model.Config{}, req)
	body.Want(t, "tools", `[{"type":"function","function":{"name":"read","description":"Reads.","parameters":{"type":"object","properties":{}}}}]`)
	body.Want(t, "messages", `[
		{"role":"system","content":"Be brief."},
		{"role":"user","content":[{"type":"text","text":"Look."},
			{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,UERG"}}]},
		{"role":"assistant","content":"","tool_calls":[
			{"id":"a","type":"function","function":{"name":"read","arguments":"{\"path\":\"<a>\"}"}},
			{"id":"b","type":"function","function":{"name":"read","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":"A."},
		{"role":"tool","tool_call_id":"b","content":"B."},
		{"role":"user","content":[{"type":"text","text":"Attached to the result of read above:"},
			{"type":"image_url","image_url":{"url":"data:image/png;base64,UE5H"}}]},
		{"role":"user","content":"Well?"}]`)
}

func TestChatSettingsFollowTheProvider(t *testing.T) {
	for _, c := range []struct{ provider, model, effort, field, want string }{
		{"unknown", "m", "high", "reasoning_effort", `"high"`},
		{"unknown", "m", "", "reasoning_effort", ``},
		{"unknown", "m", "", "max_tokens", `99`},
		{"unknown", "m", "", "prompt_cache_key", ``},
		{"unknown", "m", "", "stream_options", `{"include_usage":true}`},
		{"unknown", "m", "", "tools", ``},
		{"unknown", "gpt-5.2", "", "max_completion_tokens", `99`},
		{"unknown", "gpt-6.1-sol", "", "max_completion_tokens", `99`},
		{"mistral", "m", "", "prompt_cache_key", `"s1"`},
		{"openai", "o3", "", "max_tokens", ``},
		{"openai", "o3", "", "prompt_cache_key", `"s1"`},
		{"openai", "gpt-4.1", "high", "reasoning_effort", ``},
		{"groq", "m", "", "max_completion_tokens", `99`},
		{"cerebras", "m", "", "max_completion_tokens", `99`},
		{"mistral", "m", "", "stream_options", ``},
		{"deepseek", "m", "none", "thinking", `{"type":"disabled"}`},
		{"deepseek", "m", "none", "reasoning_effort", ``},
		{"openrouter", "m", "low", "reasoning", `{"effort":"low"}`},
		{"openrouter", "m", "", "cache_control", ``},
		{"openrouter", "anthropic/claude-sonnet-4.6", "", "cache_control", `{"type":"ephemeral"}`},
	} {
		t.Run(c.provider+"/"+c.model, func(t *testing.T) {
			req := wiretest.Ask(wiretest.User("Hi."))
			req.Session, req.Effort = "s1", c.effort
			wiretest.Sent(t, Chat, model.Config{Provider: c.provider, Model: c.model, MaxOutput: 99}, req).Want(t, c.field, c.want)
		})
	}
}

func TestAProviderIsKnownByItsHost(t *testing.T) {
	if !quirksOf(model.Config{Provider: "work", BaseURL: "https://api.deepseek.com"}).needsReasoning || !quirksOf(model.Config{}).cacheKey {
		t.Error("the host was not recognised")
	}
}

// afterReply returns the message in which provider's model gets back a reply that author wrote.
func afterReply(t *testing.T, provider, author string, stream ...string) wiretest.JSON {
	t.Helper()
	reply, err := wiretest.Parse(t, Chat, model.Config{}, append(stream, "[DONE]")...)
	if err != nil {
		t.Fatal(err)
	}
	req := wiretest.Ask(wiretest.User("Hi."), wiretest.Assistant(author, reply.Parts...), wiretest.User("More."))
	return wiretest.Sent(t, Chat, model.Config{Provider: provider}, req).At("messages.1")
}

func TestReasoningGoesBackOnlyWhereItIsWanted(t *testing.T) {
	for _, c := range []struct{ provider, author, field, want string }{
		{"deepseek", "deepseek/m", "reasoning_content", `"Hm."`},
		{"deepseek", "other/m", "reasoning_content", `""`},
		{"llamacpp", "llamacpp/m", "reasoning_content", `"Hm."`},
		{"llamacpp", "llamacpp/other", "reasoning_content", ``},
		{"ollama", "ollama/m", "reasoning", `"Hm."`},
		{"vllm", "vllm/m", "reasoning", `"Hm."`},
		{"unknown", "unknown/m", "reasoning", ``},
		{"groq", "groq/m", "reasoning", ``},
		{"groq", "groq/m", "reasoning_content", ``},
		{"cerebras", "cerebras/m", "reasoning_content", ``},
		{"mistral", "mistral/m", "reasoning_content", ``},
	} {
		t.Run(c.provider+" after "+c.author, func(t *testing.T) {
			afterReply(t, c.provider, c.author, delta(`"`+c.field+`":"Hm."`), delta(`"content":"a"`)).Want(t, c.field, c.want)
		})
	}
}

func signedReasoning() []string {
	return []string{
		delta(`"reasoning":"H","reasoning_details":[{"type":"reasoning.text","text":"H","format":"f","index":0}]`),
		delta(`"reasoning":"m.","reasoning_details":[{"type":"reasoning.text","text":"m.","signature":null,"index":0}]`),
		delta(`"reasoning_details":[{"type":"reasoning.text","signature":"SIG","index":0}]`),
		delta(`"reasoning_details":[{"type":"reasoning.encrypted","data":"D1","id":"r1"},{"type":"reasoning.encrypted","data":"D2"}]`),
		delta(`"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"},"extra_content":{"google":{"thought_signature":"G"}}}]`),
	}
}

func TestSignedReasoningGoesBackWhole(t *testing.T) {
	own := afterReply(t, "openrouter", "openrouter/m", signedReasoning()...)
	own.Want(t, "reasoning_details", `[{"type":"reasoning.text","text":"Hm.","signature":"SIG","format":"f","index":0},
		{"type":"reasoning.encrypted","data":"D1","id":"r1"},{"type":"reasoning.encrypted","data":"D2"}]`)
	own.Want(t, "tool_calls.0.extra_content", `{"google":{"thought_signature":"G"}}`)

	foreign := afterReply(t, "openrouter", "openrouter/other", signedReasoning()...)
	foreign.Want(t, "reasoning_details", "")
	foreign.Want(t, "tool_calls.0.extra_content", "")
}

func TestMistralGetsShortIDsAndRolesThatTakeTurns(t *testing.T) {
	for _, cfg := range []model.Config{{Provider: "mistral"}, {Provider: "vllm", Model: "Devstral-Small"}} {
		long, own := wiretest.Call("call_0123456789", "f", `{}`), wiretest.Call("Abc123Xyz", "f", `{}`)
		body := wiretest.Sent(t, Chat, cfg, wiretest.Ask(
			wiretest.User("A."), wiretest.User("B."), wiretest.Assistant("", event.Part{Text: "C."}), wiretest.Assistant("", long, own),
			wiretest.Result(long, "1"), wiretest.Result(own, "2"), wiretest.User("D.")))
		for i, role := range []string{"user", "assistant", "user", "assistant", "user", "assistant", "tool", "tool", "assistant", "user"} {
			body.Want(t, "messages."+string(rune('0'+i))+".role", `"`+role+`"`)
		}
		id := string(body.At("messages.5.tool_calls.0.id"))
		if len(id) != len(`"123456789"`) {
			t.Errorf("the id is %s", id)
		}
		body.Want(t, "messages.6.tool_call_id", id)
		body.Want(t, "messages.7.tool_call_id", `"Abc123Xyz"`)
	}
}

func TestMistralGetsAPDFAsADocument(t *testing.T) {
	wiretest.Sent(t, Chat, model.Config{Provider: "mistral"}, wiretest.Ask(wiretest.User("Look.", wiretest.PDF()))).
		Want(t, "messages.0.content.1", `{"type":"document_url","document_url":"data:application/pdf;base64,UERG"}`)
}
