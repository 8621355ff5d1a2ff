package page

import (
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/web/ui"
	"github.com/pawl-runtime/pawl/store"
)

// A Tally is the tokens, cost and time of a session, with its children's and those of the turn under way.
type Tally struct {
	Finished event.Usage // of the turns that have

	own      event.Usage            // of the turn under way
	children map[string]event.Usage // and of its children, by their turn
	turns    map[string]string      // the latest of each child
	fill     event.Fill

	worked      time.Duration // which leaves out waits, pauses and interruptions
	since, last time.Time     // when work began, if it goes on, and the latest sign of it
}

// Tally reads the log as far as s has it.
func (r *Request) Tally(s store.Session) (t Tally, _ error) {
	for e, err := range r.Site.Hub.App.Session(s.ID).Log(r.Context(), 0) {
		if err != nil || e.Seq > s.Seq {
			return t, err
		}
		t.Add(e)
	}
	return t, nil
}

// Add takes the next event.
func (t *Tally) Add(e event.Event) {
	switch d := e.Data.(type) {
	case event.SessionForked: // what came before is its parent's
		*t = Tally{fill: t.fill}
	case event.SessionImported: // a turn that was under way does not go on here
		t.stop(t.last)
		t.own, t.children, t.turns = event.Usage{}, nil, nil
	case event.TurnStarted, event.TurnResumed:
		t.stop(t.last)
		t.since, t.last = e.Time, e.Time
	case event.TurnWaiting, event.TurnPaused, event.TurnReleased:
		t.stop(e.Time)
	case event.TurnFinished:
		t.stop(e.Time)
		t.Finished = t.Finished.Add(d.Usage)
		t.own = event.Usage{}
		t.children = nil
		t.turns = nil
	case event.StepFinished:
		t.own, t.last = t.own.Add(d.Usage), e.Time
		if d.Fill.Window > 0 {
			t.fill = d.Fill
		}
	case event.StepFailed:
		t.own, t.last = t.own.Add(d.Usage), e.Time
	case event.StepStarted, event.ToolStarted, event.ToolFinished:
		t.last = e.Time
	case event.TurnQueued: // what was spent between turns, as on a title
		t.Finished, t.own = t.Finished.Add(t.own), event.Usage{}
	case event.UsageSpent:
		t.own = t.own.Add(d.Usage)
	case event.ContextCompacted:
		t.fill.Tokens, t.fill.Measured = d.After, false
	case event.ChildStarted:
		if t.turns == nil {
			t.turns, t.children = map[string]string{}, map[string]event.Usage{}
		}
		t.turns[d.Session] = d.Turn
	case event.ChildStopped:
		if turn, ok := t.turns[d.Session]; ok {
			t.children[turn] = d.Spent.Usage
		}
	}
}

func (t *Tally) stop(at time.Time) {
	if !t.since.IsZero() {
		t.worked, t.since = t.worked+at.Sub(t.since), time.Time{}
	}
}

// Figures are for the bar at the top. It keeps the attributes that it is given.
func (t *Tally) Figures(attributes ...g.Node) g.Node {
	u := t.Finished.Add(t.own)
	for _, child := range t.children {
		u = u.Add(child)
	}
	took := ui.Duration(t.worked)
	if !t.since.IsZero() {
		took = ui.Clock(t.since.Add(-t.worked))
	}
	figure := func(shown bool, title string, children ...g.Node) g.Node {
		return g.If(shown, h.Span(h.Title(title), g.Group(children)))
	}
	return h.Div(h.ID("figures"), g.Group(attributes),
		g.Iff(t.fill.Window > 0, func() g.Node {
			return figure(true, ui.Sentence(progress.Fill(t.fill)), h.Class("fill"), g.Textf("%d%% context", 100*t.fill.Tokens/t.fill.Window))
		}),
		figure(t.worked > 0 || !t.since.IsZero(), "Time at work, without waits for people", took),
		figure(u.Tokens() > 0, progress.Usage(u), g.Text(progress.Tokens(u.Tokens())+" tokens")),
		figure(u.Tokens() > 0, "Cost", g.Text(ui.Cost(u))),
	)
}
