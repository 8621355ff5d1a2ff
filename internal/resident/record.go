package resident

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/diary"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const (
	defaultRest        = time.Minute
	defaultDailySteps  = 48
	defaultDailyTokens = 2_000_000

	// maxFailures in a row block a resident. Until then each doubles its rest, up to maxBackoff.
	maxFailures = 5
	maxBackoff  = 24 * time.Hour
)

// A record is all that is stored of a resident but its diary. Its methods have no clock and no I/O.
type record struct {
	ID      string               `json:"id"`
	Wish    resource.NewResident `json:"wish"`
	Owner   event.Owner          `json:"owner"`
	Created time.Time            `json:"created"`

	// Held is paused or stopped, by a person. Halted is complete or blocked, by its last step, and Note says why.
	Held   resource.ResidentState `json:"held,omitempty"`
	Halted resource.ResidentState `json:"halted,omitempty"`
	Note   string                 `json:"note,omitempty"`

	// Next is when the last step left it to wake, and Reason what it is then told.
	Next   time.Time `json:"next"`
	Reason string    `json:"reason"`
	// Wakes are people's calls that no step has been told of.
	Wakes []string `json:"wakes,omitempty"`

	// Step is stored before its session is made, and until its entry is in the diary.
	Step     *diary.Entry `json:"step,omitempty"`
	Steps    int          `json:"steps"`
	Failures int          `json:"failures,omitempty"`
	Summary  string       `json:"summary,omitempty"`
	// Unheard is what steps are told until one of them leaves a report: a question that was asked, and Wakes.
	Unheard []string `json:"unheard,omitempty"`

	// Spent is of the day that ends at DayEnds. A step counts towards the day on which it began.
	Spent   resource.Allowance `json:"spent,omitzero"`
	DayEnds time.Time          `json:"day_ends,omitzero"`
}

func (r *record) title() string { return cmp.Or(r.Wish.Name, r.ID) }

func (r *record) rest() time.Duration {
	rest, _ := calendar.Interval(r.Wish.Rest)
	return cmp.Or(rest, defaultRest)
}

func (r *record) budget() resource.Allowance {
	b := r.Wish.Daily
	b.Steps = cmp.Or(b.Steps, defaultDailySteps)
	if b.Cost == 0 {
		b.Tokens = cmp.Or(b.Tokens, defaultDailyTokens)
	}
	return b
}

func (r *record) spent(now time.Time) resource.Allowance {
	if now.Before(r.DayEnds) {
		return r.Spent
	}
	return resource.Allowance{}
}

// lacks names the part of the day's budget that is used up, if one is.
func (r *record) lacks(now time.Time) string {
	switch b, s := r.budget(), r.spent(now); {
	case s.Steps >= b.Steps:
		return "steps"
	case b.Tokens > 0 && s.Tokens >= b.Tokens:
		return "tokens"
	case b.Cost > 0 && s.Cost >= b.Cost:
		return "money"
	}
	return ""
}

// due returns when the next step starts, which is now at the earliest, or the zero time if none is to come.
func (r *record) due(now time.Time) time.Time {
	at := latest(r.Next, now)
	switch {
	case r.Step != nil || r.Held != "":
		return time.Time{}
	case len(r.Wakes) > 0:
		at = now
	case r.Halted != "":
		return time.Time{}
	}
	if r.lacks(now) != "" {
		return latest(at, r.DayEnds)
	}
	return at
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// claim begins a step if one is due. However many were due while no server ran, it is one.
func (r *record) claim(now time.Time) {
	if !r.due(now).Equal(now) {
		return
	}
	if !now.Before(r.DayEnds) {
		zone, _ := calendar.Zone(r.Wish.Zone)
		year, month, day := now.In(cmp.Or(zone, time.UTC)).Date()
		// Where the clocks skip midnight, that time may come out as one of the day before.
		r.Spent, r.DayEnds = resource.Allowance{}, time.Date(year, month, day+1, 0, 0, 0, 0, cmp.Or(zone, time.UTC)).UTC()
		if !r.DayEnds.After(now) {
			r.DayEnds = r.DayEnds.Add(time.Hour)
		}
	}
	told := slices.Concat(r.Unheard, r.Wakes)
	reason := strings.Join(told, "\n")
	if len(r.Wakes) == 0 || r.Failures > 0 || r.Steps == 0 {
		reason = strings.TrimSpace(r.Reason + "\n" + reason)
	}
	if r.Halted != "" {
		r.Failures = 0
	}
	r.Steps++
	r.Spent.Steps++
	r.Step = &diary.Entry{Number: r.Steps, Started: now, Reason: reason}
	r.Halted = ""
	r.Note = ""
	r.Wakes = nil
	r.Unheard = told[max(len(told)-2*maxWakes, 0):]
}

// settle ends the step under way, and decides what follows it.
func (r *record) settle(e diary.Entry) {
	r.Step, r.Summary = nil, cmp.Or(e.Summary, r.Summary)
	r.Spent.Tokens += e.Tokens
	r.Spent.Cost += e.Cost
	if e.Outcome != diary.Stopped && e.Outcome != diary.Failed {
		r.Failures, r.Unheard = 0, nil
	}
	switch e.Outcome {
	case diary.Stopped:
		r.Next = e.Ended
		r.Reason = "A person stopped your last step, and has now resumed you. What that step did stays done."
	case diary.Failed:
		r.fail(e)
	case diary.Complete:
		r.Halted = resource.ResidentComplete
	case diary.Blocked:
		r.Halted = resource.ResidentBlocked
		r.Note = e.Problem
		r.Unheard = []string{"You were blocked, and asked: " + e.Problem}
		if e.Answer != "" && e.Answer != sayWoken {
			r.Wakes = slices.Insert(r.Wakes, 0, "A person answered: "+e.Answer)
		}
	case diary.Wait:
		r.Next, r.Reason = e.Until, "The wait that you asked for is over."
		r.heedSchedule(e.Ended)
	}
}

func (r *record) fail(e diary.Entry) {
	r.Failures++
	r.Next = e.Ended.Add(min(r.rest()<<min(r.Failures, maxFailures), maxBackoff))
	r.Reason = "Your last step ended without a report, and what it did stays done. The cause: " + e.Problem
	r.Note = "the last step failed: " + e.Problem
	if r.Failures >= maxFailures {
		r.Halted = resource.ResidentBlocked
		r.Note = fmt.Sprintf("%d steps in a row failed; the last: %s", r.Failures, e.Problem)
	}
}

// heedSchedule brings the next step forward to the schedule's next time, and keeps it a rest away.
func (r *record) heedSchedule(now time.Time) {
	if w := scheduleOf(r.Wish); w != (calendar.When{}) {
		if tick, err := w.Next(r.Created, now); err == nil && !tick.IsZero() && tick.Before(r.Next) {
			r.Next, r.Reason = tick, "It is the time of your schedule."
		}
	}
	r.Next = latest(r.Next, now.Add(r.rest()))
}

func scheduleOf(wish resource.NewResident) calendar.When {
	if wish.Cron == "" {
		wish.Zone = "" // which is then only the budget's
	}
	return calendar.When{Cron: wish.Cron, Every: wish.Every, Zone: wish.Zone}
}

// view leaves out what only the session of the step under way can tell.
func (r *record) view(now time.Time) resource.Resident {
	v := resource.Resident{
		ID: r.ID, NewResident: r.Wish, Owner: r.Owner, Created: r.Created, State: resource.ResidentWaiting, Note: r.Note,
		Next: r.due(now), Summary: r.Summary, Steps: r.Steps, Step: r.Step, Budget: r.budget(), Today: r.spent(now),
	}
	switch lacks := r.lacks(now); {
	case r.Held != "":
		v.State = r.Held
	case r.Step != nil:
		v.State = resource.ResidentWorking
	case v.Next.IsZero():
		v.State = r.Halted
	case lacks != "":
		v.Note = "it has used up the day's " + lacks
	case r.Halted != "":
		v.Note = "" // it has been woken
	}
	return v
}
