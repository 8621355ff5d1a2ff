// Package schedule says what a caller may do to schedules, and fires them.
//
// A schedule is a timer that appends a prompt, through the hub and with the rights that its owner has at
// that moment. The prompt's key is made of the schedule and the due time, so appending it again adds nothing.
package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/timetable"
	"github.com/pawl-runtime/pawl/store"
)

// Schedules are those of a hub. They are safe for concurrent use.
type Schedules struct {
	hub    *hub.Hub
	table  timetable.Timetable
	now    func() time.Time
	adding backend.Lock // so that requests side by side do not pass the limits
}

// Of returns the schedules of a hub. None fires before [Schedules.Run].
func Of(h *hub.Hub) *Schedules {
	// Without its monotonic reading, which stands still while a machine sleeps.
	return &Schedules{hub: h, table: timetable.In(h.DB), now: func() time.Time { return time.Now().UTC() }}
}

// List returns those that the caller may see, oldest first.
func (s *Schedules) List(ctx context.Context, c access.Caller) (list []resource.Schedule, _ error) {
	entries, err := s.table.List(ctx, func(e timetable.Entry) bool { return c.Scope().Holds(e.Owner) })
	slices.SortFunc(entries, func(a, b timetable.Entry) int { return a.Created.Compare(b.Created) })
	for _, e := range entries {
		list = append(list, view(e))
	}
	return list, err
}

// Check refuses a schedule that does not exist, and in the same words one that the caller may not see.
func (s *Schedules) Check(ctx context.Context, c access.Caller, id string) error {
	_, err := s.find(ctx, c, id)
	return err
}

func (s *Schedules) find(ctx context.Context, c access.Caller, id string) (timetable.Entry, error) {
	e, err := s.table.Get(ctx, id)
	if err == nil && !c.Scope().Holds(e.Owner) {
		return timetable.Entry{}, resource.NotFound("schedule", id)
	}
	return e, err
}

// Get returns a schedule, with the status of each run's turn.
func (s *Schedules) Get(ctx context.Context, c access.Caller, id string) (resource.Schedule, error) {
	e, err := s.find(ctx, c, id)
	if err != nil {
		return resource.Schedule{}, err
	}
	statuses := map[string]event.Status{}
	for i, r := range e.Runs {
		if r.Turn != "" && statuses[r.Turn] == "" {
			turns, err := s.hub.Turns(ctx, r.Session)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return resource.Schedule{}, err
			}
			for _, t := range turns {
				statuses[t.ID] = t.Status
			}
		}
		e.Runs[i].Status = statuses[r.Turn]
	}
	return view(e), nil
}

// Add makes a schedule that acts for the caller.
func (s *Schedules) Add(ctx context.Context, c access.Caller, wish resource.NewSchedule) (resource.Schedule, error) {
	e := timetable.Entry{ID: backend.NewID("sch"), Created: s.now()}
	if err := e.Set(wish.When, e.Created); err != nil {
		return resource.Schedule{}, resource.Invalidf("%v", err)
	}
	if err := s.adopt(ctx, c, &e, wish); err != nil {
		return resource.Schedule{}, err
	}
	release, err := s.adding.Hold(ctx, s.hub.DB, "schedules")
	if err != nil {
		return resource.Schedule{}, err
	}
	defer release()
	err = s.table.Add(ctx, e)
	if errors.Is(err, timetable.ErrFull) {
		err = resource.Conflictf("%v", err)
	}
	return view(e), err
}

// Replace gives a schedule other contents, and has it act for the caller. It keeps its runs, and its due times unless those are changed.
func (s *Schedules) Replace(ctx context.Context, c access.Caller, id string, wish resource.NewSchedule) (resource.Schedule, error) {
	return s.change(ctx, c, id, func(e *timetable.Entry) error {
		if !wish.Equal(e.When) {
			if err := e.Set(wish.When, s.now()); err != nil {
				return resource.Invalidf("%v", err)
			}
		}
		e.Like = nil
		if wish.Session == "" {
			wish.Project = cmp.Or(wish.Project, e.Owner.Project)
		}
		return s.adopt(ctx, c, e, wish)
	})
}

// Pause keeps a schedule from firing. That takes nobody's rights, so it stays whose it is.
func (s *Schedules) Pause(ctx context.Context, c access.Caller, id string) (resource.Schedule, error) {
	return s.change(ctx, c, id, func(e *timetable.Entry) error {
		e.Paused = true
		return nil
	})
}

// Resume has a schedule go on from now, and act for the caller.
func (s *Schedules) Resume(ctx context.Context, c access.Caller, id string) (resource.Schedule, error) {
	return s.change(ctx, c, id, func(e *timetable.Entry) error {
		if err := e.Resume(s.now()); err != nil {
			return resource.Invalidf("%v", err)
		}
		return s.adopt(ctx, c, e, wishOf(*e))
	})
}

// RunNow asks for one more run, with the caller's rights, even of a schedule that is paused or has finished.
func (s *Schedules) RunNow(ctx context.Context, c access.Caller, id string) (resource.Schedule, error) {
	return s.change(ctx, c, id, func(e *timetable.Entry) error {
		if e.Firing != nil {
			return resource.Conflictf("a run of schedule %s is about to start already", id)
		}
		theirs := *e
		err := s.adopt(ctx, c, &theirs, wishOf(*e))
		e.Firing = &timetable.Firing{Due: s.now(), Manual: true, For: theirs.Owner}
		return err
	})
}

// Delete removes a schedule. Its sessions stay, and their turns go on.
func (s *Schedules) Delete(ctx context.Context, c access.Caller, id string) error {
	if err := s.Check(ctx, c, id); err != nil {
		return err
	}
	return s.table.Delete(ctx, id)
}

func (s *Schedules) change(ctx context.Context, c access.Caller, id string, change func(*timetable.Entry) error) (resource.Schedule, error) {
	e, err := s.table.Update(ctx, id, func(e *timetable.Entry) error {
		if !c.Scope().Holds(e.Owner) {
			return resource.NotFound("schedule", id)
		}
		return change(e)
	})
	if err != nil {
		return resource.Schedule{}, err
	}
	return view(e), s.table.Bell.Ring(ctx)
}

// adopt gives an entry what is wished and the caller for its owner, if a run could do that with the caller's rights.
func (s *Schedules) adopt(ctx context.Context, c access.Caller, e *timetable.Entry, wish resource.NewSchedule) error {
	if err := check(wish); err != nil {
		return err
	}
	wasSignedIn := c.MayLoosen()
	c.SignedIn = false
	session, err := s.preview(ctx, c, e.Like, wish)
	if err == nil {
		wish.Prompt, err = s.hub.Vet(ctx, c, session, wish.Prompt)
	}
	if p, ok := errors.AsType[*resource.Problem](err); ok && p.Code == "forbidden" && wasSignedIn {
		return resource.Forbiddenf("a schedule is never signed in: %v", err)
	}
	if err != nil {
		return err
	}
	if e.Prompt, err = json.Marshal(wish.Prompt); err != nil || len(e.Prompt) > timetable.MaxPrompt {
		return resource.Invalidf("a schedule's prompt has at most %d KiB with its attachments: put the rest in a file, and name that", timetable.MaxPrompt>>10)
	}
	e.Name = wish.Name
	e.Worktree = wish.Worktree
	e.Session = session.ID
	e.Thread = ""
	if session.ID == "" {
		e.Thread = wish.Session
	}
	e.Owner = event.Owner{Project: session.Settings.Owner.Project, User: c.User, Key: c.Key}
	if e.Firing != nil {
		e.Firing.For = e.Owner
	}
	return nil
}

func check(wish resource.NewSchedule) error {
	switch names := wish.Name + wish.Session; {
	case max(len(wish.Name), len(wish.Session)) > 128 || strings.ContainsFunc(names, unicode.IsControl):
		return resource.Invalidf("the name of a schedule or a session is up to 128 bytes of text on one line")
	case strings.TrimSpace(wish.Prompt.Prompt) == "":
		return resource.Invalidf("the prompt is empty")
	case !wish.NotBefore.IsZero():
		return resource.Invalidf("a schedule has its own times: use at in place of not_before")
	case len(wish.Serial) > 255 || wish.Attempts < 0 || wish.Attempts > 100 || max(wish.Priority, -wish.Priority) > 100:
		return resource.Invalidf("a serial key has up to 255 bytes, attempts go up to 100, and priorities from -100 to 100")
	}
	return nil
}

// preview returns the session that the next run would have. It has no id if that run would make it.
func (s *Schedules) preview(ctx context.Context, c access.Caller, like *event.Settings, wish resource.NewSchedule) (store.Session, error) {
	if like != nil {
		return s.hub.PreviewLike(ctx, c, app.ScheduleSource, *like)
	}
	if wish.Session != "" {
		session, err := s.hub.Find(ctx, c, wish.Session)
		if err == nil {
			return session, s.checkStanding(ctx, c, session, wish)
		}
		if !errors.Is(err, store.ErrNotFound) || strings.HasPrefix(wish.Session, "s_") { // an id, which is not for a new one to have
			return session, err
		}
	}
	return s.hub.Preview(ctx, c, app.ScheduleSource, resource.NewSession{Project: wish.Project, Worktree: wish.Worktree, Choices: wish.Choices})
}

func (s *Schedules) checkStanding(ctx context.Context, c access.Caller, session store.Session, wish resource.NewSchedule) error {
	switch {
	case session.Settings.Parent.Session != "":
		return resource.Invalidf("session %s is a child, and takes prompts only from its parent", session.ID)
	case !app.Owns(session.Settings):
		return resource.Invalidf("session %s belongs to another program, so a server does not run its turns", session.ID)
	case wish.Worktree:
		return resource.Invalidf("a worktree is for a new session, and %s exists", session.ID)
	case wish.Project == "" || wish.Project == session.Settings.Owner.Project:
		return nil
	}
	p, err := s.hub.Access.Project(ctx, c, wish.Project)
	if err == nil && p.ID != session.Settings.Owner.Project {
		err = resource.Invalidf("session %s is not in the project %q", session.ID, wish.Project)
	}
	return err
}

func wishOf(e timetable.Entry) resource.NewSchedule {
	wish := resource.NewSchedule{Name: e.Name, When: e.When, Session: cmp.Or(e.Session, e.Thread), Project: e.Owner.Project, Worktree: e.Worktree}
	_ = json.Unmarshal(e.Prompt, &wish.Prompt) // it was marshalled from one
	return wish
}

func view(e timetable.Entry) resource.Schedule {
	v := resource.Schedule{
		ID: e.ID, NewSchedule: wishOf(e), State: "active", Next: e.Next, Pending: e.Firing != nil,
		Owner: e.Owner, MadeIn: e.MadeIn, Created: e.Created, Runs: append([]timetable.Run{}, e.Runs...),
	}
	if e.Finished() {
		v.State = "finished"
	} else if e.Paused {
		v.State, v.Next = "paused", time.Time{}
	}
	// What was inherited shows as if it had been chosen, so that an edit of something else keeps it.
	if l := e.Like; l != nil {
		v.Choices = resource.Choices{
			Cwd: l.Dir, Agent: strings.TrimPrefix(l.Agent, app.AgentName+"/"), Model: l.Model, Fallback: l.Fallback, Effort: l.Effort,
			Permissions: l.Mode, Sandbox: l.Sandbox, Network: l.Network, AddDirs: l.AddDirs, Mask: l.Masked, Unattended: &l.Unattended,
		}
	}
	return v
}
