package oauth

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/internal/oauth/oauthtest"
)

func started(t *testing.T, life int) (Device, *oauthtest.Server) {
	t.Helper()
	server := oauthtest.Serve(t, life)
	d := Device{Issuer: server.URL, Account: Account{
		URL: server.URL + "/v1", Client: Client{ID: oauthtest.ClientID},
		File: filepath.Join(t.TempDir(), "login"), Key: func() ([]byte, error) { return make([]byte, 32), nil },
	}}
	if p, err := d.Start(t.Context()); err != nil || p.Code != oauthtest.UserCode || p.Stage != Waiting {
		t.Fatal(p, err)
	}
	return d, server
}

// pollNow stands for a poll after the interval has passed.
func pollNow(t *testing.T, d Device) Progress {
	t.Helper()
	err := d.Account.update(func(r *record) error { r.Pending.Next = time.Time{}; return nil })
	p, pollErr := d.Poll(t.Context())
	if err != nil || pollErr != nil {
		t.Fatal(err, pollErr)
	}
	return p
}

func TestPollsKeepToTheServersPace(t *testing.T) {
	d, server := started(t, 3600)
	server.Answer("slow_down")
	if p := pollNow(t, d); p.Stage != Waiting || time.Until(p.Next) < 5*time.Second {
		t.Error(p)
	}
	for range 5 {
		_, _ = d.Poll(t.Context())
	}
	if polls, _ := server.Counts(); polls != 1 {
		t.Errorf("%d polls", polls)
	}
	server.Answer("outage")
	if p := pollNow(t, d); p.Stage != Waiting || !strings.Contains(p.Problem, "502") {
		t.Error(p)
	}
	server.Answer("authorization_pending")
	if p := pollNow(t, d); p.Stage != Waiting || p.Problem != "" {
		t.Error(p)
	}
	server.Answer("")
	if p := pollNow(t, d); p.Stage != SignedIn || !d.SignedIn() {
		t.Error(p)
	}
}

func TestARefusalEndsThePolling(t *testing.T) {
	for code, want := range map[string]Stage{"access_denied": Refused, "expired_token": Expired, "invalid_grant": Refused} {
		d, server := started(t, 3600)
		server.Answer(code)
		pollNow(t, d)
		p := pollNow(t, d)
		if polls, _ := server.Counts(); p.Stage != want || polls != 1 || d.SignedIn() {
			t.Errorf("%s: %+v after %d polls", code, p, polls)
		}
	}
}

func TestARefusedTokenIsRenewedOnceForAllWhoHadIt(t *testing.T) {
	d, _ := started(t, 3600)
	pollNow(t, d)
	var users sync.WaitGroup
	for range 8 {
		users.Go(func() {
			if token, err := d.Token(t.Context(), oauthtest.Token(1)); token != oauthtest.Token(2) {
				t.Error(token, err)
			}
		})
	}
	users.Wait()
}

func TestAnOutageKeepsTheLoginAndARefusalEndsIt(t *testing.T) {
	d, server := started(t, 30)
	pollNow(t, d)
	server.Answer("outage")
	if token, err := d.Token(t.Context(), ""); token != oauthtest.Token(1) {
		t.Error(token, err)
	}
	server.Answer("")
	if token, err := d.Token(t.Context(), ""); token != oauthtest.Token(2) {
		t.Error("a token that is due was not renewed:", token, err)
	}
	server.Answer("invalid_grant")
	if _, err := d.Token(t.Context(), ""); !errors.Is(err, ErrLogin) || d.SignedIn() {
		t.Error(err)
	}
}

func TestATokenOpensOnlyForItsAddress(t *testing.T) {
	d, _ := started(t, 3600)
	pollNow(t, d)
	d.Account.URL += "/other"
	if _, err := d.Token(t.Context(), ""); !errors.Is(err, ErrLogin) {
		t.Error(err)
	}
}
