package provider

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
)

// A step sends size bytes in a session, is told that they were tokens, and wants a warning with some words, or none.
type step struct {
	session      string
	size, tokens int
	words        string
}

// runSteps returns how often the server was asked for its window, which is 4096.
func runSteps(t *testing.T, provider string, entry Entry, steps ...step) int64 {
	var tokens, asked atomic.Int64
	entry.BaseURL = wiretest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/ps" {
			asked.Add(1)
			fmt.Fprint(w, `{"models":[{"name":"other","context_length":9},{"name":"m:latest","context_length":4096}]}`)
			return
		}
		fmt.Fprint(w, wiretest.Events(fmt.Sprintf(`{"usage":{"prompt_tokens":%d}}`, tokens.Load()), "[DONE]"))
	}).URL + "/v1"
	o := mustOpen(t, Set{Entries: map[string]Entry{provider: entry}}, provider+"/m", "")
	for i, s := range steps {
		tokens.Store(int64(s.tokens))
		req := wiretest.Ask(wiretest.User(strings.Repeat("x", s.size)))
		req.Session = s.session
		reply, err := o.Model.Generate(t.Context(), req, nil)
		if err != nil || !strings.Contains(reply.Warning, s.words) || s.words == "" && reply.Warning != "" || !reply.Usage.Unpriced {
			t.Errorf("step %d: got %+v, %v, want a warning with %q", i, reply, err, s.words)
		}
	}
	return asked.Load()
}

func TestAPromptThatOllamaCutIsReported(t *testing.T) {
	const cut = "OLLAMA_CONTEXT_LENGTH"
	asked := runSteps(t, "ollama", Entry{ContextWindow: 128000},
		step{"a", 8000, 2000, ""}, step{"a", 15000, 3800, ""}, step{"a", 20000, 4096, cut}, step{"a", 30000, 4096, ""},
		step{"half", 8200, 2050, ""}, step{"halved", 13000, 2050, cut}, step{"dropped messages", 40000, 1500, cut})
	if asked != 1 {
		t.Errorf("the window was asked for %d times", asked)
	}
}

func TestAServerIsAskedForItsWindowOnceAConversationGrows(t *testing.T) {
	for _, c := range []struct {
		provider string
		entry    Entry
		routes   map[string]string
		want     int
	}{
		{"vllm", Entry{}, map[string]string{"/v1/models": `{"data":[{"id":"x","max_model_len":9},{"id":"m","max_model_len":8192}]}`}, 8192},
		{"mine", Entry{}, map[string]string{"/v1/models": `{"data":[{"id":"a.gguf","meta":{"n_ctx":8192,"n_ctx_train":131072}}]}`}, 8192},
		{"lmstudio", Entry{}, map[string]string{"/api/v0/models": `{"data":[{"id":"m","max_context_length":131072,"loaded_context_length":8192}]}`}, 8192},
		{"llamacpp", Entry{}, map[string]string{
			"/v1/models": `{"data":[{"id":"m","owned_by":"llamacpp","meta":{"n_ctx_train":131072}}]}`,
			"/props":     `{"default_generation_settings":{"n_ctx":8192}}`,
		}, 8192},
		{"mistral", Entry{}, map[string]string{"/v1/models": `{"data":[{"id":"m","max_context_length":8192}]}`}, 8192},
		{"groq", Entry{}, map[string]string{"/v1/models": `{"data":[{"id":"m","context_window":8192}]}`}, 8192},
		{"groq", Entry{}, map[string]string{"/v1/models": `{"data":[{"id":"x","context_window":9}]}`}, 0},
		{"mine", Entry{}, map[string]string{"/v1/models": `<html>`}, 0},
		{"vllm", Entry{ContextWindow: 5000}, nil, 5000},
	} {
		var tokens atomic.Int64
		server := wiretest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fmt.Fprint(w, c.routes[r.URL.Path])
				return
			}
			fmt.Fprint(w, wiretest.Events(fmt.Sprintf(`{"usage":{"prompt_tokens":%d}}`, tokens.Load()), "[DONE]"))
		})
		c.entry.BaseURL = server.URL + "/v1"
		m := mustOpen(t, Set{Entries: map[string]Entry{c.provider: c.entry}}, c.provider+"/m", "").Model
		for i, size := range []int64{100, 3500, 3900} {
			tokens.Store(size)
			if _, err := m.Generate(t.Context(), wiretest.Ask(wiretest.User("Hi.")), nil); err != nil || i == 0 && len(server.Requests()) != 1 {
				t.Errorf("%s, step %d: %v after %d requests", c.provider, i, err, len(server.Requests()))
			}
		}
		if got, n := model.InfoOf(m).Window, len(server.Requests()); got != c.want || n != 3+len(c.routes) {
			t.Errorf("%s: a window of %d after %d requests", c.provider, got, n)
		}
	}
}

func TestTheEntryAndTheCatalogSayWhatAModelLacks(t *testing.T) {
	for _, c := range []struct {
		name     string
		entry    Entry
		want     model.Info
		unpriced bool
	}{
		{"deepseek/deepseek-v4-pro", Entry{}, model.Info{Window: 1000000, NoVision: true}, false},
		{"deepseek/deepseek-v4-pro", Entry{Vision: new(true), Tools: new(false)}, model.Info{Window: 1000000, NoTools: true}, false},
		{"openai/unheard-of", Entry{}, model.Info{}, true},
		{"openrouter/unheard-of", Entry{}, model.Info{}, false},
		{"mine/m", Entry{Vision: new(false), Price: &Price{}}, model.Info{NoVision: true}, false},
	} {
		provider, _, _ := strings.Cut(c.name, "/")
		c.entry.BaseURL = "http://model.test"
		o := mustOpen(t, Set{Entries: map[string]Entry{provider: c.entry}}, c.name, "")
		if got := model.InfoOf(o.Model); got != c.want || o.Unpriced != c.unpriced {
			t.Errorf("%s: %+v, unpriced: %v", c.name, got, o.Unpriced)
		}
	}
}

func TestEffortMovesToALevelThatTheModelTakes(t *testing.T) {
	server := silent(t)
	for _, c := range [][3]string{{"gpt-5", "max", "high"}, {"gpt-5.4-pro", "low", "medium"}, {"gpt-5.4", "none", "none"}, {"gpt-5.4", "minimal", "low"}, {"unheard-of", "max", "max"}} {
		req := wiretest.Ask(wiretest.User("Hi."))
		req.Effort = c[1]
		_, _ = mustOpen(t, Set{}, "openai/"+c[0], server.URL).Model.Generate(t.Context(), req, nil)
		sent := server.Requests()
		if sent[len(sent)-1].Body.Want(t, "reasoning.effort", `"`+c[2]+`"`); req.Effort != c[1] {
			t.Error("the caller's request was changed")
		}
	}
}
