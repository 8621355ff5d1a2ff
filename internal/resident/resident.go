// Package resident keeps agents at work on standing objectives: it says what a caller may do to them, and runs their steps.
//
// A resident is a goal, a schedule and memory. Each step is one turn in a new session, begun through the hub
// with the rights that the resident's owner has at that moment. The session's name and the prompt's key are made
// of the resident and the step's number, so beginning a step again adds nothing. Package diary is the model's side.
package resident

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/diary"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

const (
	kind, idKind       = "resident", "res"
	maxEach, maxInAll  = 50, 500
	maxWakes           = 10
	sayFirst, sayAgain = "This is your first step.", "A person has resumed you."
)

// Residents are those of a hub. They are safe for concurrent use. A ref is an id or a name.
type Residents struct {
	hub    *hub.Hub
	table  backend.Table[record]
	bell   backend.Bell
	naming backend.Lock // so that requests side by side do not pass the limits, or take one name
}

// Of returns the residents of a hub. None takes a step before [Residents.Run].
func Of(h *hub.Hub) *Residents {
	return &Residents{hub: h, table: backend.Table[record]{DB: h.DB, Kind: kind}, bell: backend.Bell{DB: h.DB, Kind: kind}}
}

// now has no monotonic reading, which stands still while a machine sleeps.
func now() time.Time { return time.Now().UTC() }

// List returns those that the caller may see, oldest first.
func (rs *Residents) List(ctx context.Context, c access.Caller) ([]resource.Resident, error) {
	records, err := rs.table.List(ctx, func(r record) bool { return c.Scope().Holds(r.Owner) })
	slices.SortFunc(records, func(a, b record) int { return a.Created.Compare(b.Created) })
	list := make([]resource.Resident, len(records))
	for i := 0; err == nil && i < len(list); i++ {
		list[i], err = rs.view(ctx, records[i])
	}
	return list, err
}

// Find returns the id of a resident. One that the caller may not see is not found.
func (rs *Residents) Find(ctx context.Context, c access.Caller, ref string) (string, error) {
	r, err := rs.find(ctx, c, ref)
	return r.ID, err
}

func (rs *Residents) find(ctx context.Context, c access.Caller, ref string) (record, error) {
	if r, err := rs.table.Get(ctx, ref); err == nil && c.Scope().Holds(r.Owner) {
		return r, nil
	}
	named, err := rs.table.List(ctx, func(r record) bool {
		return c.Scope().Holds(r.Owner) && (r.ID == ref || strings.EqualFold(r.title(), ref))
	})
	switch {
	case err != nil:
		return record{}, err
	case len(named) == 0:
		return record{}, resource.NotFound(kind, ref)
	case len(named) > 1:
		return record{}, resource.Conflictf("%d projects have a resident named %q: give its id, such as %s", len(named), ref, named[0].ID)
	}
	return named[0], nil
}

// Get returns one.
func (rs *Residents) Get(ctx context.Context, c access.Caller, ref string) (resource.Resident, error) {
	r, err := rs.find(ctx, c, ref)
	if err != nil {
		return resource.Resident{}, err
	}
	return rs.view(ctx, r)
}

func (rs *Residents) view(ctx context.Context, r record) (resource.Resident, error) {
	v := r.view(now())
	if r.Step == nil || r.Step.Session == "" {
		return v, nil
	}
	open, _, err := rs.hub.DB.Requests(ctx, backend.Scope{All: true}, r.Step.Session, "", 1)
	if err != nil {
		return v, err
	}
	if len(open) > 0 {
		q := open[0]
		v.Request = q.ID
		v.Note = cmp.Or(q.Question, fmt.Sprintf("it asks to use %s: %s", q.Tool, q.Subject))
		if r.Held == "" {
			v.State = resource.ResidentBlocked
		}
		return v, nil
	}
	s, err := rs.hub.App.Session(r.Step.Session).Info(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return v, nil
	}
	v.Note = rs.hub.View(s).Problem
	if s.Paused != "" {
		v.Note = fmt.Sprintf("its step is paused (%s)", s.Paused)
	}
	return v, err
}

// Steps returns up to limit of those that ended before a number, or with 0 the last, newest first.
func (rs *Residents) Steps(ctx context.Context, c access.Caller, ref string, before, limit int) (steps []diary.Entry, more bool, _ error) {
	r, err := rs.find(ctx, c, ref)
	if err != nil {
		return nil, false, err
	}
	for e, err := range diary.Of(rs.hub.DB, r.ID).Before(ctx, before) {
		if err != nil || len(steps) == limit {
			return steps, true, err
		}
		steps = append(steps, e)
	}
	return steps, false, nil
}

// Add makes a resident that acts for the caller. Its first step is due at once.
func (rs *Residents) Add(ctx context.Context, c access.Caller, wish resource.NewResident) (resource.Resident, error) {
	r := record{ID: backend.NewID(idKind), Created: now(), Next: now(), Reason: sayFirst}
	if err := rs.adopt(ctx, c, &r, wish); err != nil {
		return resource.Resident{}, err
	}
	release, err := rs.naming.Hold(ctx, rs.hub.DB, Job)
	if err != nil {
		return resource.Resident{}, err
	}
	defer release()
	all, err := rs.table.List(ctx, nil)
	if err = cmp.Or(err, checkName(all, r)); err != nil {
		return resource.Resident{}, err
	}
	if total := len(all); total >= maxInAll || len(slices.DeleteFunc(all, func(o record) bool { return o.Owner.User != c.User })) >= maxEach {
		return resource.Resident{}, resource.Conflictf("a user has at most %d residents, and a server %d: remove one", maxEach, maxInAll)
	}
	if err := rs.table.Create(ctx, r.ID, r); err != nil {
		return resource.Resident{}, err
	}
	return r.view(now()), rs.bell.Ring(ctx)
}

func checkName(all []record, r record) error {
	for _, other := range all {
		if other.ID != r.ID && other.Owner.Project == r.Owner.Project && strings.EqualFold(other.title(), r.title()) {
			return resource.Conflictf("the resident %s is named %q already: choose another name", other.ID, r.title())
		}
	}
	return nil
}

// Replace gives a resident other settings from its next step on, and has it act for the caller. It keeps its memory and its state.
func (rs *Residents) Replace(ctx context.Context, c access.Caller, ref string, wish resource.NewResident) (resource.Resident, error) {
	release, err := rs.naming.Hold(ctx, rs.hub.DB, Job)
	if err != nil {
		return resource.Resident{}, err
	}
	defer release()
	all, err := rs.table.List(ctx, nil)
	if err != nil {
		return resource.Resident{}, err
	}
	return rs.change(ctx, c, ref, func(r *record) error {
		was := *r
		wish.Project = cmp.Or(wish.Project, was.Owner.Project)
		if err := rs.adopt(ctx, c, r, wish); err != nil {
			return err
		}
		if r.Owner.Project != was.Owner.Project {
			return resource.Invalidf("a resident stays in its project, whose work its memory holds: add another")
		}
		if scheduleOf(r.Wish) != scheduleOf(was.Wish) && r.Failures == 0 && r.Next.After(now()) {
			r.heedSchedule(now())
		}
		return checkName(all, *r)
	})
}

// Pause lets the step under way end, and starts no other. That takes nobody's rights, so the resident stays whose it is.
func (rs *Residents) Pause(ctx context.Context, c access.Caller, ref string) (resource.Resident, error) {
	return rs.change(ctx, c, ref, func(r *record) error {
		r.Held = cmp.Or(r.Held, resource.ResidentPaused)
		return nil
	})
}

// Stop is [Residents.Pause], but cancels the step under way.
func (rs *Residents) Stop(ctx context.Context, c access.Caller, ref string) (resource.Resident, error) {
	v, err := rs.change(ctx, c, ref, func(r *record) error {
		r.Held = resource.ResidentStopped
		return nil
	})
	if err == nil && v.Step != nil {
		err = rs.abandon(ctx, *v.Step)
		v.Request, v.Note = "", ""
	}
	return v, err
}

// Resume has a resident go on that is paused, stopped, complete or has given up, and has it act for the caller.
func (rs *Residents) Resume(ctx context.Context, c access.Caller, ref string) (resource.Resident, error) {
	return rs.change(ctx, c, ref, func(r *record) error {
		if r.Halted != "" {
			r.Next = now()
			r.Reason = sayAgain
			r.Failures = 0
			r.Note = ""
		}
		r.Held, r.Halted = "", ""
		return rs.adopt(ctx, c, r, r.Wish)
	})
}

// Wake has the next step start as soon as the one under way and the day's budget allow, and tells it a message.
func (rs *Residents) Wake(ctx context.Context, c access.Caller, ref, message string) (resource.Resident, error) {
	return rs.change(ctx, c, ref, func(r *record) error {
		if r.Held != "" {
			return resource.Conflictf("the resident %s is %s: resume it first", r.title(), r.Held)
		}
		call := c.User + " has woken you."
		if message := strings.TrimSpace(message); message != "" {
			_, vetted, err := rs.vet(ctx, c, r.ID, r.Wish, message)
			if err != nil {
				return err
			}
			call = c.User + " has woken you, and says: " + vetted.Context
		}
		if slices.Contains(r.Wakes, call) {
			return nil
		}
		if len(r.Wakes) >= maxWakes {
			return resource.Conflictf("%d messages wait for the next step of %s already", len(r.Wakes), r.title())
		}
		r.Wakes = append(r.Wakes, call)
		return nil
	})
}

// Delete stops a resident, and removes it with its memory. Its sessions stay.
func (rs *Residents) Delete(ctx context.Context, c access.Caller, ref string) error {
	v, err := rs.Stop(ctx, c, ref)
	if err != nil {
		return err
	}
	// The diary goes first, so that a crash leaves something to delete again, and last, for a step that ended meanwhile.
	memory := diary.Of(rs.hub.DB, v.ID)
	if err := memory.Erase(ctx); err != nil {
		return err
	}
	return errors.Join(rs.table.Delete(ctx, v.ID), memory.Erase(ctx), rs.bell.Ring(ctx))
}

func (rs *Residents) change(ctx context.Context, c access.Caller, ref string, change func(*record) error) (resource.Resident, error) {
	r, err := rs.find(ctx, c, ref)
	if err == nil {
		r, err = rs.table.Update(ctx, r.ID, change)
	}
	if err == nil {
		err = rs.bell.Ring(ctx)
	}
	if err != nil {
		return resource.Resident{}, err
	}
	return rs.view(ctx, r)
}
