package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	maxRecoveries = 3  // in a row with no progress between; the next one pauses
	maxStrikes    = 3  // empty or cut replies in a row that are sent back; the next one fails
	maxParallel   = 16 // read-only calls at once
)

// Env is what [Next] knows of the process that asks.
type Env struct {
	Holder       event.Holder
	Instructions string
	Traits       func(name string) tool.Trait
	// Checks says that hooks must see an answer before it stands.
	Checks bool
	// Window returns that of the model at a position in the chain, or zero, and Fixed
	// is the size of what each request holds beside the messages.
	Window func(model int) int
	Fixed  int
	Budget Budget
}

// An Action is one of [Record], [Generate], [Compact], [Run], [Check], [Await], [Cancel] and [Stop].
type Action interface{ action() }

type (
	// Record appends events that need no effect.
	Record []event.Data
	// Generate calls the model at a position in the fallback chain.
	Generate struct {
		Model     int
		NotBefore time.Time
		Clip      int // for its step.started
	}
	// Run runs calls side by side, those that the policy lets through.
	Run []Call
	// Check shows the answer to the hooks.
	Check struct{}
	// Await waits for an input, or for news of a child that is due.
	Await struct{}
	// Cancel ends what the turn left running, then appends its events.
	Cancel []event.Data
	// Stop lets go of the session.
	Stop struct{}
)

func (Record) action()   {}
func (Generate) action() {}
func (Compact) action()  {}
func (Check) action()    {}
func (Await) action()    {}
func (Run) action()      {}
func (Cancel) action()   {}
func (Stop) action()     {}

// New counts the calls that have not run before.
func (r Run) New() (n int64) {
	for _, c := range r {
		if c.Started.IsZero() {
			n++
		}
	}
	return n
}

// Next says what the holder of the lease must do. It is asked only while no
// effect is under way, so a call that the log shows as running was cut off.
func Next(s *State, env Env) Action {
	t := &s.Turn
	switch {
	case !t.Status.Open(), t.Status == event.Waiting:
		return Stop{}
	case t.Holder != env.Holder:
		return Record{s.begin(env)}
	case t.Status != event.Running:
		return Stop{}
	case t.Cancelling:
		return s.cancel(env)
	case max(t.recoveries, t.suspected) > maxRecoveries:
		return s.stop(event.TurnPaused{Reason: event.Crashes, Message: fmt.Sprintf(
			"the turn was recovered %d times and made no progress; one of its commands may be what ends the process", maxRecoveries)})
	case t.ruling() != nil:
		return s.stop(s.ruled())
	case len(t.Calls) > 0:
		return s.nextCalls(env)
	case t.failure != nil && t.failure.Remedy == event.GiveUp:
		return s.stop(s.giveUp())
	case t.failure != nil, s.steered(), t.woken:
		return s.step(env)
	case t.refused:
		return s.stop(s.finish(event.Failed, "the model or the provider's filter refused to answer"))
	case t.strikes > maxStrikes:
		return s.stop(s.finish(event.Failed, fmt.Sprintf(
			"the model's last %d replies were empty or cut off by the output limit", t.strikes)))
	case t.reply != nil:
		return s.conclude(env)
	}
	return s.step(env)
}

// step leads up to a model call: within the limits, and with a conversation that fits.
func (s *State) step(env Env) Action {
	t := &s.Turn
	if pause := t.limitOfStep(env.Budget); pause != nil {
		return s.stop(*pause)
	}
	generate := Generate{Model: t.model}
	_, generate.Clip = s.incoming(s.room(env))
	if t.failure != nil {
		generate.NotBefore = t.failure.RetryAt
	}
	if compact, ok := s.Compaction(env); ok {
		compact.Generate = generate
		return compact
	}
	if near := t.nearLimit(env.Budget); near != "" {
		return Record{event.TurnFeedback{Text: sayNear(near), By: byLimits}}
	}
	return generate
}

// ruling returns the hooks' verdict, if it stops the turn.
func (t *Turn) ruling() *event.TurnChecked {
	if v := t.verdict; v != nil && cmp.Or(v.Fail, v.Pause, v.Stop) != "" {
		return v
	}
	return nil
}

func (s *State) ruled() event.Data {
	switch v := s.Turn.ruling(); {
	case v.Fail != "":
		return s.finish(event.Failed, v.Fail)
	case v.Pause != "" && v.Outage:
		return event.TurnPaused{Reason: event.Outage, Message: v.Pause}
	case v.Pause != "":
		return event.TurnPaused{Reason: event.Blocked, Message: v.Pause}
	default:
		finished := s.finish(event.Completed, "")
		finished.Stopped = v.Stop
		return finished
	}
}

func (s *State) begin(env Env) event.Data {
	switch t := &s.Turn; {
	case t.Holder == event.Holder{} && env.Instructions == s.Instructions:
		return event.TurnStarted{Holder: env.Holder}
	case t.Holder == event.Holder{}:
		return event.TurnStarted{Holder: env.Holder, Instructions: &env.Instructions}
	case t.Status == event.Running:
		return event.TurnResumed{Holder: env.Holder, From: event.Interrupted}
	default:
		return event.TurnResumed{Holder: env.Holder, From: t.Status}
	}
}

// nextCalls takes calls in order. Only read-only neighbours run together, so a
// read that follows a write sees it.
func (s *State) nextCalls(env Env) Action {
	t, awaiting := &s.Turn, false
	if pause := env.Budget.halt(); pause != nil {
		return s.stop(*pause)
	}
	var batch Run
	for _, c := range t.Calls {
		traits := env.Traits(c.Name)
		together := traits.HasAny(tool.ReadOnly)
		if c.result != nil || c.awaits != "" && together {
			awaiting = awaiting || c.result == nil
			continue
		}
		instead := t.instead(c, traits)
		if instead == nil && c.Started.IsZero() {
			instead = env.Budget.claimCall()
		}
		switch {
		case instead == nil && together && len(batch) < maxParallel:
			batch = append(batch, c)
		case len(batch) > 0:
			return batch
		case c.awaits != "", awaiting && instead == nil:
			return s.awaitChildren()
		case instead != nil:
			return s.stop(instead)
		default:
			return Run{c}
		}
	}
	if len(batch) == 0 {
		return s.awaitChildren()
	}
	return batch
}

// instead returns what to record in place of running c, or nil if it may run.
func (t *Turn) instead(c Call, traits tool.Trait) event.Data {
	approval, _ := c.Approval()
	repeatable := traits.HasAny(tool.ReadOnly|tool.Idempotent) || t.canAttach(c, traits)
	switch {
	case c.request != nil:
		return event.TurnWaiting{}
	case c.Running && !repeatable:
		return c.lose()
	case t.reply.Stop == event.StopLength:
		return c.Refuse(sayCutCall)
	case t.refused:
		return c.Refuse(sayRefusedCall)
	case slices.Contains(t.withheld, c.Name):
		return c.Refuse(sayWithheld)
	case approval.Decision == event.Deny && approval.Text != "":
		return c.Refuse(sayDenied + " Their reason: " + approval.Text)
	case approval.Decision == event.Deny:
		return c.Refuse(sayDenied)
	}
	return nil
}

func (t *Turn) canAttach(c Call, traits tool.Trait) bool {
	return traits.HasAny(tool.Detached) && c.boot == t.Holder.Boot
}

// conclude acts on a reply that has no calls.
func (s *State) conclude(env Env) Action {
	switch t := &s.Turn; {
	case t.reply.Stop == event.StopLength:
		return Record{event.TurnFeedback{Text: sayCut}}
	case t.strikes > 0:
		return Record{event.TurnFeedback{Text: sayEmpty}}
	case s.hasChild(isOpen):
		return s.awaitChildren()
	case !env.Checks || t.verdict != nil:
		return Record{s.finish(event.Completed, "")}
	}
	if pause := env.Budget.halt(); pause != nil {
		return Record{*pause}
	}
	return Check{}
}

// cancel gives every call a result, or no provider would take the conversation again.
func (s *State) cancel(env Env) Action {
	if s.hasChild(isOpen) {
		return s.endChildren()
	}
	t := &s.Turn
	var events Cancel
	for _, c := range t.Calls {
		if c.Running && t.canAttach(c, env.Traits(c.Name)) {
			return Run{c} // with a context that is cancelled, to stop its work and fetch what came of it
		}
		if c.request != nil {
			events = append(events, event.RequestResolved{ID: c.request.ID, Decision: event.Withdraw})
		}
		switch {
		case c.Running:
			events = append(events, c.lose())
		case c.result == nil && c.delegated:
			events = append(events, c.Refuse(sayChildCancelled))
		case c.result == nil:
			events = append(events, c.Refuse(sayNotRun))
		}
	}
	return append(events, s.finish(event.Cancelled, ""))
}

func (s *State) finish(status event.Status, problem string) event.TurnFinished {
	return event.TurnFinished{Status: status, Text: s.Turn.Text, Usage: s.Spent().Usage, Error: problem}
}
