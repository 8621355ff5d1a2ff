package tui

import (
	"slices"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// A reading is what the rows below the conversation show of a log. It starts from what
// the store lists, so that a long log need not be read to open it.
type reading struct {
	store.Session
	// served says that a server takes up the turn whenever it can go on, and trouble why it cannot.
	served   bool
	trouble  string
	requests []event.RequestOpened
	pending  []pawl.Pending
	fill     event.Fill
	since    time.Time // when the turn last began to run
	checked  time.Time // when its holder was last known to be alive

	spent    event.Usage            // by the open turn, as far as this has seen
	children map[string]event.Usage // by its children
}

// add takes the next event, or one that Session already reflects.
func (r *reading) add(e event.Event) {
	if e.Seq == 0 {
		return
	}
	if e.Seq > r.Seq {
		r.Apply(e)
	}
	drop := func(is func(pawl.Pending) bool) { r.pending = slices.DeleteFunc(r.pending, is) }
	delivered := func(m pawl.Pending) bool { return !m.Held && m.Seq < e.Seq }
	switch d := e.Data.(type) {
	case event.TurnQueued:
		drop(func(m pawl.Pending) bool { return delivered(m) || m.Seq == d.Held })
	case event.StepStarted:
		drop(delivered)
	case event.MessageRecalled:
		drop(func(m pawl.Pending) bool { return m.Seq == d.Seq })
	case event.SessionForked, event.SessionImported:
		r.pending = nil
		r.requests = nil
		r.spent = event.Usage{}
		r.children = nil
	case event.TurnSteered:
		r.pend(pawl.Pending{Seq: e.Seq, Text: d.Text})
	case event.PromptHeld:
		r.pend(pawl.Pending{Seq: e.Seq, Text: d.Text, Held: true})
	case event.PromptQueued:
		r.pend(pawl.Pending{Seq: e.Seq, Text: d.Prompt, Held: true, Turn: d.Turn})

	case event.RequestOpened:
		r.ask(d)
	case event.RequestResolved:
		r.requests = slices.DeleteFunc(r.requests, func(open event.RequestOpened) bool { return open.ID == d.ID })

	case event.TurnStarted, event.TurnResumed:
		r.since = e.Time
	case event.StepFinished:
		r.fill, r.spent = d.Fill, r.spent.Add(d.Usage)
	case event.StepFailed:
		r.spent = r.spent.Add(d.Usage)
	case event.UsageSpent:
		r.spent = r.spent.Add(d.Usage)
	case event.ChildStopped:
		if r.children == nil {
			r.children = map[string]event.Usage{}
		}
		r.children[d.Session] = d.Spent.Usage
	case event.ContextCompacted:
		r.fill.Tokens, r.fill.Measured = d.After, false
	case event.SessionRewound:
		if d.Conversation {
			r.fill = event.Fill{}
		}
	}
	if _, finished := e.Data.(event.TurnFinished); finished || !r.Status.Open() { // and so it is in Usage
		r.spent, r.children = event.Usage{}, nil
	}
}

func (r *reading) pend(m pawl.Pending) {
	if at, found := slices.BinarySearchFunc(r.pending, m.Seq, func(p pawl.Pending, seq int64) int { return int(p.Seq - seq) }); !found {
		r.pending = slices.Insert(r.pending, at, m)
	}
}

func (r *reading) ask(request event.RequestOpened) {
	if !slices.ContainsFunc(r.requests, func(open event.RequestOpened) bool { return open.ID == request.ID }) {
		r.requests = append(r.requests, request)
	}
}

func (r *reading) usage() event.Usage {
	total := r.Usage.Add(r.spent)
	for _, u := range r.children {
		total = total.Add(u)
	}
	return total
}

// stalled reports whether the turn goes on only if somebody resumes it.
func (r *reading) stalled() bool {
	return r.Status == event.Paused || !r.served && (r.Status == event.Interrupted || r.Status == event.Queued)
}

// working reports whether the turn goes on by itself.
func (r *reading) working() bool {
	return r.Status == event.Running || r.served && (r.Status == event.Interrupted || r.Status == event.Queued)
}

// stranded returns the pending messages that nothing delivers once the turn has ended. A queue delivers its own.
func (r *reading) stranded() []pawl.Pending {
	return slices.DeleteFunc(slices.Clone(r.pending), func(p pawl.Pending) bool { return p.Turn != "" })
}
