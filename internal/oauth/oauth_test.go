package oauth_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"

	"github.com/pawl-runtime/pawl/internal/oauth"
)

// A site is a resource and its authorization server. Each refresh token is good for one use.
type site struct {
	*testing.T
	account oauth.Account

	mu                        sync.Mutex
	issued                    int
	revoked, down             bool
	resource, issuer, granted string
	asked                     url.Values
}

func newSite(t *testing.T) *site {
	s := &site{T: t}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.resource = server.URL + "/mcp"
	s.account = oauth.Account{Name: "s", URL: s.resource, File: filepath.Join(t.TempDir(), "login"), Key: func() ([]byte, error) { return make([]byte, 32), nil }}
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	origin, grant := "http://"+r.Host, r.FormValue("grant_type")
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/mcp":
		if need := r.FormValue("need"); s.revoked || r.Header.Get("Authorization") != fmt.Sprint("Bearer access-", s.issued) {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer resource_metadata="%s/meta", scope="read"`, origin))
			w.WriteHeader(http.StatusUnauthorized)
		} else if !strings.Contains(s.granted, need) {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", resource_metadata="%s/meta", scope=%q`, origin, need))
			w.WriteHeader(http.StatusForbidden)
		}
	case "/meta":
		fmt.Fprintf(w, `{"resource": %q, "authorization_servers": [%q]}`, s.resource, cmp.Or(s.issuer, origin))
	case "/.well-known/openid-configuration":
		fmt.Fprintf(w, `{"issuer": "%s", "authorization_endpoint": "%[1]s/a", "token_endpoint": "%[1]s/t", "registration_endpoint": "%[1]s/r",
			"device_authorization_endpoint": "%[1]s/d", "code_challenge_methods_supported": ["S256"]}`, origin)
	case "/r":
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"client_id": "c"}`)
	case "/a":
		s.asked, s.granted = r.Form, r.FormValue("scope")
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+r.FormValue("state"), http.StatusFound)
	case "/d":
		fmt.Fprintf(w, `{"device_code": "d", "user_code": "WXYZ", "verification_uri": "%s/meta", "interval": 1}`, origin)
	case "/t":
		switch {
		case s.down:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.FormValue("resource") != s.resource || grant == "refresh_token" && r.FormValue(grant) != fmt.Sprint("refresh-", s.issued) ||
			grant == "authorization_code" && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != s.asked.Get("code_challenge"):
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		default:
			s.issued, s.revoked = s.issued+1, false
			fmt.Fprintf(w, `{"access_token": "access-%d", "refresh_token": "refresh-%[1]d", "expires_in": 3600}`, s.issued)
		}
	default:
		http.NotFound(w, r)
	}
}

func (s *site) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *site) use(need string) error {
	resp, err := (&http.Client{Transport: s.account}).PostForm(s.account.URL, url.Values{"need": {need}})
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (s *site) expect(err, want error) {
	if s.Helper(); !errors.Is(err, want) {
		s.Errorf("got %v, want %v", err, want)
	}
}

func (s *site) login(device bool) error {
	var browser sync.WaitGroup
	defer browser.Wait()
	return s.account.Login(s.Context(), device, func(page, code string) {
		if device != (code == "WXYZ") {
			s.Errorf("the code is %q", code)
		}
		browser.Go(func() {
			if resp, err := http.Get(page); err == nil {
				resp.Body.Close()
			}
		})
	})
}

func loggedIn(t *testing.T, device bool) *site {
	s := newSite(t)
	s.expect(s.use(""), oauth.ErrLogin)
	s.expect(s.login(device), nil)
	s.expect(s.use(""), nil)
	return s
}

func TestALoginIsSealedAndLastsUntilLogout(t *testing.T) {
	for _, device := range []bool{false, true} {
		s := loggedIn(t, device)
		if sealed, _ := os.ReadFile(s.account.File); bytes.Contains(sealed, []byte("access-1")) || s.account.Secrets()[0] != "access-1" {
			t.Errorf("the file holds %q", sealed)
		}
		s.expect(s.account.Logout(), nil)
		s.expect(s.use(""), fs.ErrPermission)
	}
}

func TestManyUsersOfOneLoginRefreshItOnce(t *testing.T) {
	s := loggedIn(t, false)
	s.change(func() { s.revoked = true })
	var users sync.WaitGroup
	for range 8 {
		users.Go(func() { s.expect(s.use(""), nil) })
	}
	if users.Wait(); s.issued != 2 {
		t.Errorf("%d tokens were issued", s.issued)
	}
}

func TestARefusedRefreshCostsTheLoginButAnOutageDoesNot(t *testing.T) {
	s := loggedIn(t, false)
	s.change(func() { s.revoked, s.down = true, true })
	if err := s.use(""); err == nil || errors.Is(err, oauth.ErrLogin) {
		t.Errorf("in an outage: %v", err)
	}
	s.change(func() { s.down = false })
	s.expect(s.use(""), nil)
	s.change(func() { s.issued++ })
	s.expect(s.use(""), oauth.ErrLogin)
}

func TestTheNextLoginAddsTheScopeThatWasLacking(t *testing.T) {
	s := loggedIn(t, false)
	s.expect(s.use("write"), oauth.ErrLogin)
	s.expect(s.login(false), nil)
	s.expect(s.use("read write"), nil)
}

func TestAMachineLogsInByItself(t *testing.T) {
	s := newSite(t)
	s.account.Client = oauth.Client{ID: "c", Secret: "secret", Machine: true}
	s.expect(s.use(""), nil)
}

func TestAClientsSecretGoesToNoOtherAuthorizationServer(t *testing.T) {
	s, other := newSite(t), newSite(t)
	s.account.Client = oauth.Client{ID: "c", Secret: "secret", Machine: true}
	s.expect(s.use(""), nil)
	s.change(func() { s.revoked, s.issuer = true, strings.TrimSuffix(other.resource, "/mcp") })
	if err := s.use(""); err == nil || !strings.Contains(err.Error(), "pawl mcp logout s") {
		t.Errorf("got %v", err)
	}
}

func TestNoTokenIsSoughtForAnotherResource(t *testing.T) {
	s := newSite(t)
	s.resource += "-other"
	s.expect(s.use(""), oauth.ErrLogin)
	if err := s.login(false); err == nil || s.issued > 0 {
		t.Errorf("%d tokens were issued: %v", s.issued, err)
	}
}
