package provider

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/internal/keyring"
	"github.com/pawl-runtime/pawl/internal/oauth"
	"github.com/pawl-runtime/pawl/internal/oauth/oauthtest"
	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
)

func keyringIn(t *testing.T) keyring.Keyring {
	return keyring.Keyring{Dir: t.TempDir(), KeyFile: filepath.Join(t.TempDir(), "key")}
}

func TestAnOpenModelOutlivesItsTokens(t *testing.T) {
	server, elsewhere := oauthtest.Serve(t, 3600), silent(t)
	s := Set{Keyring: keyringIn(t), Entries: map[string]Entry{
		"work": {BaseURL: server.URL + "/v1", OAuth: &OAuth{Issuer: server.URL, ClientID: oauthtest.ClientID}},
	}}
	ask := func(o Opened) (string, error) {
		reply, err := o.Model.Generate(t.Context(), wiretest.Ask(wiretest.User("Hi.")), nil)
		return wiretest.Describe(reply.Parts), err
	}
	o := mustOpen(t, s, "work/m", "")
	_, err := ask(o)
	wantError(t, err, "pawl models login work")

	login, _ := s.Login("work")
	p, err := login.Start(t.Context())
	for ; err == nil && p.Stage == oauth.Waiting; p, err = login.Poll(t.Context()) {
		time.Sleep(time.Until(p.Next))
	}
	for n := 1; n <= 2; n++ {
		if said, err := ask(o); !strings.Contains(said, oauthtest.Token(n)) || !slices.Contains(s.Secrets(), oauthtest.Token(n)) {
			t.Error(said, err)
		}
		server.Revoke()
	}
	if _, err = ask(mustOpen(t, s, "work/m", elsewhere.URL)); !Denied(err) || len(elsewhere.Requests()) > 0 {
		t.Error("the token went to another address:", err)
	}
	_ = login.Account.Logout()
	_, err = ask(o)
	wantError(t, err, "pawl models login work")
}

func TestAStoredKeyGoesOnlyToItsAddress(t *testing.T) {
	server := silent(t)
	s := Set{Keyring: keyringIn(t), Getenv: env("GROQ_API_KEY", "other"), Entries: map[string]Entry{"groq": {BaseURL: server.URL + "/", APIKeyStored: true}}}
	if err := s.Keyring.Store("groq", server.URL, "key-1"); err != nil {
		t.Fatal(err)
	}
	if got := firstRequest(t, mustOpen(t, s, "groq/m", ""), server).Header.Get("Authorization"); got != "Bearer key-1" {
		t.Error(got)
	}
	_, err := s.Open(t.Context(), "groq/m", server.URL+"/other")
	wantError(t, err, "only where it was given for")
}

func TestStatusSaysWhichProvidersAreReady(t *testing.T) {
	s := Set{Keyring: keyringIn(t), Getenv: env("GOOGLE_API_KEY", "k"), Entries: map[string]Entry{
		"open": {BaseURL: "http://model.test"}, "lost": {BaseURL: "http://model.test", APIKeyStored: true},
		"work": {BaseURL: "https://model.test", OAuth: &OAuth{Issuer: "https://id.test", ClientID: "c"}},
	}}
	for name, want := range map[string]Readiness{
		"gemini": Ready, "openai": NeedsKey, "ollama": Untested, "bedrock": Untested, "open": Ready, "lost": NeedsKey, "work": NeedsLogin,
	} {
		if st, err := s.Status(name); st.Readiness != want {
			t.Errorf("%+v, %v", st, err)
		}
	}
}
