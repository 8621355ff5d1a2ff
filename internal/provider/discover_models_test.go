package provider_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/pawl-runtime/pawl/internal/provider"
)

func TestOnlyAServerThatWasNamedIsMissedWhenItHasNoModels(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	s := provider.Set{
		Entries: map[string]provider.Entry{"vllm": {BaseURL: server.URL}},
		Getenv:  func(name string) string { return map[string]string{"OLLAMA_HOST": server.URL}[name] },
	}
	if offers, err := s.Offers(t.Context(), "ollama", ""); len(offers) > 0 || err != nil {
		t.Error(offers, err)
	}
	if _, err := s.Offers(t.Context(), "vllm", ""); err == nil {
		t.Error("no error")
	}
}

func TestAnEntrysModelsAreListedInItsFormat(t *testing.T) {
	for api, list := range map[string]string{
		"chat":      `{"data":[{"id":"m"}],"models":["other"]}`,
		"anthropic": `{"data":[{"id":"m"}]}`,
		"gemini":    `{"models":[{"name":"models/text-embedding"},{"name":"models/m"}]}`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, list) }))
		s := provider.Set{Entries: map[string]provider.Entry{"own": {API: api, BaseURL: server.URL, ContextWindow: 9000}}}
		if offers, err := s.Offers(t.Context(), "own", ""); len(offers) != 1 || offers[0] != (provider.Offer{Name: "own/m", Window: 9000}) {
			t.Error(api, offers, err)
		}
		server.Close()
	}
}
