package state

import (
	"fmt"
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
}

// An Action is one of [Record], [Generate], [Run], [Cancel] and [Stop].
type Action interface{ action() }

type (
	// Record appends events that need no effect.
	Record []event.Data
	// Generate calls the model at a position in the fallback chain.
	Generate struct {
		Model     int
		NotBefore time.Time
	}
	// Run runs calls side by side, those that the policy lets through.
	Run []Call
	// Cancel ends what the turn left running, then appends its events.
	Cancel []event.Data
	// Stop lets go of the session.
	Stop struct{}
)

func (Record) action()   {}
func (Generate) action() {}
func (Run) action()      {}
func (Cancel) action()   {}
func (Stop) action()     {}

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
		return t.cancel(env)
	case max(t.recoveries, t.suspected) > maxRecoveries:
		return Record{event.TurnPaused{Reason: event.Crashes, Message: fmt.Sprintf(
			"the turn was recovered %d times and made no progress; one of its commands may be what ends the process", maxRecoveries)}}
	case len(t.Calls) > 0:
		return t.nextCalls(env)
	case t.failure != nil && t.failure.Remedy == event.GiveUp:
		return Record{t.giveUp()}
	case t.failure != nil:
		return Generate{Model: t.model, NotBefore: t.failure.RetryAt}
	case len(s.Steering) > 0:
		return Generate{Model: t.model}
	case t.refused:
		return Record{t.finish(event.Failed, "the model or the provider's filter refused to answer")}
	case t.strikes > maxStrikes:
		return Record{t.finish(event.Failed, fmt.Sprintf(
			"the model's last %d replies were empty or cut off by the output limit", t.strikes))}
	case t.reply != nil:
		return Record{t.conclude()}
	}
	return Generate{Model: t.model}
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
func (t *Turn) nextCalls(env Env) Action {
	var batch Run
	for _, c := range t.Calls {
		if c.result != nil {
			continue
		}
		traits := env.Traits(c.Name)
		instead := t.instead(c, traits)
		switch {
		case instead == nil && traits.HasAny(tool.ReadOnly) && len(batch) < maxParallel:
			batch = append(batch, c)
		case len(batch) > 0:
			return batch
		case instead != nil:
			return Record{instead}
		default:
			return Run{c}
		}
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
	case c.Broken != "":
		return c.Refuse(sayBroken(c.Broken))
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

// Refuse returns the result of a call that does not run.
func (c *Call) Refuse(why string) event.ToolFinished {
	return event.ToolFinished{Call: c.ID, Name: c.Name, Text: why, Failed: true}
}

func (c *Call) lose() event.ToolFinished {
	result := c.Refuse(sayLost)
	result.Lost = true
	return result
}

// conclude acts on a reply that has no calls.
func (t *Turn) conclude() event.Data {
	switch {
	case t.reply.Stop == event.StopLength:
		return event.TurnFeedback{Text: sayCut}
	case t.strikes > 0:
		return event.TurnFeedback{Text: sayEmpty}
	}
	return t.finish(event.Completed, "")
}

// cancel gives every call a result, or no provider would take the conversation again.
func (t *Turn) cancel(env Env) Action {
	var events Cancel
	for _, c := range t.Calls {
		if c.Running && t.canAttach(c, env.Traits(c.Name)) {
			return Run{c} // with a context that is cancelled, to stop its work and fetch what came of it
		}
		if c.request != nil {
			events = append(events, event.RequestResolved{ID: c.request.ID, Decision: event.Withdraw})
		}
		if c.Running {
			events = append(events, c.lose())
		} else if c.result == nil {
			events = append(events, c.Refuse(sayNotRun))
		}
	}
	return append(events, t.finish(event.Cancelled, ""))
}

func (t *Turn) finish(status event.Status, problem string) event.TurnFinished {
	return event.TurnFinished{Status: status, Text: t.Text, Usage: t.Usage, Error: problem}
}
