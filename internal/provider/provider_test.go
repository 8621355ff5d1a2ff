package provider

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// env returns a Getenv for pairs of names and values.
func env(pairs ...string) func(string) string {
	return func(name string) string {
		if i := slices.Index(pairs, name); i >= 0 {
			return pairs[i+1]
		}
		return ""
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, w := range words {
		if err == nil || !strings.Contains(err.Error(), w) {
			t.Errorf("got %v, want an error with %q", err, w)
		}
	}
}

func mustOpen(t *testing.T, s Set, name, baseURL string) Opened {
	t.Helper()
	o, err := s.Open(t.Context(), name, baseURL)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// firstRequest returns what the model sends to server.
func firstRequest(t *testing.T, o Opened, server *wiretest.Server) wiretest.Request {
	t.Helper()
	before := len(server.Requests())
	_, err := o.Model.Generate(t.Context(), wiretest.Ask(wiretest.User("Hi.")), nil)
	if len(server.Requests()) == before {
		t.Fatalf("no request arrived: %v", err)
	}
	return server.Requests()[before]
}

func silent(t *testing.T) *wiretest.Server {
	return wiretest.Serve(t, wiretest.Answer(http.StatusOK, ""))
}

func TestAnEntryShapesTheRequest(t *testing.T) {
	server := silent(t)
	s := Set{Getenv: env("K", " key-1\n"), Entries: map[string]Entry{"mine": {
		BaseURL: server.URL + "/v1/", APIKeyEnv: "K", MaxOutput: 77, Headers: map[string]string{"X-Team": "a"},
		Extra: map[string]any{"seed": int64(1), "stream_options": "null"},
	}}}
	o := mustOpen(t, s, "mine/org/m", "")
	if len(server.Requests()) > 0 {
		t.Error("opening made a request")
	}
	r := firstRequest(t, o, server)
	if o.Model.Name() != "mine/org/m" || o.Key != "key-1" || r.URL.Path != "/v1/chat/completions" ||
		r.Header.Get("Authorization") != "Bearer key-1" || r.Header.Get("X-Team") != "a" {
		t.Errorf("%+v sent %s %v", o, r.URL, r.Header)
	}
	for path, want := range map[string]string{"model": `"org/m"`, "max_tokens": "77", "seed": "1", "stream_options": ""} {
		r.Body.Want(t, path, want)
	}
}

func TestAProxyCarriesTheRequest(t *testing.T) {
	proxy, server := silent(t), silent(t)
	o := mustOpen(t, Set{Entries: map[string]Entry{"mine": {BaseURL: server.URL, Proxy: proxy.URL}}}, "mine/m", "")
	if r := firstRequest(t, o, proxy); r.RequestURI != server.URL+"/chat/completions" {
		t.Errorf("the proxy was asked for %s", r.RequestURI)
	}
}

func TestABaseURLAloneIsAChatServerThatGetsNoVendorsKey(t *testing.T) {
	server, s := silent(t), Set{Getenv: env("OPENAI_API_KEY", "secret")}
	for name, id := range map[string]string{"m": "m", "local/m": "m", "Qwen/Qwen3": "Qwen/Qwen3", "custom/Qwen/Qwen3": "Qwen/Qwen3"} {
		o := mustOpen(t, s, name, server.URL)
		r := firstRequest(t, o, server)
		r.Body.Want(t, "model", `"`+id+`"`)
		if again := mustOpen(t, s, o.Model.Name(), server.URL); again.Model.Name() != o.Model.Name() || r.Header.Get("Authorization") != "" {
			t.Errorf("%s opens as %s, then as %s, with %v", name, o.Model.Name(), again.Model.Name(), r.Header)
		}
	}
	if o := mustOpen(t, Set{Getenv: env("PAWL_API_KEY", "k")}, "m", server.URL); o.Key != "k" {
		t.Errorf("the key is %q", o.Key)
	}
}

func TestOpenSaysWhatToDo(t *testing.T) {
	s := Set{Entries: map[string]Entry{
		"mine":    {BaseURL: "http://model.test", APIKeyEnv: "MY_KEY"},
		"failing": {BaseURL: "http://model.test", APIKeyCommand: "echo locked >&2; exit 3"},
		"mute":    {BaseURL: "http://model.test", APIKeyCommand: "true"},
	}}
	for name, words := range map[string][]string{
		"anthropic/m": {"set ANTHROPIC_API_KEY"},
		"mine/m":      {"set MY_KEY"},
		"failing/m":   {"api_key_command", "exit status 3", "locked"},
		"mute/m":      {"printed no key"},
		"opnai/m":     {`unknown provider "opnai"`, "openai", "mine"},
		"m":           {"provider/model", "--base-url"},
		"ollama/":     {"provider/model"},
	} {
		_, err := s.Open(t.Context(), name, "")
		wantError(t, err, words...)
	}
	_, err := s.Open(t.Context(), "m", "model.test:80")
	wantError(t, err, "http://")
}

func TestAKeyCommandGivesItsFirstLineInTime(t *testing.T) {
	if key, err := runKeyCommand(t.Context(), `printf ' k1 \nuser: me\n'`, time.Minute); key != "k1" || err != nil {
		t.Errorf("got %q, %v", key, err)
	}
	_, err := runKeyCommand(t.Context(), "exec sleep 60", 10*time.Millisecond)
	wantError(t, err, "no key after 10ms")
}

func TestKeyVariablesCoverBuiltinsAndEntries(t *testing.T) {
	got := Set{Entries: map[string]Entry{"a": {APIKeyEnv: "MY_KEY"}, "b": {}}}.KeyVariables()
	for name, want := range map[string]bool{"MY_KEY": true, "GOOGLE_API_KEY": true, "PAWL_API_KEY": true, "": false} {
		if slices.Contains(got, name) != want {
			t.Errorf("%q in %v", name, got)
		}
	}
}

func TestValidateNamesTheKeyAtFault(t *testing.T) {
	for _, c := range []struct {
		key   string
		entry Entry
	}{
		{"", Entry{IdleTimeout: "90s", Price: &Price{}}},
		{"api", Entry{API: "openai"}},
		{"base_url", Entry{BaseURL: "localhost:80"}},
		{"api_key_env", Entry{APIKeyEnv: "sk-123"}},
		{"api_key_command", Entry{APIKeyEnv: "K", APIKeyCommand: "k"}},
		{"context_window", Entry{ContextWindow: -1}},
		{"max_output", Entry{ContextWindow: 10, MaxOutput: 10}},
		{"headers", Entry{Headers: map[string]string{"a": "b\nc"}}},
		{"extra_body", Entry{Extra: map[string]any{"messages": 1}}},
		{"extra_body", Entry{Extra: map[string]any{"a": math.Inf(1)}}},
		{"proxy", Entry{Proxy: "ftp://proxy.test"}},
		{"idle_timeout", Entry{IdleTimeout: "90"}},
		{"price", Entry{Price: &Price{Output: math.NaN()}}},
	} {
		if key, err := c.entry.Validate("groq"); key != c.key || (err == nil) != (key == "") {
			t.Errorf("%+v: got %q, %v", c.entry, key, err)
		}
	}
	if key, _ := (Entry{}).Validate("mine"); key != "base_url" {
		t.Errorf("for a provider without an address, got %q", key)
	}
}

func TestTheCatalogsCacheColumnsAreReadByTheirSize(t *testing.T) {
	for name, want := range map[string]model.Price{
		"anthropic/claude-sonnet-4-5": {Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75},
		"anthropic/claude-opus-5-5":   {Input: 4, Output: 20, CacheRead: 0.2, CacheWrite: 5},
		"openai/gpt-5.5-2026-04-23":   {Input: 5, Output: 30, CacheRead: 0.5, CacheWrite: 5},
		"openai/gpt-5.5-pro":          {Input: 30, Output: 180, CacheRead: 30, CacheWrite: 30},
		"openai/gpt-4o":               {Input: 2.5, Output: 10, CacheRead: 1.25, CacheWrite: 2.5},
		"gemini/gemini-3.7-flash":     {Input: 0.75, Output: 3.75, CacheRead: 0.075, CacheWrite: 0.75},
	} {
		provider, id, _ := strings.Cut(name, "/")
		if got := lookUp(provider, id).price; got == nil || *got != want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	if got := lookUp("openai", "gpt-5-unheard-of"); got.window != 0 || got.price != nil {
		t.Errorf("an unknown model got %+v", got)
	}
}

func TestTheWindowBoundsTheDefaultOutputLimit(t *testing.T) {
	server := silent(t)
	for _, c := range []struct {
		name   string
		entry  Entry
		window int
		limit  string
	}{
		{"anthropic/claude-sonnet-4-5", Entry{}, 200000, "50000"},
		{"anthropic/claude-sonnet-4-5", Entry{ContextWindow: 40000}, 40000, "10000"},
		{"deepseek/deepseek-v4-pro", Entry{}, 1000000, "64000"},
		{"mine/claude-sonnet-4-5", Entry{API: "anthropic", ContextWindow: 8000}, 8000, "2000"},
		{"mine/m", Entry{ContextWindow: 8000}, 8000, ""},
	} {
		provider, _, _ := strings.Cut(c.name, "/")
		c.entry.BaseURL = server.URL
		o := mustOpen(t, Set{Entries: map[string]Entry{provider: c.entry}}, c.name, "")
		if firstRequest(t, o, server).Body.Want(t, "max_tokens", c.limit); model.InfoOf(o.Model).Window != c.window {
			t.Errorf("%s has a window of %d", c.name, model.InfoOf(o.Model).Window)
		}
	}
}

func TestEveryHostedProviderHasADefaultModel(t *testing.T) {
	for _, b := range builtins() {
		if !b.local && b.cloud == nil && b.defaultModel() == "" {
			t.Errorf("%s has none", b.name)
		}
	}
}

func TestOnlyHostedProvidersReadTheCatalog(t *testing.T) {
	s := Set{Entries: map[string]Entry{"mine": {BaseURL: "http://model.test", API: "anthropic"}}}
	for _, name := range []string{"mine/claude-sonnet-4-5", "ollama/qwen3"} {
		if n := testing.AllocsPerRun(1, func() { mustOpen(t, s, name, "") }); n > 200 {
			t.Errorf("opening %s takes %v allocations", name, n)
		}
	}
}

func TestModelsTrainedOnApplyPatchAreKnown(t *testing.T) {
	for id, want := range map[string]bool{"gpt-5.2": true, "gpt-6-sol": true, "openai/gpt-5-mini": true, "codex-mini-latest": true, "gpt-4.1": false, "m": false} {
		if trainedOnPatch(id) != want {
			t.Errorf("%s: want %v", id, want)
		}
	}
}
