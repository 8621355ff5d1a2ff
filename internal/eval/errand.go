package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/store"
)

// A setback is why a turn says nothing about the agent, for now.
type setback struct {
	reason string
	// general says that other runs on the model would meet it too, and passing that it may end by itself.
	general, passing bool
}

func (s setback) Error() string { return s.reason }

// An errand is one turn that an evaluation needs. It may take several attempts, each in a session of its own.
type errand struct {
	name, title string
	// begin prepares an attempt, which is known by its session's name.
	begin func(attempt string) (s event.Settings, prompt string, _ error)
	// vet, if set, may refuse a turn that has ended.
	vet func(account) error
}

// An account is what the log says of a session's first turn.
type account struct {
	session, attempt string
	dir              string
	status           event.Status
	text             string
	usage            event.Usage
	seconds          float64
	calls            []event.Call
	results          map[string]event.ToolFinished // by call
	requests         []event.RequestOpened         // that are open

	// failure is why the turn did not complete, if that is its own doing. Otherwise it is a setback.
	failure string
	setback *setback
	// spent says that to go on with the turn would not mend its setback.
	spent bool
}

// attend has an errand's turn go on until it ends or waits for an answer, wherever it stood. It also returns what
// earlier attempts cost. An attempt that meets a setback is left for the next call, which goes on with it or replaces it.
func (e *Evals) attend(ctx context.Context, p plan, job errand) (a account, wasted event.Usage, _ error) {
	for n := 1; ; n++ {
		attempt := fmt.Sprintf("%s-%d", job.name, n)
		session := e.hub.App.Session(attempt)
		info, err := session.Info(ctx)
		var turn *pawl.Turn
		switch {
		case errors.Is(err, store.ErrNotFound):
			turn, err = begin(ctx, session, p, job, attempt)
		case err != nil:
		case info.Settings.Owner.Source != p.Owner.Source:
			continue // anyone can give a session any name
		default:
			if a, err = job.read(ctx, session, attempt); err != nil {
				return a, wasted, err
			}
			// Its files are gone if another machine began it.
			if _, gone := os.Stat(a.dir); gone != nil || a.setback != nil && !a.status.Open() {
				wasted = wasted.Add(a.usage)
				if a.status.Open() {
					_ = session.Cancel(ctx) // nothing takes it up again in any case
				}
				continue
			}
			if a.status.Open() && a.failure == "" && !a.spent {
				turn, err = session.Resume(ctx)
			}
		}
		if turn != nil {
			_, err = turn.Wait(ctx)
		}
		if errors.Is(context.Cause(ctx), ErrCancelled) {
			_ = session.Cancel(context.WithoutCancel(ctx)) // there may be no turn to cancel
		}
		if err == nil {
			a, err = job.read(ctx, session, attempt)
		}
		if err == nil && a.status == event.Paused && (a.failure != "" || a.spent) {
			if err = session.Cancel(ctx); err == nil {
				a, err = job.read(ctx, session, attempt) // only its end says what its children spent
			}
		}
		if err == nil && a.setback != nil {
			err = *a.setback
		}
		return a, wasted, err
	}
}

func begin(ctx context.Context, session *pawl.Session, p plan, job errand, attempt string) (*pawl.Turn, error) {
	s, prompt, err := job.begin(attempt)
	if err != nil {
		return nil, err
	}
	turn, err := session.Prompt(ctx, prompt, pawl.WithSettings(s), pawl.WithAuthor(p.Owner.User, p.Owner.Key))
	if err == nil {
		_ = session.SetTitle(ctx, job.title) // it is only for people
	}
	return turn, err
}

func (job errand) read(ctx context.Context, session *pawl.Session, attempt string) (account, error) {
	r := reader{account: account{attempt: attempt, results: map[string]event.ToolFinished{}}}
	for e, err := range session.Log(ctx, 0) {
		if err != nil {
			return r.account, err
		}
		r.fold(e)
		if r.status != event.Idle && !r.status.Open() {
			break // someone may have gone on talking to it
		}
	}
	if r.setback == nil && job.vet != nil && (r.failure != "" || !r.status.Open()) {
		if err := job.vet(r.account); err != nil {
			r.failure, r.setback, r.spent = "", &setback{reason: err.Error()}, true
		}
	}
	return r.account, nil
}

// A reader makes an account of a log.
type reader struct {
	account
	last  event.Event
	fault model.Fault // of the last model call, if that failed
	// Of the time that it has run, lost went to model calls that failed in passing, and to the waits after those.
	ran, lost time.Duration
}

func (r *reader) fold(e event.Event) {
	// Neither the time in which its process was gone counts, nor that in which it waited to call its model again.
	_, resumed := e.Data.(event.TurnResumed)
	if _, waited := r.last.Data.(event.StepFailed); r.status == event.Running && !resumed && !waited {
		r.seconds += max(e.Time.Sub(r.last.Time), 0).Seconds()
	}
	if gap := max(e.Time.Sub(r.last.Time), 0); r.status == event.Running && !resumed {
		if r.ran += gap; isTransient(e.Data) || isTransient(r.last.Data) {
			r.lost += gap
		}
	}
	r.session, r.status, r.last = e.Session, r.status.After(e.Data), e

	switch d := e.Data.(type) {
	case event.TurnQueued:
		r.dir = d.Settings.Dir
	case event.TurnResumed:
		if !r.spent {
			r.setback = nil
		}
	case event.StepFailed:
		r.fault, r.usage = model.Fault(d.Fault), r.usage.Add(d.Usage)
	case event.StepFinished:
		r.fault, r.usage = "", r.usage.Add(d.Usage)
		for _, part := range d.Parts {
			if part.Call != nil {
				r.calls = append(r.calls, *part.Call)
			}
		}
	case event.ToolFinished:
		r.results[d.Call] = d
	case event.RequestOpened:
		r.requests = append(r.requests, d)
	case event.RequestResolved:
		r.requests = slices.DeleteFunc(r.requests, func(open event.RequestOpened) bool { return open.ID == d.ID })
	case event.TurnPaused:
		r.paused(d)
	case event.TurnFinished:
		r.finished(d)
	}
}

func isTransient(data event.Data) bool {
	d, failed := data.(event.StepFailed)
	return failed && model.Fault(d.Fault) == model.Transient
}

func (r *reader) paused(d event.TurnPaused) {
	switch {
	case d.Limit == "seconds" && r.lost > r.ran/10: // less would excuse an agent that loops, for one hiccup
		r.setback = &setback{reason: "its time ran out while its provider was failing", general: true, passing: true}
		r.spent = true
	case d.Reason == event.Limit, d.Reason == event.Blocked:
		r.failure = d.Message
	default:
		r.setback = &setback{reason: d.Message, general: d.Reason == event.Outage || d.Reason == event.Quota, passing: d.Reason == event.Outage}
	}
}

func (r *reader) finished(d event.TurnFinished) {
	r.text, r.usage = d.Text, d.Usage
	switch {
	case d.Status == event.Completed:
		r.failure, r.setback = "", nil
	case d.Status == event.Cancelled && r.failure == "":
		r.setback = cmp.Or(r.setback, &setback{reason: "it was cancelled"})
	case d.Status == event.Cancelled:
	case r.fault == model.Denied, r.fault == model.Invalid: // a wrong key, or a model that does not exist
		r.setback = &setback{reason: d.Error, general: r.fault == model.Denied}
	default:
		r.failure = cmp.Or(d.Error, "the turn failed")
	}
}
