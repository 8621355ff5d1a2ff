package state

import (
	"strconv"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
)

// byLimits is the author of the request to wrap up.
const byLimits = "limits"

// A Budget is the ledger of a root turn and all its children, as it stands.
type Budget struct {
	Limits  event.Limits
	Spent   event.Spent
	Elapsed time.Duration
	// Pausing says that a person wants the root paused.
	Pausing bool
}

// Spent returns what the turn has spent, with its children as far as they have reported.
func (s *State) Spent() event.Spent {
	total := s.Turn.Spent
	for _, c := range s.ChildrenOfTurn() {
		total = total.Add(c.Stopped.Spent)
	}
	return total
}

func (t *Turn) spend(u event.Usage) {
	t.Spent = t.Spent.Add(event.Spent{Tokens: u.Tokens(), Usage: u})
}

func (t *Turn) spendStep(d event.StepFinished) {
	t.lastStep = event.Spent{Steps: 1, Tokens: d.Usage.Tokens(), Usage: d.Usage}
	if t.lastStep.Tokens == 0 { // or a server that counts nothing would never reach a limit
		t.lastStep.Tokens = int64(d.Fill.Tokens)
	}
	t.Spent = t.Spent.Add(t.lastStep)
}

// clock counts the time between a holder's events. Inputs do not move it, since
// they also come while nobody drives the turn.
func (t *Turn) clock(e event.Event) {
	switch e.Data.(type) {
	case event.TurnStarted, event.TurnResumed:
		t.tick = e.Time
	case event.StepStarted, event.StepFailed, event.StepFinished, event.ToolStarted, event.ToolFinished,
		event.TurnChecked, event.ContextCompacted, event.ChildStopped, event.TurnWaiting, event.TurnPaused:
		if !t.tick.IsZero() {
			t.Ran, t.tick = t.Ran+max(e.Time.Sub(t.tick), 0), e.Time
		}
	}
}

func (s *State) limitsChanged(limits event.Limits) {
	t := &s.Turn
	if t.wrapping && limits != t.Settings.Limits {
		t.wrapping = false
		s.notify(sayRaised)
	}
	t.Settings.Limits = limits
}

func reached(limit, what string) *event.TurnPaused {
	return &event.TurnPaused{Reason: event.Limit, Limit: limit, Message: "the limit of " + what + " is reached"}
}

// halt returns the pause that keeps any effect from starting, if one is due.
func (b Budget) halt() *event.TurnPaused {
	switch {
	case b.Pausing:
		return &event.TurnPaused{Reason: event.Asked, Message: "a person asked for a pause"}
	case b.Limits.Seconds > 0 && b.Elapsed.Seconds() >= b.Limits.Seconds:
		return reached("seconds", seconds(b.Limits.Seconds))
	}
	return nil
}

// claimCall counts a call that is about to start, or returns the pause that comes instead.
func (b *Budget) claimCall() event.Data {
	if b.Limits.Calls > 0 && b.Spent.Calls >= b.Limits.Calls {
		return *reached("calls", plain.Count(b.Limits.Calls, "tool call", "tool calls"))
	}
	b.Spent.Calls++
	return nil
}

// limitOfStep returns the pause that comes in place of a model call, if one is due.
func (t *Turn) limitOfStep(b Budget) *event.TurnPaused {
	l, spent, rounds := b.Limits, b.Spent, t.Settings.Limits.Rounds
	switch {
	case l.Steps > 0 && spent.Steps >= l.Steps:
		return reached("steps", plain.Count(l.Steps, "step", "steps"))
	case l.Tokens > 0 && spent.Tokens >= l.Tokens:
		return reached("tokens", plain.Count(l.Tokens, "token", "tokens"))
	case l.Cost > 0 && spent.Usage.Cost >= l.Cost:
		return reached("cost", dollars(l.Cost))
	case l.Cost > 0 && spent.Usage.Unpriced:
		return &event.TurnPaused{Reason: event.Limit, Limit: "cost", Message: "the limit of " + dollars(l.Cost) +
			" cannot be kept, because a model with no known price was used; a limit of 0 lifts it"}
	case rounds > 0 && int64(len(t.SentBack)) >= rounds:
		return reached("rounds", plain.Count(rounds, "round", "rounds"))
	}
	return b.halt()
}

// nearLimit names a limit that the model should now be told of: one of which a
// tenth is left, or too little for the next step and one more like it.
func (t *Turn) nearLimit(b Budget) string {
	l, spent := b.Limits, b.Spent
	near := func(limit, used, step float64) bool { return limit > 0 && limit-used <= max(limit/10, step) }
	switch {
	case t.wrapping:
	case near(float64(l.Steps), float64(spent.Steps), 1):
		return plain.Count(l.Steps, "step", "steps")
	case near(float64(l.Calls), float64(spent.Calls), 0):
		return plain.Count(l.Calls, "tool call", "tool calls")
	case near(float64(l.Tokens), float64(spent.Tokens), 2*float64(t.lastStep.Tokens)):
		return plain.Count(l.Tokens, "token", "tokens")
	case near(l.Cost, spent.Usage.Cost, 2*t.lastStep.Usage.Cost):
		return dollars(l.Cost)
	case near(l.Seconds, b.Elapsed.Seconds(), l.Seconds/5):
		return seconds(l.Seconds)
	}
	return ""
}

func dollars(cost float64) string { return "$" + strconv.FormatFloat(cost, 'f', -1, 64) }

func seconds(s float64) string { return time.Duration(s * float64(time.Second)).String() }
