package vertex

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
)

// TestMain names a file of credentials, so that Google's chain ends there and asks no metadata service.
func TestMain(m *testing.M) {
	os.Clearenv()
	os.Setenv("GOOGLE_APPLICATION_CREDENTIALS", os.DevNull)
	m.Run()
}

// logIn writes credentials with these fields, whose token service is a server of the test's.
func logIn(t *testing.T, fields string, answer http.HandlerFunc) *wiretest.Server {
	tokens := wiretest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer(w, r)
	})
	file := filepath.Join(t.TempDir(), "credentials.json")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	if err := os.WriteFile(file, fmt.Appendf(nil, `{%s, "token_uri": %q}`, fields, tokens.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	return tokens
}

const user = `"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "r", "quota_project_id": "billed"`

func serviceAccount(t *testing.T) string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return fmt.Sprintf(`"type": "service_account", "client_email": "a@b.example", "project_id": "own", "private_key": %q`, text)
}

func granted() http.HandlerFunc {
	return wiretest.Answer(http.StatusOK, `{"access_token": "token-1", "token_type": "Bearer", "expires_in": 3600}`)
}

func ask(t *testing.T, m model.Model, err error) *model.Error {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	call := wiretest.Call("c1", "read", "{}")
	_, err = m.Generate(t.Context(), wiretest.Ask(wiretest.User("Hi."), wiretest.Assistant("x/y", call), wiretest.Result(call, "ok")), nil)
	e, _ := errors.AsType[*model.Error](err)
	return e
}

func TestGeminiIsCalledAsTheUser(t *testing.T) {
	tokens, server := logIn(t, user, granted()), wiretest.Serve(t, wiretest.Answer(http.StatusOK, ""))
	m, err := Gemini(model.Config{Model: "gemini-3-pro", BaseURL: server.URL}, Account{Project: "p"})
	if len(tokens.Requests()) > 0 {
		t.Error("opening fetched a token")
	}
	_, _ = ask(t, m, err), ask(t, m, nil)
	r := server.Requests()[1]
	if r.RequestURI != "/v1beta1/projects/p/locations/global/publishers/google/models/gemini-3-pro:streamGenerateContent?alt=sse" ||
		r.Header.Get("Authorization") != "Bearer token-1" || r.Header.Get("X-Goog-User-Project") != "billed" || len(tokens.Requests()) != 1 {
		t.Errorf("sent %s %v after %d tokens", r.RequestURI, r.Header, len(tokens.Requests()))
	}
	r.Body.Want(t, "contents.1.parts.0.functionCall", `{"name":"read","args":{}}`)
	r.Body.Want(t, "contents.2.parts.0.functionResponse.id", "")
}

func TestClaudeIsCalledInTheServiceAccountsProject(t *testing.T) {
	logIn(t, serviceAccount(t), granted())
	server := wiretest.Serve(t, wiretest.Answer(http.StatusOK, ""))
	m, err := Anthropic(model.Config{Model: "claude-sonnet-4-5@20250929", BaseURL: server.URL}, Account{Region: "us-east5"})
	_ = ask(t, m, err)
	r := server.Requests()[0]
	if r.RequestURI != "/v1/projects/own/locations/us-east5/publishers/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict" ||
		r.Header.Get("Authorization") != "Bearer token-1" {
		t.Errorf("sent %s %v", r.RequestURI, r.Header)
	}
	for path, want := range map[string]string{"anthropic_version": `"vertex-2023-10-16"`, "stream": "true", "model": ""} {
		r.Body.Want(t, path, want)
	}
}

func TestAnExpiredLoginFailsAndAnOutageIsWaitedOut(t *testing.T) {
	cfg := model.Config{Model: "m", BaseURL: wiretest.Serve(t, wiretest.Answer(http.StatusOK, "")).URL}
	m, err := Gemini(cfg, Account{})
	if e := ask(t, m, err); e.Fault != model.Denied || !strings.Contains(e.Message, "gcloud auth") {
		t.Errorf("with no credentials: %v", e)
	}
	for _, fields := range []string{user, serviceAccount(t)} {
		for status, want := range map[int]model.Fault{400: model.Denied, 503: model.Transient} {
			logIn(t, fields, wiretest.Answer(status, `{"error": "invalid_grant"}`))
			if e := ask(t, m, nil); e.Fault != want || !strings.Contains(e.Message, "invalid_grant") {
				t.Errorf("%d: got %#v", status, e)
			}
		}
	}
	cfg.Key = "token-1"
	m, err = Gemini(cfg, Account{})
	if e := ask(t, m, err); !strings.Contains(e.Message, "GOOGLE_CLOUD_PROJECT") {
		t.Errorf("with no project: %v", e)
	}
}
