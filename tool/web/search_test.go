package web

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func search(t *testing.T, e Engine, args string) (string, error) {
	t.Helper()
	s, err := Search(e)
	if err != nil {
		t.Fatal(err)
	}
	result, err := s.Run(t.Context(), []byte(args))
	return result.Text, err
}

func TestEachEngineIsAskedInItsOwnWay(t *testing.T) {
	const hits = `[{"title": "Q &amp; A", "url": "https://a.example/", %q: "One\n two."}, {"title": "Too many"}]`
	for name, c := range map[string]struct{ request, answer string }{
		"searxng": {"GET /at/search?format=json&q=a%26b Bearer key-1", `{"results": ` + fmt.Sprintf(hits, "content") + `}`},
		"brave":   {"GET /at/res/v1/web/search?count=1&q=a%26b&text_decorations=false key-1", `{"web": {"results": ` + fmt.Sprintf(hits, "description") + `}}`},
		"tavily":  {`POST /at/search Bearer key-1{"query":"a\u0026b","max_results":1}`, `{"results": ` + fmt.Sprintf(hits, "content") + `}`},
	} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if got := fmt.Sprintf("%s %s %s%s%s", r.Method, r.URL, r.Header.Get("Authorization"), r.Header.Get("X-Subscription-Token"), body); got != c.request {
				t.Errorf("%s was sent %s", name, got)
			}
			fmt.Fprint(w, c.answer)
		})
		if got, err := search(t, Engine{name, s.URL + "/at/", "key-1"}, `{"query": "a&b", "count": 1}`); got != "1. Q & A\nhttps://a.example/\nOne two." {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAFailedSearchSaysWhyAndKeepsTheKey(t *testing.T) {
	other := serve(t, document("application/json", "{}"))
	for _, c := range []struct {
		name        string
		status      int
		body, words string
	}{
		{"tavily", 401, `{"detail": {"error": "key-1 is wrong"}}`, "[key] is wrong"},
		{"searxng", 403, "", "search.formats"},
		{"searxng", 200, `{"results": [], "unresponsive_engines": [["one", "timeout"]]}`, "timeout"},
		{"brave", 200, "<html>", "URL may be wrong"},
		{"brave", 307, "", "HTTP 307"},
	} {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", other.URL)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		_, err := search(t, Engine{c.name, s.URL, "key-1"}, `{"query": "a"}`)
		wantError(t, err, c.words)
	}
	for _, args := range []string{`{"query": " "}`, `{"query": "a", "count": 21}`, `{"query": "` + strings.Repeat("a", 401) + `"}`} {
		if _, err := search(t, Engine{Name: "searxng", URL: other.URL}, args); err == nil || other.hits.Load() > 0 {
			t.Errorf("%.30s: got %v", args, err)
		}
	}
}
