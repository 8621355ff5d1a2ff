package cli_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/internal/diary"
	"github.com/pawl-runtime/pawl/internal/resource"
)

func TestEachStepOfAResidentStartsOnceThroughKills(t *testing.T) {
	s := newSite(t, `call report {"status": "wait", "until": "24h", "summary": "Nothing new."}`)
	id := s.output("resident", "add", "--name", "watch", "Keep watch.")
	const wakes = 8
	for i := range wakes {
		s.pawl(0, "", "resident", "wake", "watch", "Look", "again", string(rune('a'+i)))
		s.serve() // which begins a step at once
		time.Sleep(rand.N(time.Duration(i+1) * 10 * time.Millisecond))
		s.check(s.server.Process.Kill())
		_ = s.server.Wait()
	}
	s.serve()
	var r resource.Resident
	if !eventually(func() bool {
		r = resource.Resident{}
		s.check(json.Unmarshal([]byte(s.output("--server", s.url, "resident", "show", "--json", id)), &r))
		return r.Step == nil && time.Until(r.Next) > time.Hour
	}) {
		t.Fatalf("it does not come to rest: %+v", r)
	}
	var steps []diary.Entry
	s.check(json.Unmarshal([]byte(s.output("resident", "steps", "--json", id)), &steps))
	told := 0
	for i, step := range steps {
		if turns := s.do("GET /v1/sessions/"+step.Session+"/turns", "").Items; len(turns) != 1 || step.Outcome != diary.Wait || step.Number != len(steps)-i {
			t.Errorf("%d turns for %+v", len(turns), step)
		}
		told += strings.Count(step.Reason, "Look again")
	}
	var sessions []resource.Session
	s.check(json.Unmarshal([]byte(s.output("sessions", "list", "--all", "--json")), &sessions))
	if len(sessions) != r.Steps || len(steps) != r.Steps || r.Today.Steps != int64(r.Steps) && r.Created.Day() == time.Now().UTC().Day() || told != wakes {
		t.Fatalf("%d sessions and %d wakes for %+v\n%+v", len(sessions), told, r, steps)
	}
}
