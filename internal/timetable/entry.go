package timetable

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/calendar"
)

const (
	maxRuns = 20
	// A clock that goes back by more than this was wrong before, and a schedule does not wait for it to get there again.
	maxSetBack = 3 * time.Hour
)

// An Entry is a schedule as it is stored. Its methods have no clock but their argument.
type Entry struct {
	ID   string        `json:"id"`
	Name string        `json:"name,omitempty"`
	When calendar.When `json:"when"`
	// Prompt is a resource.Prompt, of which this layer knows only the text.
	Prompt json.RawMessage `json:"prompt"`
	// Session is the id of the standing session, and Thread its name until the first run has made it.
	Session  string `json:"session,omitempty"`
	Thread   string `json:"thread,omitempty"`
	Worktree bool   `json:"worktree,omitempty"`
	// Owner is who the schedule acts for.
	Owner event.Owner `json:"owner"`
	// MadeIn is the session whose model made it, and Like the settings that its new sessions take from there.
	MadeIn  string          `json:"made_in,omitempty"`
	Like    *event.Settings `json:"like,omitempty"`
	Created time.Time       `json:"created"`

	Paused bool `json:"paused,omitempty"`
	// Start is what intervals count from, and Next the first due time after Reached, if there is one.
	Start   time.Time `json:"start"`
	Reached time.Time `json:"reached"`
	Next    time.Time `json:"next,omitzero"`
	// Firing is stored before its prompt is appended, so that whoever finds it after a crash does the same.
	Firing *Firing `json:"firing,omitempty"`
	// Runs has the newest first. Started is the last one that had a turn, however many have followed.
	Runs    []Run `json:"runs,omitempty"`
	Started Run   `json:"started,omitzero"`
}

// A Firing is a run that has yet to be recorded.
type Firing struct {
	Due    time.Time   `json:"due"`
	Manual bool        `json:"manual,omitempty"`
	For    event.Owner `json:"for"`
}

// An Outcome is what became of a due time.
type Outcome string

// The outcomes.
const (
	Started Outcome = "started"
	Skipped Outcome = "skipped"
	Failed  Outcome = "failed"
)

// A Run is what became of a due time.
type Run struct {
	Due     time.Time    `json:"due"`
	Time    time.Time    `json:"time" doc:"When it was acted on, which is later than due if it caught up."`
	Manual  bool         `json:"manual,omitempty" doc:"Someone asked for it."`
	Outcome Outcome      `json:"outcome" enum:"started,skipped,failed"`
	Reason  string       `json:"reason,omitempty" doc:"Why no turn was started."`
	Repeats int          `json:"repeats,omitempty" doc:"How many runs just before had the same outcome and reason. They are not listed."`
	Session string       `json:"session,omitempty"`
	Turn    string       `json:"turn,omitempty"`
	Status  event.Status `json:"status,omitempty" doc:"Of the turn, now. A list of schedules leaves it out."`
}

// Text returns that of the prompt.
func (e *Entry) Text() string {
	var p prompt
	_ = json.Unmarshal(e.Prompt, &p) // it was marshalled from one
	return p.Prompt
}

// prompt is the part of a resource.Prompt that the tool writes.
type prompt struct {
	Prompt string       `json:"prompt"`
	Limits event.Limits `json:"limits,omitzero"`
}

// Finished reports whether no run is to come.
func (e *Entry) Finished() bool { return e.Next.IsZero() && e.Firing == nil }

// Set gives the schedule its times, from now on.
func (e *Entry) Set(when calendar.When, now time.Time) error {
	next, err := when.First(now)
	if err == nil {
		e.When, e.Start, e.Reached, e.Next = when, now.UTC(), now.UTC(), next
	}
	return err
}

// Resume passes over the times that were due during the pause, unless there is only one.
func (e *Entry) Resume(now time.Time) error {
	if !e.Paused {
		return nil
	}
	e.Paused = false
	if e.When.Once() || e.Next.After(now) {
		return nil
	}
	return e.reach(now)
}

func (e *Entry) reach(now time.Time) error {
	next, err := e.When.Next(e.Start, now)
	if err == nil {
		e.Reached, e.Next = now.UTC(), next
	}
	return err
}

// Wake returns when [Entry.Claim] will have something to do, or the zero time for never.
func (e *Entry) Wake(now time.Time) time.Time {
	switch {
	case e.Firing != nil:
		return now
	case e.Paused:
		return time.Time{}
	case e.setBack(now):
		return now
	}
	return e.Next
}

func (e *Entry) setBack(now time.Time) bool { return !e.When.Once() && e.Reached.Sub(now) > maxSetBack }

// Claim sets Firing if a time is due. That one run stands for all that have been missed.
func (e *Entry) Claim(now time.Time) error {
	if e.Firing != nil || e.Paused {
		return nil
	}
	if e.setBack(now) {
		return e.reach(now)
	}
	due := e.Next
	if due.IsZero() || due.After(now) {
		return nil
	}
	err := e.reach(now)
	if err == nil {
		e.Firing = &Firing{Due: due, For: e.Owner}
	}
	return err
}

// Record ends the firing, and reports whether its run is other than the one before.
func (e *Entry) Record(r Run) (news bool) {
	e.Firing = nil
	if r.Outcome == Started {
		e.Started = r
	} else if len(e.Runs) > 0 && e.Runs[0].Outcome == r.Outcome && e.Runs[0].Reason == r.Reason && !r.Manual && !e.Runs[0].Manual {
		r.Repeats = e.Runs[0].Repeats + 1
		e.Runs[0] = r
		return false
	}
	e.Runs = slices.Insert(e.Runs[:min(len(e.Runs), maxRuns-1)], 0, r)
	return true
}
