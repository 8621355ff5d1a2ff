package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/timetable"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// A prompt passes hooks on its way to the log, and those may be slow.
	firingAtOnce = 8
	// retryAfter is the wait of a schedule whose firing met a fault of the server's own, and patience how long it is tried.
	retryAfter, patience = 5 * time.Second, time.Minute
	maxReason            = 1000
)

// Job is the name under which a server leads [Schedules.Run].
const Job = "schedules"

// A runner remembers only when each schedule needs it next.
type runner struct {
	*Schedules
	work sync.WaitGroup

	mu      sync.Mutex
	wakes   map[string]time.Time
	busy    map[string]bool
	trouble map[string]time.Time // since when
	looked  time.Time
}

// Run fires schedules until ctx ends. Call it through [hub.Hub.Lead].
func (s *Schedules) Run(ctx context.Context) error {
	r := &runner{Schedules: s, busy: map[string]bool{}, trouble: map[string]time.Time{}}
	defer r.work.Wait()
	return s.table.Bell.Listen(ctx, func(changed bool) (time.Time, error) { return r.look(ctx, changed) })
}

func (r *runner) look(ctx context.Context, changed bool) (again time.Time, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	if changed || now.Before(r.looked) {
		r.wakes = map[string]time.Time{}
		for e, err := range r.table.All(ctx, "", "") {
			if err != nil {
				return again, err
			}
			r.wakes[e.ID] = e.Wake(now)
		}
	}
	r.looked = now
	wait := time.Hour
	for id, wake := range r.wakes {
		if wake.IsZero() {
			continue
		}
		if !wake.After(now) && !r.busy[id] && len(r.busy) < firingAtOnce {
			r.busy[id] = true
			r.work.Go(func() { r.attend(ctx, id) })
		}
		wait = min(wait, max(wake.Sub(now), 20*time.Millisecond))
	}
	return time.Now().Add(wait), nil
}

func (r *runner) attend(ctx context.Context, id string) {
	r.mu.Lock()
	since, troubled := r.trouble[id]
	r.mu.Unlock()
	err := r.tick(ctx, id, troubled && time.Since(since) >= patience)

	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.busy, id)
	// It is read under the lock, so that what a look has found since is not overwritten with something older.
	e, errRead := r.table.Get(ctx, id)
	if err == nil && errRead == nil || errors.Is(errRead, store.ErrNotFound) || ctx.Err() != nil {
		r.wakes[id] = e.Wake(r.now())
		delete(r.trouble, id)
		return
	}
	r.wakes[id] = r.now().Add(retryAfter)
	if !troubled {
		r.trouble[id] = time.Now()
		r.report(e, errors.Join(err, errRead))
	}
}

// tick claims what is due, fires it and records the run. After a crash or an error at any point it can be called again.
// With giveUp, even a fault of the server's own is recorded as the run's outcome.
func (s *Schedules) tick(ctx context.Context, id string, giveUp bool) error {
	e, err := s.table.Update(ctx, id, func(e *timetable.Entry) error { return e.Claim(s.now()) })
	if err != nil || e.Firing == nil {
		return err
	}
	run := timetable.Run{Due: e.Firing.Due, Time: s.now(), Manual: e.Firing.Manual}
	if err := s.fire(ctx, e, &run); err != nil {
		if ctx.Err() != nil || resource.ProblemOf(err).Status >= http.StatusInternalServerError && !giveUp {
			return err
		}
		run.Outcome, run.Reason = timetable.Failed, digest.Clip(err.Error(), maxReason, "…")
	}
	news, thread := false, e.Thread
	e, err = s.table.Update(ctx, id, func(e *timetable.Entry) error {
		news = e.Record(run)
		if run.Outcome == timetable.Started && thread != "" && e.Thread == thread {
			e.Session, e.Thread, e.Worktree = run.Session, "", false
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.hub.Log.Info("schedule "+string(run.Outcome), "schedule", id, "due", run.Due, "session", run.Session, "turn", run.Turn, "reason", run.Reason)
	if run.Outcome == timetable.Failed && news {
		s.report(e, errors.New(run.Reason))
	}
	return nil
}

func (s *Schedules) report(e timetable.Entry, err error) {
	s.hub.Report("schedule", store.Session{Settings: event.Settings{Owner: e.Owner}}, fmt.Errorf("schedule %s could not run: %w", e.ID, err))
}

func (s *Schedules) fire(ctx context.Context, e timetable.Entry, run *timetable.Run) error {
	user := cmp.Or(e.Firing.For.User, access.LocalUser) // a session of the command line has no owner
	c, err := s.hub.Access.Actor(ctx, user, e.Firing.For.Key)
	if err != nil {
		return fmt.Errorf("it acts for %s, and %w; whoever resumes it takes it over", user, err)
	}
	if run.Reason, err = s.inTheWay(ctx, e.Started); err != nil || run.Reason != "" {
		run.Outcome = timetable.Skipped
		return err
	}
	key := e.ID + "-" + e.Firing.Due.UTC().Format("20060102T150405.999999Z")
	wish := wishOf(e)
	session, err := s.sessionFor(ctx, c, e, wish, key)
	if err != nil {
		return err
	}
	turn, err := s.hub.Prompt(ctx, c, session, hub.Prompt{Prompt: wish.Prompt, Key: key})
	if err != nil {
		return err
	}
	run.Outcome, run.Session, run.Turn = timetable.Started, session.ID, turn.ID
	return nil
}

// inTheWay says why a run has not finished, or returns "" if it has.
func (s *Schedules) inTheWay(ctx context.Context, last timetable.Run) (string, error) {
	if last.Session == "" {
		return "", nil
	}
	session, err := s.hub.App.Session(last.Session).Info(ctx)
	var state string
	switch o := session.Order; {
	case errors.Is(err, store.ErrNotFound):
		return "", nil
	case err != nil:
		return "", err
	case slices.ContainsFunc(session.Queue, func(q store.Queued) bool { return q.Turn == last.Turn }):
		state = string(event.Queued)
	case session.Status.Open() && (session.Turn == last.Turn || o.Attempts > 0 && o.Setbacks > 0): // another try has another id
		state = string(session.Status)
	case session.Status == event.Failed && o.Setbacks < o.Attempts:
		state = "to be tried again"
	default:
		return "", nil
	}
	return fmt.Sprintf("the run before is still %s, in session %s", state, session.ID), nil
}

// sessionFor names a new session by the run's key, so that a second try finds it.
func (s *Schedules) sessionFor(ctx context.Context, c access.Caller, e timetable.Entry, wish resource.NewSchedule, key string) (store.Session, error) {
	if e.Session != "" {
		return s.hub.Find(ctx, c, e.Session)
	}
	// No session is made for a prompt that would be refused.
	wish.Session = ""
	session, err := s.preview(ctx, c, e.Like, wish)
	if err == nil {
		_, err = s.hub.Vet(ctx, c, session, wish.Prompt)
	}
	own := session.Settings.Owner
	switch {
	case err != nil:
	case e.Like != nil:
		session, err = s.hub.NamedLike(ctx, c, app.ScheduleSource, key, *e.Like)
	default:
		session, _, err = s.hub.Named(ctx, c, app.ScheduleSource,
			resource.NewSession{Name: cmp.Or(e.Thread, key), Title: e.Name, Project: wish.Project, Worktree: e.Worktree, Choices: wish.Choices})
	}
	if err == nil && e.Thread == "" && session.Settings.Owner != own {
		err = resource.Conflictf("someone else has made a session with the name of this run, %s", key)
	}
	return session, err
}
