package azure

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
)

// TestMain leaves Azure's chain only the az command, which the tests supply, and so no metadata service to ask.
func TestMain(m *testing.M) {
	os.Clearenv()
	os.Setenv("AZURE_TOKEN_CREDENTIALS", "AzureCLICredential")
	m.Run()
}

func fakeAz(t *testing.T, script string) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if err := os.WriteFile(filepath.Join(dir, "az"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
}

func ask(t *testing.T, m model.Model, err error) error {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	_, err = m.Generate(t.Context(), wiretest.Ask(wiretest.User("Hi.")), nil)
	return err
}

func TestAnyFormOfTheEndpointLeadsToTheDeployment(t *testing.T) {
	for endpoint, want := range map[string]string{
		"": "/openai/v1/responses", "/": "/openai/v1/responses", "/openai/": "/openai/v1/responses", "/openai/v1/": "/openai/v1/responses",
		"/openai/deployments/d?api-version=1": "/openai/deployments/d/responses?api-version=1",
	} {
		server := wiretest.Serve(t, wiretest.Answer(http.StatusOK, ""))
		m, err := Responses(model.Config{Model: "d", BaseURL: server.URL + endpoint, Key: "key-1"}, nil)
		_ = ask(t, m, err)
		r := server.Requests()[0]
		if r.Body.Want(t, "model", `"d"`); r.RequestURI != want || r.Header.Get("Api-Key") != "key-1" || r.Header.Get("Authorization") != "" || m.Name() != "azure/d" {
			t.Errorf("%s: %s sent %s %v", endpoint, m.Name(), r.RequestURI, r.Header)
		}
	}
}

func TestWithoutAKeyTheUsersLoginIsUsed(t *testing.T) {
	server := wiretest.Serve(t, wiretest.Answer(http.StatusOK, wiretest.Events("[DONE]")))
	m, err := Chat(model.Config{Model: "d", BaseURL: server.URL, MaxOutput: 9}, nil)

	fakeAz(t, `echo "The refresh token has expired." >&2; exit 1`)
	e, _ := errors.AsType[*model.Error](ask(t, m, err))
	if e == nil || e.Fault != model.Denied || !strings.Contains(e.Message, "az login") || !strings.Contains(e.Message, "has expired") {
		t.Errorf("got %v", e)
	}

	fakeAz(t, `case "$*" in *https://cognitiveservices.azure.com*) echo '{"accessToken": "token-1", "expires_on": 4000000000}';; esac`)
	if err := ask(t, m, nil); err != nil {
		t.Fatal(err)
	}
	r := server.Requests()[0]
	if r.Body.Want(t, "max_completion_tokens", "9"); r.RequestURI != "/openai/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer token-1" {
		t.Errorf("sent %s %v", r.RequestURI, r.Header)
	}
}
