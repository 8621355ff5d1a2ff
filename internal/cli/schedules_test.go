package cli_test

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/internal/resource"
)

func (s *site) output(args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).Output()
	s.check(err)
	return strings.TrimSpace(string(out))
}

func TestSchedulesAndWebhooksLoseAndRepeatNothingThroughKills(t *testing.T) {
	var heard sync.Map // the webhook-id of each turn
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var e resource.WebhookEvent
		if json.NewDecoder(r.Body).Decode(&e) == nil {
			if id, _ := heard.LoadOrStore(e.Data.Session, r.Header.Get("webhook-id")); id != r.Header.Get("webhook-id") {
				t.Errorf("session %s had two turns, or its event two ids", e.Data.Session)
			}
		}
	}))
	defer receiver.Close()
	s := newSite(t, "say Done.")
	s.pawl(0, "whsec_", "webhooks", "add", receiver.URL, "--event", "turn.finished")
	id := s.output("schedules", "add", "--every", "1s", "Look.")
	for range 6 {
		s.serve()
		// Just after a whole second, which is when it fires.
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second + rand.N(15*time.Millisecond))))
		s.check(s.server.Process.Kill())
		_ = s.server.Wait()
	}
	s.serve()
	s.pawl(0, "", "--server", s.url, "schedules", "pause", id)
	var schedule resource.Schedule
	if !eventually(func() bool {
		schedule = resource.Schedule{}
		s.check(json.Unmarshal([]byte(s.output("--server", s.url, "schedules", "show", "--json", id)), &schedule))
		return !schedule.Pending
	}) {
		t.Fatal("a run is left half done")
	}
	started := map[time.Time]bool{}
	for _, r := range schedule.Runs {
		if r.Outcome == "failed" || started[r.Due] {
			t.Fatalf("%+v", schedule.Runs)
		} else if r.Outcome == "started" {
			started[r.Due] = true
			if s.await(r.Session, "completed"); !eventually(func() bool { _, ok := heard.Load(r.Session); return ok }) {
				t.Fatalf("no event told of %s", r.Session)
			}
		}
	}
	if sessions := s.do("GET /v1/sessions", "").Items; len(sessions) != len(started) || len(started) < 2 {
		t.Fatalf("%d sessions for %+v", len(sessions), schedule.Runs)
	}
}

func TestARunningServerNoticesWhatTheCommandLineChanges(t *testing.T) {
	s := newSite(t, "say Done.")
	s.serve()
	for _, where := range []string{"none", s.url} {
		id := s.output("--server", where, "schedules", "add", "--cron", "@yearly", "Look.")
		s.pawl(0, "Next run", "--server", where, "schedules", "edit", id, "--name", "Yearly")
		s.await(s.output("--server", where, "schedules", "run", id), "completed")
		s.pawl(0, "Yearly", "--server", where, "schedules", "list")
		s.pawl(0, "", "--server", where, "schedules", "delete", id)
		s.pawl(2, "not found", "--server", where, "schedules", "show", id)
	}
}
