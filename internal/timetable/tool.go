package timetable

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	// MaxPrompt is the most bytes of a schedule's prompt, with all that goes with it.
	MaxPrompt = 256 << 10
	// minWait keeps a model that schedules itself from running without a break.
	minWait = time.Minute
)

type request struct {
	Action     string `json:"action" jsonschema:"create, list or delete"`
	Prompt     string `json:"prompt,omitempty"`
	Cron       string `json:"cron,omitempty" jsonschema:"5 fields"`
	Zone       string `json:"zone,omitempty" jsonschema:"IANA, for cron"`
	Every      string `json:"every,omitempty" jsonschema:"such as 15m"`
	At         string `json:"at,omitempty" jsonschema:"once: RFC 3339, or a wait such as 2h"`
	NewSession bool   `json:"new_session,omitempty" jsonschema:"Run in a new session each time, not in this one."`
	ID         string `json:"id,omitempty"`
}

func (r request) Intent(context.Context) tool.Intent {
	action := strings.ToLower(r.Action)
	if action == "delete" {
		return tool.Intent{Subject: action + " " + r.ID}
	}
	return tool.Intent{Subject: action, Harmless: action != "create"}
}

// Heir returns what a schedule inherits from a session as it is now.
type Heir func(ctx context.Context, session string) (event.Settings, error)

// Tool returns the tool named "schedule". It reaches only the schedules that were made in the session that calls it.
func (t Timetable) Tool(heir Heir) tool.Tool {
	return tool.New("schedule", "Have a prompt run later or repeatedly. Give one of cron, every and at.",
		func(ctx context.Context, r request) (string, error) {
			switch strings.ToLower(r.Action) {
			case "create":
				return t.create(ctx, r, heir)
			case "list":
				return t.list(ctx)
			case "delete":
				return t.remove(ctx, r.ID)
			}
			return "", errors.New("the action is create, list or delete")
		}, tool.NeedsApproval, tool.Idempotent)
}

func (t Timetable) create(ctx context.Context, r request, heir Heir) (string, error) {
	call := tool.CallOf(ctx)
	sum := sha256.Sum256([]byte(call.Session + " " + call.Key))
	id := fmt.Sprintf("sch_%x", sum[:8])
	e, err := t.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		e = Entry{ID: id, MadeIn: call.Session, Created: time.Now().UTC()}
		if err = r.fill(ctx, &e, heir); err == nil {
			err = t.Add(ctx, e)
		}
	}
	return "Created. It runs while `pawl serve` does.\n" + e.line(), err
}

func (r request) fill(ctx context.Context, e *Entry, heir Heir) error {
	when, err := r.when(e.Created)
	if err == nil {
		err = e.Set(when, e.Created)
	}
	if err != nil {
		return err
	}
	s, err := heir(ctx, e.MadeIn)
	if err != nil {
		return err
	}
	e.Prompt, err = json.Marshal(prompt{redact.String(r.Prompt, tool.CallOf(ctx).Secrets), s.Limits})
	if strings.TrimSpace(r.Prompt) == "" || len(e.Prompt) > MaxPrompt {
		return fmt.Errorf("give a prompt, of at most %d KiB", MaxPrompt>>10)
	}
	e.Owner, s.Limits = s.Owner, (event.Limits{})
	if r.NewSession {
		e.Like = &s
	} else {
		e.Session = e.MadeIn
	}
	return err
}

func (r request) when(now time.Time) (w calendar.When, err error) {
	w.Cron, w.Every = r.Cron, r.Every
	if w.Cron != "" {
		w.Zone = cmp.Or(r.Zone, calendar.LocalZone())
	}
	if wait, err := calendar.Interval(r.At); err == nil {
		w.At = now.Add(wait)
	} else if w.At, err = time.Parse(time.RFC3339, r.At); err != nil && r.At != "" {
		return w, fmt.Errorf("at is a time such as %s, which is now, or a wait such as 2h", now.Format(time.RFC3339))
	}
	every, err := calendar.Interval(w.Every)
	if err == nil && every < minWait || w.At.After(now) && w.At.Sub(now) < minWait {
		return w, errors.New("the shortest wait is 1m")
	}
	return w, nil
}

func (t Timetable) list(ctx context.Context) (string, error) {
	session := tool.CallOf(ctx).Session
	entries, err := t.List(ctx, func(e Entry) bool { return e.MadeIn == session && !e.Finished() })
	var text strings.Builder
	fmt.Fprintf(&text, "It is %s. Schedules of this session: %d\n", time.Now().Format(time.RFC3339), len(entries))
	for _, e := range entries {
		text.WriteString(e.line())
	}
	return text.String(), err
}

func (t Timetable) remove(ctx context.Context, id string) (string, error) {
	e, err := t.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && e.MadeIn != tool.CallOf(ctx).Session { // or the call runs again after a crash
		return fmt.Sprintf("This session has no schedule %q now.", id), nil
	}
	if err != nil {
		return "", err
	}
	return "Deleted " + id + ".", t.Delete(ctx, id)
}

func (e *Entry) line() string {
	where, state := "in this session", "next at "+e.Next.Format(time.RFC3339)
	if e.Session != e.MadeIn {
		where = "in another session"
	}
	if e.Paused {
		state = "paused"
	} else if e.Next.IsZero() {
		state = "it has run"
	}
	if len(e.Runs) > 0 {
		state += strings.TrimRight(fmt.Sprintf(", last run %s %s", e.Runs[0].Outcome, e.Runs[0].Reason), " ")
	}
	return fmt.Sprintf("%s: %s, %s, %s: %s\n", e.ID, e.When.Times(), where, state, plain.Line(e.Text(), 200))
}
