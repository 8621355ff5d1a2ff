package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// Job is the name under which a server leads [Teams.Run].
const Job = "teams"

const (
	// The teams are looked at each second, and more often while a member is at work.
	lookIdle, lookBusy = time.Second, 200 * time.Millisecond
	// lookHeld is the wait of a seat that is held, unless the team's file changes.
	lookHeld = 15 * time.Second

	// defaultSteps ends a turn that loops while nobody watches, if the settings have no such limit.
	defaultSteps = 500
)

// A seat is a copy of one's work.
type seat struct {
	crew.Seat
	crew.Work
}

func active(ctx context.Context, l *crew.Log) ([]seat, error) {
	return crew.Read(ctx, l, func(s *crew.State) (seats []seat, _ error) {
		for _, one := range s.Active() {
			seats = append(seats, seat{one, *s.Work[one]})
		}
		return seats, nil
	})
}

// A runner remembers only when it last tried the seats that are held.
type runner struct {
	Teams
	held map[heldSeat]time.Time
}

type heldSeat struct {
	crew.Seat
	team, file string
	owner      event.Owner
}

// Run wakes members until ctx ends. Call it through [hub.Hub.Lead].
func (t Teams) Run(ctx context.Context) error {
	r := &runner{t, map[heldSeat]time.Time{}}
	for {
		logs, err := t.hub.App.Teams.List(ctx)
		if err != nil {
			return err
		}
		pause := lookIdle
		for _, l := range logs {
			busy, err := r.attend(ctx, l)
			if err != nil && !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil {
				t.hub.Log.Error("a team could not be attended to", "team", l.ID, "error", err)
			} else if busy {
				pause = lookBusy
			}
		}
		for seat, at := range r.held {
			if time.Since(at) >= lookHeld {
				delete(r.held, seat)
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// attend takes each seat one move on. After a crash or an error at any point it can be called again.
func (r *runner) attend(ctx context.Context, l *crew.Log) (busy bool, _ error) {
	for more := true; more; {
		e, err := l.Append(ctx, "", func(s *crew.State) (e crew.Entry, _ error) {
			if due, ok := s.NextDue(time.Now()); ok {
				e.Due = &due
			}
			return e, nil
		})
		more = e.Due != nil
		if err != nil {
			return false, err
		}
	}
	d, errRead := definition(ctx, l)
	seats, err := active(ctx, l)
	for _, s := range seats {
		key := heldSeat{s.Seat, l.ID, d.File, d.Owner}
		if _, held := r.held[key]; held || errRead != nil {
			continue
		}
		why, failure := r.move(ctx, l, d, s)
		if failure != nil && ctx.Err() == nil {
			if why = failure.Error(); why != s.Held {
				r.hub.Report("team", store.Session{Settings: event.Settings{Owner: d.Owner}}, fmt.Errorf("%s of the team %s cannot be woken: %w", s.Member, l.Name, failure))
			}
		}
		busy = busy || why == "" && s.Busy
		if why != "" {
			r.held[key] = time.Now()
			err = errors.Join(err, record(ctx, l, crew.Entry{Held: &crew.Hold{Seat: s.Seat, Why: why}}, s.Seat, func(w *crew.Work) bool { return w.Held != why }))
		}
	}
	return busy, errors.Join(errRead, err)
}

// record appends an entry if it is still true of a seat, since a server that has lost the lead may not know yet.
func record(ctx context.Context, l *crew.Log, e crew.Entry, s crew.Seat, holds func(*crew.Work) bool) error {
	_, err := l.Append(ctx, "", func(state *crew.State) (crew.Entry, error) {
		if !holds(state.Work[s]) {
			return crew.Entry{}, nil
		}
		return e, nil
	})
	return err
}

// move returns why the seat is held, if it is.
func (r *runner) move(ctx context.Context, l *crew.Log, d crew.Definition, s seat) (string, error) {
	if s.Busy && (s.Wake.Turn != "" || s.Unwanted) {
		return "", r.follow(ctx, l, s)
	}
	chart, err := crew.Read(ctx, l, func(state *crew.State) (*crew.Chart, error) {
		if !s.Busy && !state.CanWake(s.Seat) {
			return nil, nil
		}
		return new(state.Chart), nil
	})
	if err != nil || chart == nil {
		return "", err
	}
	c, err := r.hub.Access.Actor(ctx, d.Owner.User, d.Owner.Key)
	if err != nil {
		return "", fmt.Errorf("the team acts for %s, and %w; whoever applies its file takes it over", d.Owner.User, err)
	}
	m, _ := chart.Member(s.Member)
	if !s.Busy {
		if why, err := chart.OverBudget(ctx, r.hub.App.Usage, l.ID, s.Member, time.Now()); why != "" || err != nil {
			return why, err
		}
		if err := r.wake(ctx, c, l, sessionOf(d, m), s.Seat); err != nil {
			return "", err
		}
	}
	return "", r.begin(ctx, c, l, sessionOf(d, m), s.Seat)
}

// wake finds or makes the seat's session, and gives it the reasons that have gathered.
func (r *runner) wake(ctx context.Context, c access.Caller, l *crew.Log, wish resource.NewSession, s crew.Seat) error {
	wish.Name, wish.Title = l.ID+"."+s.Member, fmt.Sprintf("%s: the desk of %s", l.Name, s.Member)
	if s.Ticket > 0 {
		wish.Name, wish.Title = fmt.Sprint(wish.Name, ".", s.Ticket), fmt.Sprintf("%s: %s on ticket %d", l.Name, s.Member, s.Ticket)
	}
	source := crew.Source(l.ID, s.Member)
	session, _, err := r.hub.Named(ctx, c, source, wish)
	if err != nil {
		return err
	}
	if session.Settings.Owner.Source != source {
		return resource.Conflictf("session %s has taken the name %s: delete it", session.ID, wish.Name)
	}
	_, err = l.Append(ctx, "", func(state *crew.State) (e crew.Entry, _ error) {
		if state.CanWake(s) {
			e.Woke = &crew.Waking{Seat: s, Session: session.ID}
		}
		return e, nil
	})
	return err
}

// begin makes a turn of the seat's wake.
func (r *runner) begin(ctx context.Context, c access.Caller, l *crew.Log, wish resource.NewSession, s crew.Seat) error {
	var w crew.Work
	text, err := crew.Read(ctx, l, func(state *crew.State) (string, error) {
		w = *state.Work[s]
		return state.Briefing(s, time.Now()), nil
	})
	if err != nil || !w.Busy || w.Wake.Turn != "" {
		return err
	}
	session, err := r.hub.Find(ctx, c, w.Session)
	if errors.Is(err, store.ErrNotFound) {
		return r.end(ctx, l, seat{s, w}, resource.Turn{Status: event.Cancelled, Reason: "its session is gone"})
	}
	if err != nil {
		return err
	}
	config, _ := r.hub.App.Config(session.Settings) // settings that cannot be read are the prompt's to report
	prompt := resource.Prompt{Prompt: text, Choices: wish.Choices}
	if config.Limits.Steps == 0 {
		prompt.Limits = &event.Limits{Steps: defaultSteps}
	}
	turn, err := r.hub.PromptAfresh(ctx, c, session, hub.Prompt{Prompt: prompt, Key: keyOf(l, w.Wake)})
	if refusal := err; err != nil && resource.ProblemOf(err).Status < http.StatusInternalServerError {
		// Before a crash the key may have gone with another briefing, since that has the time in it.
		if turn.ID, err = r.turnOf(ctx, l, w); turn.ID == "" && err == nil {
			// As when a hook refuses the prompt, which trying again would not mend.
			return r.end(ctx, l, seat{s, w}, resource.Turn{Status: event.Failed, Reason: refusal.Error()})
		}
	}
	if err != nil {
		return err
	}
	return record(ctx, l, crew.Entry{Began: &crew.Began{Seat: s, Turn: turn.ID}}, s, func(now *crew.Work) bool { return now.Busy && now.Wake.Seq == w.Wake.Seq })
}

func keyOf(l *crew.Log, w crew.Wake) string { return fmt.Sprint(l.ID, "-", w.Seq) }

// turnOf returns the turn of a seat's wake, even if the team's log has yet to say so, or "" if there is none.
func (t Teams) turnOf(ctx context.Context, l *crew.Log, w crew.Work) (string, error) {
	if w.Wake.Turn != "" {
		return w.Wake.Turn, nil
	}
	for e, err := range t.hub.App.Session(w.Session).Log(ctx, 0) {
		if errors.Is(err, store.ErrNotFound) {
			break
		}
		if err != nil {
			return "", err
		}
		if d, ok := e.Data.(event.TurnQueued); ok && d.Key == keyOf(l, w.Wake) {
			return e.Turn, nil
		}
		if d, ok := e.Data.(event.PromptQueued); ok && d.Key == keyOf(l, w.Wake) {
			return d.Turn, nil
		}
	}
	return "", nil
}

// follow records the end of the seat's turn, once that has come.
func (r *runner) follow(ctx context.Context, l *crew.Log, s seat) (err error) {
	if s.Wake.Turn, err = r.turnOf(ctx, l, s.Work); err == nil && s.Unwanted {
		err = r.abandon(ctx, s.Work)
	}
	if err != nil {
		return err
	}
	session, err := r.hub.App.Session(s.Session).Info(ctx)
	atLimit := session.Status == event.Paused && session.Paused == event.Limit
	if err == nil && session.Turn == s.Wake.Turn && session.Status.Open() && !atLimit {
		return nil
	}
	var turn resource.Turn
	if err == nil {
		turn, err = r.hub.Turn(ctx, session, s.Wake.Turn)
	}
	if errors.Is(err, store.ErrNotFound) {
		turn = resource.Turn{Status: event.Cancelled, Reason: "it was taken back, or its session deleted"}
		err = nil
	} else if err == nil && turn.Status == event.Paused && atLimit {
		// Nobody is there to raise it, and the member's other work would wait for good.
		turn.Status, err = event.Failed, r.abandon(ctx, s.Work)
	}
	if err != nil || turn.Status.Open() {
		return err
	}
	return r.end(ctx, l, s, turn)
}

func (r *runner) end(ctx context.Context, l *crew.Log, s seat, turn resource.Turn) error {
	end := crew.Ending{
		Seat: s.Seat, Status: cmp.Or(turn.Status, event.Cancelled),
		Text: digest.Clip(turn.Text, crew.MaxText, "…"), Reason: digest.Clip(turn.Reason, 1000, "…"),
	}
	return record(ctx, l, crew.Entry{Ended: &end}, s.Seat, func(w *crew.Work) bool { return w.Busy && w.Wake.Seq == s.Wake.Seq })
}

func (t Teams) abandon(ctx context.Context, w crew.Work) error {
	session, err := t.hub.App.Session(w.Session).Info(ctx)
	if err == nil {
		err = t.hub.Abandon(ctx, session, w.Wake.Turn)
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, pawl.ErrNoTurn) {
		return nil
	}
	return err
}
