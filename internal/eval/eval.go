// Package eval runs cases over agents and models, and says how they did.
//
// An evaluation is a plan, and each thing that it does is an ordinary turn in a session of its own: the
// agent's work, the check, the judging, the improving. The sessions are named after their place in the
// plan. So to go on after a crash is to walk the plan again, and find most of it done.
//
// Whoever holds an evaluation's lease drives its turns: a command, or one process of a server.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/suite"
	"github.com/pawl-runtime/pawl/store"
)

// A plan is an evaluation's record. Its cases' contents and its runs are records of their own.
type plan struct {
	ID      string      `json:"id"`
	Name    string      `json:"name"`
	Created time.Time   `json:"created"`
	Owner   event.Owner `json:"owner"` // whose User and Key it acts for

	Cases    []resource.EvalCase `json:"cases"`
	Variants []variant           `json:"variants"` // an improvement adds to them
	Runs     int                 `json:"runs"`
	Parallel int                 `json:"parallel"`
	Budget   float64             `json:"budget,omitempty"`
	Judge    event.Settings      `json:"judge,omitzero"`
	Improve  *improvement        `json:"improve,omitempty"`

	// Served says that it is for a server to drive. Otherwise a command does, with its own keys and flags.
	Served   bool      `json:"served,omitempty"`
	Paused   string    `json:"paused,omitempty"` // why
	Retry    time.Time `json:"retry,omitzero"`
	Finished bool      `json:"finished,omitempty"`
}

type variant struct {
	resource.Variant
	// Settings are those of its runs, with the directory that each run's own stands in for.
	Settings event.Settings `json:"settings"`
	// Request is the improver's, that asked for this draft.
	Request string `json:"request,omitempty"`
}

func (p plan) job() string { return "eval-" + p.ID }

func (p plan) caseID(c int) string { return fmt.Sprintf("%s/%03d", p.ID, c) }

// Evals are those of a hub. They are safe for concurrent use.
type Evals struct {
	hub   *hub.Hub
	plans backend.Table[plan]
	cases backend.Table[suite.Case]
	runs  backend.Table[resource.EvalRun]
	bell  backend.Bell
}

// Of returns the evaluations of a hub. None runs before [Evals.Drive] or [Evals.Serve].
func Of(h *hub.Hub) *Evals {
	return &Evals{
		hub: h, plans: backend.Table[plan]{DB: h.DB, Kind: "eval"}, cases: backend.Table[suite.Case]{DB: h.DB, Kind: "eval-case"},
		runs: backend.Table[resource.EvalRun]{DB: h.DB, Kind: "eval-run"}, bell: backend.Bell{DB: h.DB, Kind: "eval"},
	}
}

// IDs returns those of the evaluations that the caller may see, newest first.
func (e *Evals) IDs(ctx context.Context, c access.Caller) (ids []string, _ error) {
	plans, err := e.plans.List(ctx, func(p plan) bool { return c.Scope().Holds(p.Owner) })
	slices.SortFunc(plans, func(a, b plan) int { return b.Created.Compare(a.Created) })
	for _, p := range plans {
		ids = append(ids, p.ID)
	}
	return ids, err
}

// Check refuses an evaluation that does not exist, and in the same words one that the caller
// may not see. The other methods that take an id rely on it.
func (e *Evals) Check(ctx context.Context, c access.Caller, id string) error {
	p, err := e.plans.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !c.Scope().Holds(p.Owner) {
		return resource.NotFound("evaluation", id)
	}
	return err
}

// RunsOf returns the runs that have ended or been cut short, by variant and case.
func (e *Evals) RunsOf(ctx context.Context, id string) (runs []resource.EvalRun, _ error) {
	for run, err := range e.runs.All(ctx, id+"/", "") {
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// Pause has an evaluation begin no more runs. Those under way go on to their end.
func (e *Evals) Pause(ctx context.Context, c access.Caller, id string) (resource.Eval, error) {
	return e.change(ctx, id, func(p *plan) error {
		p.Paused, p.Retry = c.User+" paused it", time.Time{}
		return nil
	})
}

// Resume has an evaluation go on, and act for the caller. It is then this process's to drive, or its cluster's.
// A budget above zero replaces the one that it has.
func (e *Evals) Resume(ctx context.Context, c access.Caller, id string, budget float64) (resource.Eval, error) {
	return e.change(ctx, id, func(p *plan) error {
		if budget > 0 && p.Budget == 0 {
			return resource.Invalidf("evaluation %s was begun without a budget, so there is none to change", id)
		}
		p.Budget = cmp.Or(budget, p.Budget)
		p.Paused, p.Retry, p.Served, p.Owner.User, p.Owner.Key = "", time.Time{}, e.hub.IsServer(), c.User, c.Key
		_, err := e.actor(ctx, *p)
		return err
	})
}

func (e *Evals) change(ctx context.Context, id string, change func(*plan) error) (resource.Eval, error) {
	_, err := e.plans.Update(ctx, id, func(p *plan) error {
		if p.Finished {
			return resource.Conflictf("evaluation %s has finished", id)
		}
		return change(p)
	})
	if err == nil {
		err = e.bell.Ring(ctx)
	}
	if err != nil {
		return resource.Eval{}, err
	}
	return e.Get(ctx, id)
}

// actor returns whom an evaluation acts for, with the rights that they have now.
func (e *Evals) actor(ctx context.Context, p plan) (access.Caller, error) {
	if !p.Served {
		return access.Owner(), nil
	}
	return e.hub.MayGoOn(ctx, p.Owner.User, p.Owner.Key, p.Variants[0].Settings)
}

// Delete removes an evaluation that is not running, with its sessions and the files that it has on this machine.
func (e *Evals) Delete(ctx context.Context, id string) error {
	p, err := e.plans.Get(ctx, id)
	if err != nil {
		return err
	}
	lease, err := e.hold(ctx, p)
	if errors.Is(err, store.ErrHeld) {
		return resource.Conflictf("evaluation %s is running: pause it, and let the runs under way end", id)
	}
	if err != nil {
		return err
	}
	defer lease.Release()
	// So that what is left of it is never driven, if this is cut short.
	if _, err := e.plans.Update(ctx, id, func(p *plan) error { p.Finished = true; return nil }); err != nil {
		return err
	}
	if err := errors.Join(e.deleteSessions(ctx, p), suite.Remove(e.hub.App.ScratchOf(p.Owner))); err != nil {
		return err
	}
	runs, err := e.RunsOf(ctx, id)
	for _, run := range runs {
		err = errors.Join(err, e.runs.Delete(ctx, run.ID))
	}
	if err = errors.Join(err, e.deleteCases(ctx, p)); err != nil {
		return err
	}
	return e.plans.Delete(ctx, id)
}

func (e *Evals) deleteCases(ctx context.Context, p plan) error {
	for c := range p.Cases {
		if err := e.cases.Delete(ctx, p.caseID(c)); err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

// deleteSessions spares those that someone has marked as kept, and their forks.
func (e *Evals) deleteSessions(ctx context.Context, p plan) error {
	for _, archived := range []bool{false, true} {
		q := backend.Query{Scope: backend.Scope{All: true}, Source: p.Owner.Source, Archived: archived, Limit: 200}
		for more := true; more; more = q.Cursor != "" {
			sessions, next, err := e.hub.DB.Page(ctx, q)
			for _, s := range sessions {
				if err == nil && !s.Kept && s.Parent == "" {
					err = e.hub.Delete(ctx, s)
				}
			}
			q.Cursor = next
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// hold takes an evaluation's lease. It waits a little, since whoever asks if that is held takes it for a moment.
func (e *Evals) hold(ctx context.Context, p plan) (store.Lease, error) {
	for try := 1; ; try++ {
		lease, err := e.hub.App.Store.Acquire(ctx, "server:"+p.job())
		if !errors.Is(err, store.ErrHeld) || try == 25 {
			return lease, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
