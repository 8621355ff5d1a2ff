package resident

import (
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/internal/diary"
	"github.com/pawl-runtime/pawl/internal/resource"
)

func noon() time.Time { return time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC) }

// take claims the next step when it is due, ends it at once, and returns that time.
func take(t *testing.T, r *record, after time.Time, end func(*diary.Entry)) time.Time {
	t.Helper()
	at := r.due(after)
	if r.claim(at.Add(-time.Second)); at.After(after) && r.Step != nil {
		t.Fatalf("a step began before %s", at)
	}
	if r.claim(at); r.Step == nil {
		t.Fatalf("no step began at %s", at)
	}
	e := *r.Step
	e.Ended = at
	end(&e)
	r.settle(e)
	return at
}

func goOn(e *diary.Entry) { e.Outcome, e.Until = diary.Wait, e.Ended }

func TestAResidentThatNeverWaitsKeepsToItsRestAndItsDay(t *testing.T) {
	r := &record{Wish: resource.NewResident{Zone: "America/New_York"}, Next: noon()}
	at := noon()
	for i := range defaultDailySteps {
		if at = take(t, r, at, goOn); !at.Equal(noon().Add(time.Duration(i) * time.Minute)) {
			t.Fatalf("step %d began at %s", i+1, at)
		}
	}
	r.Wakes = []string{"Hurry."}
	midnight := time.Date(2030, 2, 1, 5, 0, 0, 0, time.UTC)
	if v := r.view(at); !v.Next.Equal(midnight) || v.State != resource.ResidentWaiting || !strings.Contains(v.Note, "steps") {
		t.Fatalf("%+v", v)
	}
	if take(t, r, at, goOn); r.Spent.Steps != 1 {
		t.Fatalf("the new day has %+v", r.Spent)
	}
}

func TestTokensAndMoneyEndTheDay(t *testing.T) {
	for lacks, daily := range map[string]resource.Allowance{"tokens": {Tokens: 1000}, "money": {Cost: 1}} {
		r := &record{Wish: resource.NewResident{Daily: daily}, Next: noon()}
		spend := func(e *diary.Entry) { goOn(e); e.Tokens, e.Cost = 750, 0.75 }
		at := take(t, r, noon(), spend)
		if left := r.left(); left != (resource.Allowance{Tokens: daily.Tokens / 4, Cost: daily.Cost / 4}) {
			t.Errorf("%+v is left of %+v", left, daily)
		}
		if at = take(t, r, at, spend); r.lacks(at) != lacks || !r.due(at).Equal(noon().Add(12*time.Hour)) {
			t.Errorf("it lacks %q until %s", r.lacks(at), r.due(at))
		}
	}
}

func TestADayEndsWhereTheClocksSkipMidnight(t *testing.T) {
	evening := time.Date(2030, 9, 8, 3, 30, 0, 0, time.UTC) // half an hour before Chile's clocks go forward
	r := &record{Wish: resource.NewResident{Zone: "America/Santiago", Daily: resource.Allowance{Steps: 1}}, Next: evening}
	if take(t, r, evening, goOn); !r.due(evening).Equal(evening.Add(30 * time.Minute)) {
		t.Fatalf("the next step is due at %s", r.due(evening))
	}
}

func TestFailuresBackOffAndThenBlock(t *testing.T) {
	r := &record{Next: noon(), Wakes: []string{"Use the blue key."}}
	at := noon()
	fail := func(e *diary.Entry) {
		if e.Outcome, e.Problem = diary.Failed, "no luck"; !strings.Contains(e.Reason, "blue key") {
			t.Errorf("step %d was told only %q", e.Number, e.Reason)
		}
	}
	for _, minutes := range []time.Duration{0, 2, 6, 14, 30} {
		if at = take(t, r, at, fail); at.Sub(noon()) != minutes*time.Minute {
			t.Fatalf("step %d began after %s", r.Steps, at.Sub(noon()))
		}
	}
	if v := r.view(at.Add(1000 * time.Hour)); v.State != resource.ResidentBlocked || !v.Next.IsZero() || v.Note != "5 steps in a row failed; the last: no luck" {
		t.Fatalf("%+v", v)
	}
	r.Wakes = []string{"Try again."}
	if at = take(t, r, at, fail); r.view(at).State != resource.ResidentWaiting {
		t.Fatal("a resident that was woken has no new tries")
	}
}

func TestAScheduleCutsAWaitShortAndMissedTimesAreOneStep(t *testing.T) {
	r := &record{Wish: resource.NewResident{Cron: "0 * * * *"}, Created: noon(), Next: noon()}
	sleep := func(e *diary.Entry) { e.Outcome, e.Until = diary.Wait, e.Ended.Add(100*time.Hour) }
	if take(t, r, noon(), sleep); !r.Next.Equal(noon().Add(time.Hour)) || !strings.Contains(r.Reason, "schedule") {
		t.Fatalf("it wakes at %s: %s", r.Next, r.Reason)
	}
	later := noon().Add(50*time.Hour + time.Minute)
	r.claim(later)
	if r.settle(diary.Entry{Ended: later, Report: diary.Report{Outcome: diary.Wait, Until: later.Add(9 * time.Hour)}}); !r.due(later).Equal(noon().Add(51 * time.Hour)) {
		t.Fatalf("it wakes at %s", r.due(later))
	}
}
