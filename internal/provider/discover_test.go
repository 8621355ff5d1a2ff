package provider

import (
	"net/http"
	"testing"

	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
)

const twoModels = `{"data":[{"id":"nomic-embed-text"},{"id":"qwen3:8b"}]}`

// localServers points every local provider at a server of the test's own, so
// that nothing probes the machine's real ports.
func localServers(t *testing.T, answers map[string]http.HandlerFunc) Set {
	s := Set{Entries: map[string]Entry{}}
	for _, b := range builtins() {
		answer := answers[b.name]
		if answer == nil {
			answer = http.NotFound
		}
		if b.local {
			s.Entries[b.name] = Entry{BaseURL: wiretest.Serve(t, answer).URL + "/v1"}
		}
	}
	return s
}

func wantDefault(t *testing.T, s Set, baseURL, want string) {
	t.Helper()
	if got, err := s.Default(t.Context(), baseURL); got != want || err != nil {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestTheDefaultIsABaseURLThenAKeyThenALocalServer(t *testing.T) {
	s := localServers(t, map[string]http.HandlerFunc{
		"ollama":   func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"llamacpp": wiretest.Answer(http.StatusOK, "<html>Somebody's web app</html>"),
		"lmstudio": wiretest.Answer(http.StatusOK, twoModels),
		"vllm":     wiretest.Answer(http.StatusOK, twoModels),
	})
	wantDefault(t, s, "", "lmstudio/qwen3:8b")

	s.Getenv = env("GROQ_API_KEY", "k", "GOOGLE_API_KEY", "k")
	wantDefault(t, s, "", "gemini/"+catalogOf("gemini").Default)
	s.Getenv = env("GROQ_API_KEY", "k")
	wantDefault(t, s, "", "groq/openai/gpt-oss-120b")
	wantDefault(t, s, s.Entries["vllm"].BaseURL, "custom/qwen3:8b")
}

func TestWithNoModelAnywhereTheErrorSaysWhatToSet(t *testing.T) {
	s := localServers(t, map[string]http.HandlerFunc{"ollama": wiretest.Answer(http.StatusOK, `{"data":null}`)})
	_, err := s.Default(t.Context(), "")
	wantError(t, err, "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "Ollama", "--model")
	_, err = s.Default(t.Context(), s.Entries["ollama"].BaseURL)
	wantError(t, err, "empty", "--model")
}

func TestOllamaHostIsReadInEveryForm(t *testing.T) {
	ollama, _ := builtinNamed("ollama")
	for host, want := range map[string]string{
		"":                     "http://127.0.0.1:11434/v1",
		"0.0.0.0":              "http://127.0.0.1:11434/v1",
		":9":                   "http://127.0.0.1:9/v1",
		"box.test":             "http://box.test:11434/v1",
		"[::1]:9":              "http://[::1]:9/v1",
		"https://box.test/ai/": "https://box.test/ai/v1",
	} {
		if got := ollama.address(env("OLLAMA_HOST", host)); got != want {
			t.Errorf("%q: got %s", host, got)
		}
	}
}

func TestCheckListsModelsWithTheKey(t *testing.T) {
	for provider, c := range map[string]struct{ path, header, value string }{
		"openai":     {"/models", "Authorization", "Bearer good"},
		"openrouter": {"/key", "Authorization", "Bearer good"},
		"anthropic":  {"/v1/models", "X-Api-Key", "good"},
		"gemini":     {"/v1beta/models", "X-Goog-Api-Key", "good"},
	} {
		server := wiretest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method != http.MethodGet || r.URL.Path != c.path:
				http.NotFound(w, r)
			case r.Header.Get(c.header) != c.value:
				wiretest.Answer(http.StatusUnauthorized, `{"error":{"message":"Who?"}}`)(w, r)
			default:
				wiretest.Answer(http.StatusOK, twoModels)(w, r)
			}
		})
		check := func(key, baseURL string) error {
			return Set{Entries: map[string]Entry{provider: {APIKeyEnv: "K"}}, Getenv: env("K", key)}.Check(t.Context(), provider+"/m", baseURL)
		}
		if err := check("good", server.URL); err != nil {
			t.Errorf("%s: %v", provider, err)
		}
		wantError(t, check("bad", server.URL), "refuses the key", "Who?")
		wantError(t, check("good", server.URL+"/wrong"), "base URL")
	}
}
