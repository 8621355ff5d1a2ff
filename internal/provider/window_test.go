package provider

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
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

func TestANearlyFullWindowIsReportedOnceInEachSession(t *testing.T) {
	asked := runSteps(t, "mine", Entry{ContextWindow: 1000},
		step{"a", 1, 800, ""}, step{"a", 1, 910, "910 of the 1000"}, step{"a", 1, 950, ""}, step{"b", 1, 950, "950"},
		step{"a", 1, 100, ""}, step{"a", 1, 990, "990"})
	if asked != 0 {
		t.Errorf("a server that is not Ollama was asked %d times", asked)
	}
}

func TestAPromptThatOllamaCutIsReported(t *testing.T) {
	const cut = "OLLAMA_CONTEXT_LENGTH"
	asked := runSteps(t, "ollama", Entry{ContextWindow: 128000},
		step{"a", 8000, 2000, ""}, step{"a", 15000, 3800, "of the 4096"}, step{"a", 20000, 4096, cut}, step{"a", 30000, 4096, ""},
		step{"dropped messages", 40000, 1500, cut})
	if asked != 1 {
		t.Errorf("the window was asked for %d times", asked)
	}
}
