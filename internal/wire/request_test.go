package wire_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/gemini"
	"github.com/pawl-runtime/pawl/model/openai"
)

// longRequest returns a request with ten tools and n messages of about 300 bytes each.
func longRequest(n int) *model.Request {
	req := &model.Request{Session: "s", Instructions: strings.Repeat("Be brief. ", 300), Messages: []*model.Message{wiretest.User("Go.")}}
	for i := range 10 {
		req.Tools = append(req.Tools, model.Tool{
			Name: fmt.Sprint("tool", i), Description: strings.Repeat("It works. ", 30),
			Schema: []byte(`{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer"}},"required":["path"]}`),
		})
	}
	for i := range n / 2 {
		call := wiretest.Call(fmt.Sprint("c", i), "tool0", `{"path":"main.go"}`)
		req.Messages = append(req.Messages, wiretest.Assistant("p/m", call), wiretest.Result(call, strings.Repeat("a line of code\n", 28)))
	}
	return req
}

func TestARequestCarriesItsKeyHeadersAndLength(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		s := streaming(t, f.reply("a"))
		m := f.at(s, model.Config{Key: "k", Headers: map[string]string{"user-agent": "mine"}})
		wantText(t, m, "a")
		r := s.Requests()[0]
		if m.Name() != "p/m" || r.RequestURI != f.route || strings.TrimPrefix(r.Header.Get(f.keyHeader), "Bearer ") != "k" ||
			r.UserAgent() != "mine" || r.ContentLength != int64(len(r.Body)) {
			t.Errorf("%s sent %s %v", m.Name(), r.RequestURI, r.Header)
		}
	})
}

func TestAMistakeInTheConfigFailsEveryRequest(t *testing.T) {
	s := streaming(t, "")
	for words, cfg := range map[string]model.Config{
		"http://":       {BaseURL: "nowhere"},
		"line break":    {BaseURL: s.URL, Key: "a\nb"},
		"a JSON object": {BaseURL: s.URL, Extra: []byte(`[1]`)},
		`"messages"`:    {BaseURL: s.URL, Extra: []byte(`{"messages":[]}`)},
	} {
		_, err := openai.Chat(cfg).Generate(t.Context(), hello(), nil)
		wantFault(t, err, model.Invalid, words)
	}
}

func TestExtraFieldsMergeIntoTheBody(t *testing.T) {
	body := wiretest.Sent(t, gemini.New, model.Config{MaxOutput: 9, Extra: []byte(`{
		"generationConfig": {"temperature": 0, "thinkingConfig": null},
		"systemInstruction": {"role": "system"}, "tools": null, "labels": {"a": "b", "c": null}}`)}, longRequest(0))
	body.Want(t, "generationConfig", `{"maxOutputTokens":9,"temperature":0}`)
	body.Want(t, "systemInstruction.role", `"system"`)
	body.Want(t, "tools", "")
	body.Want(t, "labels", `{"a":"b"}`)
	if body.At("systemInstruction.parts.0") == "" || body.At("contents.0") == "" || strings.Contains(string(body), "\n") {
		t.Error(body)
	}
}

func TestEachRequestExtendsTheOneBefore(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		// Each request comes from a new model and new messages, as after a restart.
		unmarked := func(req *model.Request) string {
			return strings.ReplaceAll(string(wiretest.Sent(t, f.open, model.Config{}, req)), `,"cache_control":{"type":"ephemeral"}`, "")
		}
		for n := 0; n < 6; n += 2 {
			longer := longRequest(n + 2)
			longer.Messages = append(longer.Messages, wiretest.User("Also this."), wiretest.User("And this."))
			if before, after := unmarked(longRequest(n)), unmarked(longer); !strings.HasPrefix(after, strings.TrimRight(before, "]}")) {
				t.Errorf("%s\ndoes not start\n%s", before, after)
			}
		}
	})
}

func TestChangedToolsAndInstructionsAreEncodedAgain(t *testing.T) {
	s := streaming(t, "")
	m, req := openai.Chat(model.Config{Model: "m", BaseURL: s.URL}), longRequest(0)
	for i, change := range []func(){func() {}, func() { req.Tools[3].Name = "other" }, func() { req.Instructions = "Other." }} {
		change()
		_, _ = m.Generate(t.Context(), req, nil)
		body := s.Requests()[i].Body
		body.Want(t, "tools.3.function.name", `"`+req.Tools[3].Name+`"`)
		body.Want(t, "messages.0.content", `"`+req.Instructions+`"`)
	}
}

func TestNothingBlankOrMalformedIsSent(t *testing.T) {
	call := wiretest.Call("c1", "no such.tool", "{\"a\":\"\xff \\ud800\",\"n\":12345678901234567890}")
	forbidden := regexp.MustCompile(`"(text|output)":"(\s|\\n)*"|"content":"\s+"|\[\]|ud800|no such\.tool|Foreign|SIG`)
	eachFormat(t, func(t *testing.T, f format) {
		foreign := event.Part{Reasoning: "Foreign.", Replay: []byte(`{"anthropic":{"signature":"SIG"},"gemini":"SIG",` +
			`"responses":{"encrypted":"SIG"},"chat":{"field":"reasoning_content"}}`)}
		req := wiretest.Ask(
			wiretest.User(" \n"), wiretest.Assistant("other/m", foreign), wiretest.User("Bad \xc3 byte.", event.Part{Text: " "}),
			wiretest.Assistant("other/m", foreign, event.Part{Text: "\n"}, call), wiretest.Result(call, ""))
		req.Instructions = " "
		body := string(wiretest.Sent(t, f.open, model.Config{}, req))
		if forbidden.MatchString(body) || !utf8.ValidString(body) ||
			!strings.Contains(body, "(no output)") || !strings.Contains(body, "12345678901234567890") {
			t.Errorf("found %q in %s", forbidden.FindString(body), body)
		}
		if n := strings.Count(body, `"assistant"`) + strings.Count(body, `"role":"model"`); n > 1 {
			t.Errorf("a message with nothing left was sent: %s", body)
		}
	})
}

func TestOneFormatDoesNotReadAnothersReplay(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		part := event.Part{Reasoning: "Hm.", Replay: []byte(`{"future":{"signature":"SIG","encrypted":"SIG","field":"reasoning_content"}}`)}
		req := wiretest.Ask(wiretest.User("Hi."), wiretest.Assistant("p/m", part, event.Part{Text: "a"}), wiretest.User("More."))
		if body := string(wiretest.Sent(t, f.open, model.Config{Provider: "p"}, req)); strings.Contains(body, "SIG") || strings.Contains(body, "Hm.") {
			t.Error(body)
		}
	})
}

func TestAToolWithAnOddNameIsRenamedBothWays(t *testing.T) {
	name := "mcp__my.server__" + strings.Repeat("long", 20)
	portable := regexp.MustCompile(`"name":"([A-Za-z_][\w-]{0,63})"`)
	eachFormat(t, func(t *testing.T, f format) {
		req := hello()
		req.Tools = []model.Tool{{Name: name}}
		sent := portable.FindStringSubmatch(string(wiretest.Sent(t, f.open, model.Config{}, req)))
		if sent == nil {
			t.Fatal("no portable name was sent")
		}
		s := streaming(t, wiretest.Events(strings.Replace(f.call, "$", sent[1], 1))+f.reply())
		if reply, err := f.at(s, model.Config{}).Generate(t.Context(), req, nil); err != nil || reply.Parts[0].Call.Name != name {
			t.Errorf("got %s, %v", wiretest.Describe(reply.Parts), err)
		}
	})
}

// A sink is a transport that reads a request and answers with a fixed stream.
type sink string

func (s sink) RoundTrip(req *http.Request) (*http.Response, error) {
	_, err := io.Copy(io.Discard, req.Body)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(s)))}, err
}

func (f format) offline() model.Model {
	return f.open(model.Config{
		Provider: "p", Model: "m", BaseURL: "http://model.test", Client: &http.Client{Transport: sink(f.reply("Do", "ne."))},
	})
}

func TestAllocationsDoNotGrowWithTheHistory(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m := f.offline()
		allocations := func(req *model.Request) float64 {
			return testing.AllocsPerRun(10, func() { _, _ = m.Generate(t.Context(), req, nil) })
		}
		if short, long := allocations(longRequest(2)), allocations(longRequest(1000)); long > short+20 {
			t.Errorf("%v allocations with 2 messages, %v with 1,000", short, long)
		}
	})
}

// BenchmarkStep measures one attempt without the network: the body is built and
// read, and a short reply parsed. A cold step is the first after a start.
func BenchmarkStep(b *testing.B) {
	for _, f := range formats() {
		for _, n := range []int{2, 1000} {
			b.Run(fmt.Sprintf("%s/%d", f.name, n), func(b *testing.B) {
				m, req := f.offline(), longRequest(n)
				b.ReportAllocs()
				_, _ = m.Generate(b.Context(), req, nil)
				for b.Loop() {
					_, _ = m.Generate(b.Context(), req, nil)
				}
			})
			b.Run(fmt.Sprintf("%s/%d/cold", f.name, n), func(b *testing.B) {
				req := longRequest(n)
				b.ReportAllocs()
				for b.Loop() {
					_, _ = f.offline().Generate(b.Context(), req, nil)
				}
			})
		}
	}
}
