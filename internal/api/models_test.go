package api_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/oauth/oauthtest"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
)

const providerKey = "sk-kept-0123456789"

// withModels starts a server whose turns open the models that its settings name.
func withModels(t *testing.T) *st.Server {
	s := st.Start(t, nil)
	t.Setenv("PAWL_HOME", s.Home)
	return s
}

// chatServer wants providerKey, and repeats it in its reply.
func chatServer(t *testing.T) *wiretest.Server {
	return wiretest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/v1/models" && r.URL.Path != "/v1/chat/completions":
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer "+providerKey:
			http.Error(w, "wrong key: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		case r.Method == http.MethodGet:
			fmt.Fprint(w, `{"data": [{"id": "m", "max_model_len": 32000}]}`)
		default:
			fmt.Fprint(w, wiretest.Events(`{"choices": [{"delta": {"content": "Yours is `+providerKey+`."}, "finish_reason": "stop"}]}`, "[DONE]"))
		}
	})
}

func nowhereIn(t *testing.T, dir, text string) {
	t.Helper()
	st.Check(t, filepath.WalkDir(dir, func(path string, e fs.DirEntry, _ error) error {
		// To close the store's file would drop the locks that this process has on it.
		if e != nil && e.Type().IsRegular() && !strings.HasPrefix(e.Name(), "pawl.db") {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
				t.Errorf("%s holds %s", path, text)
			}
		}
		return nil
	}))
}

func lacks(t *testing.T, answer, text string) {
	if t.Helper(); strings.Contains(answer, text) {
		t.Errorf("%s is in %s", text, answer)
	}
}

func answerOf(s *st.Server) string {
	session := s.Session(nil)
	s.Prompt(session, "Hello.")
	s.Await(session, event.Completed)
	return s.Do("GET "+session+"/export", nil).Want(http.StatusOK).Text
}

func TestANewConnectionServesTheNextTurnAndItsKeyNeverShows(t *testing.T) {
	s, model := withModels(t), chatServer(t)
	endpoint := fmt.Sprintf(`{"base_url": "%s", "api_key": %q}`, model.URL, providerKey)
	s.Do("POST /v1/endpoints/detect", endpoint).Want(http.StatusOK, `[{"api":"chat","base_url":"`+model.URL+`/v1"}]`)
	s.Do("POST /v1/endpoints/models", endpoint).Want(http.StatusFailedDependency, "provider_not_found")
	s.Do("POST /v1/endpoints/test", `{"base_url": "`+model.URL+`/v1", "api_key": "sk-wrong"}`).Want(http.StatusOK, `"ok":false`, `"cause":"denied"`, "[key]")
	s.Do("POST /v1/endpoints/detect", `{"base_url": "nonsense"}`).Want(http.StatusUnprocessableEntity, "http://")

	put := s.Do("PUT /v1/connections/own", fmt.Sprintf(`{"base_url": "%s/v1", "credential": {"api_key": %q}}`, model.URL, providerKey))
	put.Want(http.StatusOK, `"status":"ready"`, `"credential":"stored"`)
	s.Do("PUT /v1/connections/own", `{"base_url": "`+model.URL+`/v1", "price": {"input": 1, "output": 2}}`).Want(http.StatusOK, `"credential":"stored"`)
	s.Do("GET /v1/providers/own/models", nil).Want(http.StatusOK, `"id":"own/m"`, `"context_window":32000`, `"output":2`)
	s.Do("POST /v1/providers/own/test", `{"model": "m"}`).Want(http.StatusOK, `"ok":true`)
	s.Do("PUT /v1/settings/models", `{"model": "other/m"}`).Want(http.StatusUnprocessableEntity, "unknown provider")
	s.Do("PUT /v1/settings/models", `{"model": "own/m", "effort": "huge"}`).Want(http.StatusUnprocessableEntity, "effort")
	s.Do("PUT /v1/settings/models", `{"model": "own/m", "effort": "low"}`).Want(http.StatusOK)

	log := answerOf(s)
	equal(t, strings.Contains(log, "Yours is [redacted]."), true)
	lacks(t, log+put.Text+s.Do("GET /v1/connections", nil).Text, providerKey)
	nowhereIn(t, s.Home, providerKey)

	s.Do("DELETE /v1/connections/own", nil).Want(http.StatusUnprocessableEntity, "default model")
	s.Do("PUT /v1/settings/models", `{"model": "openai/m"}`).Want(http.StatusOK)
	s.Do("DELETE /v1/connections/own", nil).Want(http.StatusNoContent)
	s.Do("DELETE /v1/connections/own", nil).Want(http.StatusNotFound)
	s.Do("PUT /v1/connections/own", `{"base_url": "`+model.URL+`/v1"}`).Want(http.StatusOK, `"credential":"none"`)
}

func TestOnlyAPersonSendsAKeyToANewAddress(t *testing.T) {
	t.Setenv("GROQ_API_KEY", providerKey)
	s, first, second := withModels(t), chatServer(t), chatServer(t)
	admin := s.User("ada")
	at := func(server *wiretest.Server, more string) string {
		return `{"base_url": "` + server.URL + `/v1"` + more + `}`
	}
	const withKey, asksForPerson = `, "credential": {"api_key": "` + providerKey + `"}`, "signed-in administrator"

	s.Do("PUT /v1/connections/own", at(first, withKey+`, "headers": {"X-Team": "tern"}`)).Want(http.StatusOK, `"X-Team":""`)
	for _, c := range []st.Client{s.Client, admin} {
		c.Do("PUT /v1/connections/own", at(second, "")).Want(http.StatusUnprocessableEntity, "carry")
		c.Do("PUT /v1/connections/own", at(second, `, "credential": {}`)).Want(http.StatusUnprocessableEntity, "carry")
	}
	for name, bodies := range map[string][]string{
		"own": {
			at(second, `, "carry": true`), at(first, `, "carry": true, "proxy": "`+second.URL+`"`), at(first, `, "carry": true, "headers": {"host": "other.test"}`),
			at(first, `, "credential": {"api_key_env": "GROQ_API_KEY"}`), at(first, `, "credential": {"api_key_command": "true"}`),
		},
		"groq":    {at(second, ""), `{"proxy": "` + second.URL + `"}`},
		"bedrock": {`{"base_url": "` + second.URL + `"}`},
	} {
		for _, body := range bodies {
			s.Do("PUT /v1/connections/"+name, body).Want(http.StatusForbidden, asksForPerson)
		}
	}
	s.Do("PUT /v1/connections/groq", `{"context_window": 9000}`).Want(http.StatusOK, `"variable":"GROQ_API_KEY"`)
	// Nor in two steps: first with a key of its own, and then without.
	s.Do("PUT /v1/connections/groq", at(second, withKey)).Want(http.StatusOK)
	s.Do("PUT /v1/connections/groq", at(second, `, "credential": {}`)).Want(http.StatusForbidden, asksForPerson)
	equal(t, len(second.Requests()), 0)

	admin.Do("PUT /v1/connections/own", at(second, `, "carry": true`)).Want(http.StatusOK)
	s.Do("POST /v1/providers/own/test", nil).Want(http.StatusOK, `"ok":true`)
	equal(t, second.Requests()[0].Header.Get("X-Team"), "tern")

	admin.Do("PUT /v1/connections/env", at(first, `, "credential": {"api_key_env": "GROQ_API_KEY"}`)).Want(http.StatusOK)
	s.Do("PUT /v1/connections/env", at(first, `, "max_output": 9`)).Want(http.StatusOK, `"credential":"env"`)
	s.Do("PUT /v1/connections/env", at(second, `, "credential": {"api_key_env": "GROQ_API_KEY"}`)).Want(http.StatusForbidden, asksForPerson)
}

func TestAConnectionCanBeSentBackAsItWasShown(t *testing.T) {
	s := withModels(t)
	const written = "[providers.own] # mine\nbase_url = 'https://ada:tern@model.test/v1?key=tern'\napi_key_command = 'echo tern'\nheaders = { A = 'tern' }\n"
	file := filepath.Join(s.Home, "config.toml")
	st.Check(t, os.WriteFile(file, []byte(written), 0o600))
	lacks(t, s.Do("GET /v1/connections/own", nil).Want(http.StatusOK, "https://hidden@model.test/v1?hidden").Text, "tern")
	s.Do("PUT /v1/connections/own", `{"base_url": "https://hidden@model.test/v1?hidden", "headers": {"A": ""}, "tools": false}`).Want(http.StatusOK)
	s.Do("PUT /v1/connections/own", `{"base_url": "https://hidden@model.test/v2?hidden", "carry": true}`).Want(422, "give all of it anew")
	after, _ := os.ReadFile(file)
	equal(t, string(after), written+"tools = false\n")

	for name, body := range map[string]string{
		"a.b": `{"base_url": "https://model.test"}`, "no-address": `{}`, "mistral": `{"extra_body": {"a": ` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + `}}`,
		"groq": `{"credential": {"api_key": "two words"}}`,
		"xai":  `{"extra_body": {"a": null}, "credential": {"api_key": "k"}}`, "openai": `{"credential": {"oauth": {"client_id": "c", "issuer": "http://id.test"}}}`,
	} {
		s.Do("PUT /v1/connections/"+name, body).Want(http.StatusUnprocessableEntity)
	}
}

func TestASignInSurvivesARestartAndServesTurns(t *testing.T) {
	s, issuer := withModels(t), oauthtest.Serve(t, 30)
	connect := func(client string) {
		s.Do("PUT /v1/connections/work", fmt.Sprintf(`{"base_url": "%s/v1", "credential": {"oauth": {"issuer": "%[1]s", "client_id": %q}}}`, issuer.URL, client)).
			Want(http.StatusOK, "needs_login")
	}
	connect("unknown")
	s.Do("POST /v1/connections/work/login", nil).Want(http.StatusFailedDependency, "invalid_client")
	s.Do("POST /v1/connections/groq/login", nil).Want(http.StatusUnprocessableEntity, "no OAuth client")
	connect(oauthtest.ClientID)
	lacks(t, s.Do("POST /v1/connections/work/login", nil).Want(http.StatusOK, oauthtest.UserCode, `"pending"`).Text, "device-1")
	s.Restart()
	equal(t, st.Eventually(func() bool { return strings.Contains(s.Do("GET /v1/connections/work/login", nil).Text, "signed_in") }), true)

	s.Do("PUT /v1/settings/models", `{"model": "work/m"}`).Want(http.StatusOK)
	lacks(t, answerOf(s), oauthtest.Token(1))
	nowhereIn(t, s.Home, "access-token")
	s.Do("DELETE /v1/connections/work/login", nil).Want(http.StatusNoContent)
	s.Do("POST /v1/providers/work/test", nil).Want(http.StatusOK, `"cause":"denied"`)
}

func TestTheCatalogIsFilteredAndPaged(t *testing.T) {
	for _, name := range (provider.Set{}).KeyVariables() {
		t.Setenv(name, "")
	}
	t.Setenv("ANTHROPIC_API_KEY", providerKey)
	s := withModels(t)
	member := s.User("bo", s.Project("p"))
	seen := map[string]bool{}
	for cursor := "0"; cursor != ""; {
		page := st.As[resource.Page[provider.Card]](member.Do("GET /v1/models?ready=true&q=SONNET+claude&limit=2&cursor="+cursor, nil))
		for _, c := range page.Items {
			equal(t, seen[c.ID] || c.Provider != "anthropic" || c.Window == 0 || c.Price == nil || !strings.Contains(c.Model, "sonnet"), false)
			seen[c.ID] = true
		}
		cursor = page.Next
	}
	equal(t, len(seen) > 2, true)
	member.Do("GET /v1/models?provider=nobody", nil).Want(http.StatusOK, `"items":[]`)
	lacks(t, member.Do("GET /v1/providers", nil).Want(http.StatusOK, `"needs_key"`).Text, "base_url")
	st.Check(t, os.WriteFile(filepath.Join(s.Home, "config.toml"), []byte("[providers.own]\nbase_url = 'https://model.test'\napi_key_command = 'echo tern >&2; false'\n"), 0o600))
	lacks(t, member.Do("GET /v1/providers/own/models", nil).Want(http.StatusUnprocessableEntity, "an administrator").Text, "tern")
}
