// Package oauthtest is an authorization server with the device flow, and a model server that wants its tokens.
package oauthtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// What the server calls its client, and the code that it shows.
const (
	ClientID = "pawl-test"
	UserCode = "WDJB-MJHT"
)

// A Server is the issuer at URL, and a Chat Completions server at URL/v1. It numbers its tokens
// from 1, takes only the latest, and lets a refresh token be used once.
type Server struct {
	URL string

	mu      sync.Mutex
	answer  string // the error that the token endpoint gives, if any
	life    int
	issued  int
	polls   int
	revoked bool
}

// Serve starts a server that ends with the test. Its tokens last for life seconds.
func Serve(t testing.TB, life int) *Server {
	s := &Server{life: life}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Answer sets the error code of the token endpoint. With "outage" it is down, and with "" it gives tokens.
func (s *Server) Answer(code string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = code
}

// Revoke ends the latest access token early.
func (s *Server) Revoke() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revoked = true
}

// Counts returns how often the device code was tried, and how many tokens were given.
func (s *Server) Counts() (polls, issued int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.polls, s.issued
}

// Token returns the nth access token.
func Token(n int) string { return fmt.Sprintf("access-token-%04d", n) }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	origin := "http://" + r.Host
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error": %q}`, code)
	}
	switch path := r.URL.Path; {
	case path == "/.well-known/openid-configuration":
		fmt.Fprintf(w, `{"issuer": %q, "device_authorization_endpoint": "%[1]s/device", "token_endpoint": "%[1]s/token"}`, origin)
	case (path == "/device" || path == "/token") && r.PostFormValue("client_id") != ClientID:
		refuse(http.StatusUnauthorized, "invalid_client")
	case path == "/device":
		fmt.Fprintf(w, `{"device_code": "device-1", "user_code": %q, "verification_uri": "%s/enter", "expires_in": 600, "interval": 1}`, UserCode, origin)
	case path == "/token":
		polled := r.PostFormValue("grant_type") == "urn:ietf:params:oauth:grant-type:device_code" && r.PostFormValue("device_code") == "device-1"
		if polled {
			s.polls++
		}
		switch {
		case s.answer == "outage":
			w.WriteHeader(http.StatusBadGateway)
		case s.answer != "":
			refuse(http.StatusBadRequest, s.answer)
		case !polled && r.PostFormValue("refresh_token") != "refresh-"+Token(s.issued):
			refuse(http.StatusBadRequest, "invalid_grant")
		default:
			s.issued, s.revoked = s.issued+1, false
			fmt.Fprintf(w, `{"access_token": %q, "refresh_token": "refresh-%[1]s", "token_type": "Bearer", "expires_in": %d}`, Token(s.issued), s.life)
		}
	case !strings.HasPrefix(path, "/v1/"):
		http.NotFound(w, r)
	case s.revoked || r.Header.Get("Authorization") != "Bearer "+Token(s.issued):
		refuse(http.StatusUnauthorized, "bad token")
	case r.Method == http.MethodGet:
		fmt.Fprint(w, `{"data": [{"id": "m"}]}`)
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\": [{\"delta\": {\"content\": \"I got %s.\"}, \"finish_reason\": \"stop\"}]}\n\ndata: [DONE]\n\n", Token(s.issued))
	}
}
