package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

// locked serves a list of models to those who have the key, and refuses all else.
func locked(t *testing.T, key string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+key:
			http.Error(w, `{"error": {"message": "no such key"}}`, http.StatusUnauthorized)
		case r.Method != http.MethodGet:
			http.Error(w, `{"error": {"message": "no credit", "code": "insufficient_quota"}}`, http.StatusTooManyRequests)
		default:
			fmt.Fprint(w, `{"data": [{"id": "large"}, {"id": "small"}]}`)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// modelURL is that of the site's scripted model.
func (s *site) modelURL() string {
	return regexp.MustCompile(`http://[\d.:]+`).FindString(read(s.home, "config.toml"))
}

// No prompt is sent before there is a default model, so the server never looks for one at the usual local ports.
func TestTheFirstRunLeadsFromThePrintedLinkToAnAnswer(t *testing.T) {
	s := newSite(t, "say Hello, Ada.")
	model := s.modelURL()
	st.Check(t, os.Remove(filepath.Join(s.home, "config.toml")))
	b := s.browse()
	s.serve()
	b.expect("status of 424")

	b.open(s.printed(`(/setup#\w+)\n`))
	b.fill("[name=name]", "ada")
	b.fill("[name=password]", st.Password+"\r")
	b.waitFor("h1", "Where is your model?")
	b.inspect("start-provider")

	b.click("summary", "Any server")
	b.fill("[name=base_url]", locked(t, "right")+"\r")
	b.waitFor("[role=alert]", "Check that the key")
	b.shot("start-refused")
	b.fill("[name=base_url]", strings.TrimPrefix(model, "http://")+"\r")
	b.waitFor("h1", "Which model")
	b.inspect("start-model")
	b.click("button", "Test it")
	b.waitFor("#main", "server/m is now the default")
	b.inspect("start-ready")

	b.press("\r")
	b.fill("#composer textarea", "Hello?\r")
	b.waitFor(".thread", "Hello, Ada.")
}

func TestAHostedProvidersKeyIsKeptOnlyOnceItIsTaken(t *testing.T) {
	const key = "key-of-the-vendor"
	s := newSite(t, "say Hi.")
	s.env = append(s.env, "OPENAI_BASE_URL="+locked(t, key)+"/v1")
	b := s.browse()
	s.serve()
	s.addUser("ada", "--admin")
	b.signIn("ada")

	b.open("/start")
	b.waitFor("a.card", "key from LOCAL_KEY")
	b.click("summary", "A hosted provider")
	b.choose("[name=provider]", "openai")
	b.fill("[name=api_key]", "a-mistaken-key\r")
	b.waitFor("[role=alert]", "Check that the key")
	b.shot("start-known")
	if strings.Contains(read(s.home, "config.toml"), "openai") {
		t.Error("a key that was refused is kept")
	}
	b.fill("[name=api_key]", key+"\r")
	b.choose("[name=model]", "small")
	b.click("button", "Test it")
	b.waitFor("[role=alert]", "Add credit")
	s.has("config.toml", `model = "local/m"`, "api_key_stored = true")
}
