package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
)

// routes answers "METHOD /path" as to a malformed request, and "METHOD /path=BODY" with that body.
func routes(otherwise int, known ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, route := range known {
			if name, body, isList := strings.Cut(route, "="); name == r.Method+" "+r.URL.RequestURI() {
				if !isList {
					w.WriteHeader(http.StatusBadRequest)
				}
				fmt.Fprint(w, body)
				return
			}
		}
		w.WriteHeader(otherwise)
	}
}

func TestDetectTellsTheFormatsApart(t *testing.T) {
	const list, claudes = `{"data":[{"id":"m"}]}`, `{"data":[{"id":"m","type":"model"}]}`
	for _, c := range []struct {
		typed, want string
		server      http.HandlerFunc
	}{
		{"", "[{chat /v1}]", routes(404, "GET /v1/models="+list, "POST /v1/chat/completions")},
		{"/v1/chat/completions", "[{chat /v1} {responses /v1} {anthropic }]", routes(404, "GET /v1/models="+list, "POST /v1/chat/completions", "POST /v1/responses", "POST /v1/messages")},
		{"/v1/", "[{responses /v1}]", routes(404, "GET /v1/models="+list, "POST /v1/responses")},
		{"/api/v4", "[{chat /api/v4}]", routes(404, "POST /api/v4/chat/completions")},
		{"/v1", "[{anthropic } {chat /v1}]", routes(404, "GET /v1/models="+claudes, "POST /v1/messages", "POST /v1/chat/completions")},
		{"/v1beta", "[{gemini }]", routes(404, `GET /v1beta/models={"models":[{"name":"models/g"}]}`)},
		{"", "[{chat /v1}]", routes(200, "GET /v1/models="+list)},
		{"", "key", routes(401)},
		{"", "none of", routes(404)},
		{"", "model server", wiretest.Answer(200, "<html>Somebody's web app</html>")},
	} {
		server := wiretest.Serve(t, c.server)
		found, err := Detect(t.Context(), server.URL+c.typed, "key-1")
		if got := strings.ReplaceAll(fmt.Sprint(found), server.URL, ""); got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("want %s, got %s, %v", c.want, got, err)
		}
		for _, r := range server.Requests() {
			if r.Body != "" && r.Body != "{}" {
				t.Errorf("%s could cost tokens", r.Body)
			}
		}
	}
}

func TestDetectFollowsNoRedirectToAnotherServer(t *testing.T) {
	other := silent(t)
	server := wiretest.Serve(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP)
	_, err := Detect(t.Context(), server.URL, "key-1")
	if wantError(t, err, "redirects"); len(other.Requests()) > 0 {
		t.Error("the key went along")
	}
}

func TestAListIsReadToItsLastPage(t *testing.T) {
	pages := map[string]string{
		"/v1/models":                 `{"data":[{"id":"a","max_input_tokens":9}],"has_more":true,"last_id":"a"}`,
		"/v1/models?after_id=a":      `{"data":[{"id":"b","context_length":"8k"}],"has_more":true,"last_id":"a"}`,
		"/v1beta/models":             `{"models":[{"name":"models/a","inputTokenLimit":9}],"nextPageToken":"t"}`,
		"/v1beta/models?pageToken=t": `{"models":[{"name":"models/b"},{"name":"models/draws","supportedGenerationMethods":["predict"]}]}`,
	}
	server := wiretest.Serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, pages[r.URL.RequestURI()]) })
	for _, api := range []string{"anthropic", "gemini"} {
		s, _ := At(api, server.URL, "")
		if cards, err := s.Served(t.Context(), Endpoint); len(cards) != 2 || cards[0].Window != 9 || cards[1].Model != "b" {
			t.Errorf("%s: %+v, %v", api, cards, err)
		}
	}
}

func TestAFailedTestHasACause(t *testing.T) {
	// A server of the test's own that hangs up, since a closed port could be another's by now.
	rude := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer rude.Close()
	addresses := map[Cause]string{Unreachable: rude.URL}
	for cause, status := range map[Cause]int{Refused: 401, Spent: 402, NotFound: 404, Throttled: 429, ServerError: 503, BadAnswer: 200} {
		addresses[cause] = wiretest.Serve(t, wiretest.Answer(status, "no, key-12345")).URL
	}
	for want, address := range addresses {
		for _, id := range []string{"", "m"} {
			s, _ := At("chat", address, "key-12345")
			if _, err := s.Test(t.Context(), Endpoint, id); err == nil || CauseOf(err) != want || strings.Contains(err.Error(), "key-12345") {
				t.Errorf("want %s, got %s: %v", want, CauseOf(err), err)
			}
		}
	}
}
