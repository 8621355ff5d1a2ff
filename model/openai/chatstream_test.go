package openai

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
)

func delta(fields string) string { return `{"choices":[{"index":0,"delta":{` + fields + `}}]}` }

func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

// fragment returns a chunk for "index|id|name|arguments", of which any may be empty.
func fragment(spec string) string {
	f := strings.Split(spec, "|")
	if f[0] == "" {
		f[0] = "null"
	}
	return delta(fmt.Sprintf(`"tool_calls":[{"index":%s,"id":%q,"function":{"name":%q,"arguments":%q}}]`, f[0], f[1], f[2], f[3]))
}

func TestCallsStayApartHoweverTheyAreNumbered(t *testing.T) {
	for name, c := range map[string]struct{ fragments, want string }{
		"interleaved":                  {`0|a|f| 1|b|g| 0|||{"x": 1|||{"y": 0|||1} 1|||2}`, `a:f{"x":1} b:g{"y":2}`},
		"all at index 0":               {`0|a|f|{"x":1} 0|b|f|{"x":1}`, `a:f{"x":1} b:f{"x":1}`},
		"all at index 0, in pieces":    {`0|a|f| 0|||{"x": 0|||1} 0|b|f| 0|||{"x":2}`, `a:f{"x":1} b:f{"x":2}`},
		"index 0, interleaved by id":   {`0|a|f| 0|b|g| 0|a||{"x":1} 0|b||{"y":2}`, `a:f{"x":1} b:g{"y":2}`},
		"index 0, without arguments":   {`0|a|f| 0|b|f|`, `a:f b:f`},
		"no index":                     {`|a|f|{"x": |||1} |b|f|{}`, `a:f{"x":1} b:f{}`},
		"no id":                        {`0||f|{"x": 0|||1} 1||f|{}`, `:f{"x":1} :f{}`},
		"no id and one index":          {`0||f|{"x":1} 0||f|{"x":1} 0||g|`, `:f{"x":1} :f{"x":1} :g`},
		"one id, two indexes":          {`0|a|f| 1|a|f| 0|a||{"x":1} 1|a||{"x":2}`, `a:f{"x":1} a:f{"x":2}`},
		"one id, one index":            {`0|a|f|{"x":1} 0|a|f|{"x":2}`, `a:f{"x":1} a:f{"x":2}`},
		"an id that changes":           {`0|a|f| 0|b||{"x": 0|c||1}`, `a:f{"x":1}`},
		"a changing id with the name":  {`0|a|f| 0|b|f|{"x": 0|c|f|{} 0|d|f|}`, `a:f{"x":{}}`},
		"the name in every fragment":   {`0|a|f|{"x": 0|a|f|{} 0|a|f|} 0|a|f|`, `a:f{"x":{}}`},
		"the name in pieces":           {`0|a|re| 0||ad| 0|||{}`, `a:read{}`},
		"the name late":                {`0|a|| 0||f|{}`, `a:f{}`},
		"the whole call again":         {`0|a|f|{"x": 0|||1} 0|a|f|{"x":1}`, `a:f{"x":1}`},
		"an index for each fragment":   {`0|a|f| 1|||{"x": 2|||1}`, `a:f{"x":1}`},
		"a placeholder first":          {`0|a|f|{} 0|||{"x":1}`, `a:f{"x":1}`},
		"encoded twice":                {`0|a|f|"{}" 0|b|f|"{}"`, `a:f"{}" b:f"{}"`},
		"broken arguments, then whole": {`0|a|f|{"x 0|b|f|{"x":1}`, `a:f{"x b:f{"x":1}`},
		"nothing":                      {`0|||`, ``},
	} {
		var stream []string
		for spec := range strings.FieldsSeq(c.fragments) {
			stream = append(stream, fragment(spec))
		}
		reply, err := wiretest.Parse(t, Chat, model.Config{}, append(stream, finish("stop"))...)
		if got := wiretest.Describe(reply.Parts); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v, want %s", name, got, err, c.want)
		}
	}
}

func TestChatRepliesEndVisibly(t *testing.T) {
	for name, c := range map[string]struct {
		stream []string
		want   string
		stop   event.Stop
	}{
		"no [DONE]":            {[]string{delta(`"content":"a"`), finish("stop")}, "a", event.StopDone},
		"no reason":            {[]string{delta(`"content":"a"`), finish(""), "[DONE]"}, "a", event.StopDone},
		"empty":                {[]string{delta(`"content":null,"tool_calls":null,"refusal":null`), finish("stop")}, "", event.StopDone},
		"reasoning alone":      {[]string{delta(`"reasoning":"Hm.","reasoning_content":"Hm."`), finish("stop")}, "(Hm.)", event.StopDone},
		"refusal":              {[]string{delta(`"refusal":"No."`), finish("stop")}, "No.", event.StopRefused},
		"filtered":             {[]string{finish("content_filter")}, "", event.StopRefused},
		"cut inside a call":    {[]string{fragment(`0|a|f|{"x`), finish("length")}, `a:f{"x`, event.StopLength},
		"cut before arguments": {[]string{fragment(`0|a|f|`), finish("length")}, `a:f{`, event.StopLength},
		"an object as arguments": {
			[]string{delta(`"tool_calls":[{"id":"a","function":{"name":"f","arguments":{"x":1}}}]`), finish("stop")}, `a:f{"x":1}`, event.StopDone,
		},
		"Mistral's blocks": {
			[]string{delta(`"content":[{"type":"thinking","thinking":[{"text":"Hm."}]},{"type":"text","text":"a"}]`), finish("stop")}, "(Hm.) a", event.StopDone,
		},
	} {
		reply, err := wiretest.Parse(t, Chat, model.Config{}, c.stream...)
		if got := wiretest.Describe(reply.Parts); err != nil || got != c.want || reply.Stop != c.stop {
			t.Errorf("%s: got %q, %s, %v", name, got, reply.Stop, err)
		}
	}
}

func TestChatUsageDoesNotOverlap(t *testing.T) {
	price := &model.Price{Input: 1e6, Output: 2e6, CacheRead: 0.5e6, CacheWrite: 3e6}
	for chunk, want := range map[string]event.Usage{
		`"usage":{"prompt_tokens":100,"completion_tokens":10,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30},` +
			`"completion_tokens_details":{"reasoning_tokens":4}}`: {Input: 10, Output: 10, CacheRead: 60, CacheWrite: 30, Reasoning: 4, Cost: 150},
		`"usage":{"prompt_tokens":100,"prompt_cache_hit_tokens":80}`:                        {Input: 20, CacheRead: 80, Cost: 60},
		`"usage":{"prompt_tokens":1,"completion_tokens":2,"total_tokens":9}`:                {Input: 1, Output: 8, Cost: 17},
		`"x_groq":{"usage":{"prompt_tokens":5}}`:                                            {Input: 5, Cost: 5},
		`"usage":{"prompt_tokens":5,"cost":0.25}`:                                           {Input: 5, Cost: 0.25},
		`"usage":{"prompt_tokens":5,"cost":0}`:                                              {Input: 5},
		`"usage":{"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":1}}`: {Cost: 1.25},
		`"usage":null`: {Unpriced: true},
	} {
		reply, err := wiretest.Parse(t, Chat, model.Config{Price: price}, finish("stop"), `{"choices":[],`+chunk+`}`)
		if err != nil || reply.Usage != want {
			t.Errorf("%s: got %+v, %v", chunk, reply.Usage, err)
		}
	}
}

func TestAChatReplyThatTheProviderBrokeOffFailsWithItsCost(t *testing.T) {
	for _, end := range []string{`"choices":[{"finish_reason":"error"}]`, `"choices":[{"finish_reason":"stop"}],"x_groq":{"error":"over_capacity"}`} {
		reply, err := wiretest.Parse(t, Chat, model.Config{}, delta(`"content":"a"`), `{`+end+`,"usage":{"prompt_tokens":5,"cost":2}}`, "[DONE]")
		if e, ok := errors.AsType[*model.Error](err); !ok || e.Fault != model.Transient || reply.Parts != nil || reply.Usage.Cost != 2 {
			t.Errorf("got %+v, %v", reply, err)
		}
	}
}

func FuzzChatStream(f *testing.F) {
	wiretest.Fuzz(f, func() wire.Parser { return &chatParser{} }, signedReasoning(),
		[]string{delta(`"content":[{"text":"\ud83e"}]`), fragment(`0|a|f|{"x":`), fragment(`1|||1}`), finish("stop"), `{"usage":{"cost":1}}`})
}
