package state

import (
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
)

const (
	firstBackoff = 500 * time.Millisecond // doubles with each retry
	// A model with another behind it in the chain is given up on sooner.
	maxRetries, maxRetriesBeforeFallback = 5, 2
	// A provider that asks for a longer wait is not waited for.
	maxRetryAfter = 2 * time.Minute
)

// Remedy says what to do about a failed model call, and how long to wait first.
// The fallback chain has the given number of models, and jitter is a random number in [0, 1).
func (s *State) Remedy(err *model.Error, models int, jitter float64) (event.Remedy, time.Duration) {
	t := &s.Turn
	last := t.model >= models-1
	retries := maxRetriesBeforeFallback
	if last {
		retries = maxRetries
	}
	switch {
	case err.Fault == model.Transient && t.attempts < retries && err.RetryAfter <= maxRetryAfter:
		backoff := firstBackoff << t.attempts
		return event.Retry, max(err.RetryAfter, backoff/2) + time.Duration(jitter*float64(backoff/2))
	case err.Fault == model.BadReasoning && anyPart(s.Messages, isReasoning):
		return event.DropReasoning, 0
	case err.Fault == model.BadFile && anyPart(s.Messages, isFile):
		return event.DropFiles, 0
	case err.Fault == model.TooLong && s.canShrink() && (t.tooLong == 0 || !s.hasNewFiles()):
		return event.Compact, 0
	case (err.Fault == model.Invalid || err.Fault == model.TooLong) && s.hasNewFiles():
		// Whatever the provider calls it, a file that stayed would fail every later request.
		return event.DropFiles, 0
	case !last:
		return event.FallBack, 0
	}
	return event.GiveUp, 0
}

// giveUp pauses the turn if any model of the chain may yet come back, and otherwise fails it.
func (s *State) giveUp() event.Data {
	t := &s.Turn
	message := t.failure.Model + ": " + t.failure.Error
	if reason := pauseReason(t.failure.Fault); reason != "" {
		return event.TurnPaused{Reason: reason, Message: message}
	}
	if p := t.passing; p != nil {
		return event.TurnPaused{Reason: pauseReason(p.Fault), Message: p.Model + ": " + p.Error + "; then " + message}
	}
	if model.Fault(t.failure.Fault) == model.TooLong {
		message += "; compaction cannot make it fit, so send a shorter prompt or use a model with a larger window"
	}
	return s.finish(event.Failed, message)
}

func pauseReason(fault string) event.PauseReason {
	switch model.Fault(fault) {
	case model.Transient:
		return event.Outage
	case model.Quota:
		return event.Quota
	}
	return ""
}
