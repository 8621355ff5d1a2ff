package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// retryAfter is how long a server leaves an evaluation that an outage has paused.
const retryAfter = time.Minute

// ErrCancelled also cancels the runs under way, as the cause of the context of [Evals.Drive]. They are begun anew
// when the evaluation goes on. With any other cause they are only interrupted, and their commands keep running.
var ErrCancelled = errors.New("the evaluation was cancelled")

var errPaused = errors.New("the evaluation is paused")

// Serve drives the evaluations of this process's projects, the oldest first and one at a time, until ctx ends.
// Every process that runs turns calls it.
func (e *Evals) Serve(ctx context.Context) {
	var open []plan
	look := func(changed bool) (again time.Time, err error) {
		if changed || len(open) > 0 { // no bell tells of the death of the process that has one
			if open, err = e.plans.List(ctx, func(p plan) bool { return p.Served && !p.Finished && (p.Paused == "" || !p.Retry.IsZero()) }); err != nil {
				return again, err
			}
		}
		slices.SortFunc(open, func(a, b plan) int { return a.Created.Compare(b.Created) })
		for _, p := range open {
			if time.Now().After(p.Retry) && e.hub.RunsTurnsOf(ctx, p.Owner) {
				if err := e.Drive(ctx, p.ID); err != nil && !errors.Is(err, store.ErrHeld) && !errors.Is(err, store.ErrNotFound) {
					return again, err
				}
			}
		}
		return again, nil
	}
	for {
		if err := e.bell.Listen(ctx, look); ctx.Err() == nil {
			e.hub.Log.Error("evaluations stopped, and will start again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * time.Second):
		}
	}
}

// Drive returns when an evaluation has finished or is paused. If another process drives it, that is [store.ErrHeld].
func (e *Evals) Drive(ctx context.Context, id string) error {
	p, err := e.plans.Get(ctx, id)
	if err != nil {
		return err
	}
	lease, err := e.hold(ctx, p)
	if err != nil {
		return err
	}
	defer lease.Release()
	ctx, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() {
		select {
		case <-backend.Lost(lease):
			stop(store.ErrFenced)
		case <-ctx.Done():
		}
	})

	failure := e.walk(ctx, id)
	switch {
	case failure == nil, errors.Is(failure, errPaused):
		return nil
	case ctx.Err() != nil, errors.Is(failure, pawl.ErrClosed):
		return cmp.Or(context.Cause(ctx), failure)
	}
	s, _ := errors.AsType[setback](failure)
	if _, err = e.plans.Update(ctx, id, func(p *plan) error {
		if p.Paused == "" && p.Served && s.passing {
			p.Retry = time.Now().UTC().Add(retryAfter)
		}
		p.Paused = cmp.Or(p.Paused, digest.Clip(failure.Error(), maxReason, " … "))
		return nil
	}); err == nil && p.Served {
		e.hub.Report("eval", store.Session{Settings: event.Settings{Owner: p.Owner}}, fmt.Errorf("evaluation %s is paused: %w", id, failure))
	}
	return err
}

// walk does what the plan lacks, for as long as that adds to the plan.
func (e *Evals) walk(ctx context.Context, id string) error {
	for {
		p, err := e.plans.Update(ctx, id, func(p *plan) error {
			if !p.Retry.IsZero() {
				p.Paused, p.Retry = "", time.Time{}
			}
			return nil
		})
		if err != nil || p.Finished {
			return err
		}
		if err := e.runAll(ctx, p); err != nil {
			return err
		}
		if p.Improve != nil {
			err = e.improve(ctx, p)
		} else {
			_, err = e.plans.Update(ctx, id, func(p *plan) error { p.Finished, p.Paused = true, ""; return nil })
		}
		if err != nil {
			return err
		}
	}
}

// mayGoOn is asked before each thing that costs money.
func (e *Evals) mayGoOn(ctx context.Context, id string, spent float64) error {
	p, err := e.plans.Get(ctx, id)
	if err != nil {
		return err
	}
	if p.Paused != "" {
		return errPaused
	}
	if p.Budget > 0 && spent >= p.Budget {
		return fmt.Errorf("its budget of $%g is spent: resume it with a higher one", p.Budget)
	}
	_, err = e.actor(ctx, p)
	return err
}

// A slot is a run's place in the plan.
type slot struct{ variant, kase, number int }

func (p plan) runID(s slot) string {
	return fmt.Sprintf("%s/%02d-%03d-%03d", p.ID, s.variant, s.kase, s.number)
}

// slots has the variants take turns, so that an evaluation that stops early can still compare them.
func (p plan) slots() (slots []slot) {
	for number := 1; number <= p.Runs; number++ {
		for c, kase := range p.Cases {
			for v, variant := range p.Variants {
				if variant.Set.Has(kase) {
					slots = append(slots, slot{v, c, number})
				}
			}
		}
	}
	return slots
}

// runAll returns nil once each run of the plan has a score. A run that cannot get one holds up no other,
// but a variant whose provider is down is tried no further.
func (e *Evals) runAll(ctx context.Context, p plan) error {
	runs, err := e.RunsOf(ctx, p.ID)
	if err != nil {
		return err
	}
	var spent float64
	if p.Improve != nil {
		spent = p.Improve.Usage.Cost
	}
	scored, costs := map[string]bool{}, map[string]float64{}
	count := func(run resource.EvalRun) { // whose cost includes that of its earlier attempts
		cost := max(run.Usage.Cost+run.Overhead.Cost, costs[run.ID])
		spent, costs[run.ID] = spent+cost-costs[run.ID], cost
	}
	for _, run := range runs {
		scored[run.ID] = run.State != resource.RunUnscored
		count(run)
	}

	type ending struct {
		run resource.EvalRun
		err error
	}
	var first error
	endings, down, busy := make(chan ending), map[int]bool{}, 0
	collect := func() {
		end := <-endings
		if s, ok := errors.AsType[setback](end.err); ok && s.general {
			down[end.run.Variant] = true
		}
		count(end.run)
		first, busy = cmp.Or(first, end.err), busy-1
	}
	for _, s := range slices.DeleteFunc(p.slots(), func(s slot) bool { return scored[p.runID(s)] }) {
		if busy == p.Parallel {
			collect()
		}
		if down[s.variant] {
			continue
		}
		if err = e.mayGoOn(ctx, p.ID, spent); err != nil {
			break
		}
		busy++
		go func() {
			run, err := e.run(ctx, p, s)
			endings <- ending{run, err}
		}()
	}
	for busy > 0 {
		collect()
	}
	return cmp.Or(err, first)
}
