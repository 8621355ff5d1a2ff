package webhook

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

const (
	firstBackoff, lastBackoff, maxRetryAfter = time.Second, 10 * time.Minute, time.Hour
	// An event is given up when its contents have been refused so often, or when it has met other errors for so long.
	maxRefusals, refusedFor = 3, 24 * time.Hour
	reportEvery             = time.Hour
)

// settle notes an attempt at the change with an id, and returns what deserves an error record, if anything.
func (r *record) settle(change int64, a answer, now time.Time) (report error) {
	if a.err == nil {
		r.Delivered = now
		r.pass(change)
		return nil
	}
	r.Attempts++
	pause := min(firstBackoff<<min(r.Attempts-1, 16), lastBackoff)
	r.RetryAt = now.Add(max(pause+rand.N(pause/4), min(a.retryAfter, maxRetryAfter)))
	switch a.status {
	case 0, http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		// The receiver is down, which says nothing of this event.
	case http.StatusGone:
		return r.disable(a.err, now)
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		r.Refusals++
		if r.Refusals >= maxRefusals {
			return r.drop(change, a.err, now)
		}
	default:
		if r.Refused.IsZero() {
			r.Refused = now
		} else if now.Sub(r.Refused) >= refusedFor {
			return r.drop(change, a.err, now)
		}
	}
	return r.fail(a.err, now)
}

// disable keeps the backlog.
func (r *record) disable(why error, now time.Time) (report error) {
	r.Disabled, r.RetryAt, r.Reported = true, time.Time{}, time.Time{}
	return r.fail(fmt.Errorf("%w, so nothing more is sent until a test succeeds", why), now)
}

func (r *record) pass(change int64) {
	r.Cursor = change
	r.Attempts = 0
	r.Refusals = 0
	r.Refused = time.Time{}
	r.RetryAt = time.Time{}
	r.Skip = slices.DeleteFunc(r.Skip, func(s span) bool { return s.Last <= change })
}

func (r *record) drop(change int64, why error, now time.Time) (report error) {
	r.pass(change)
	r.Dropped++
	return r.fail(fmt.Errorf("%s was given up: %w", r.messageID(change), why), now)
}

func (r *record) fail(err error, now time.Time) (report error) {
	r.LastError, r.Failed = err.Error(), now
	if now.Sub(r.Reported).Abs() < reportEvery {
		return nil
	}
	r.Reported = now
	return err
}

// messageID is the same for each attempt, in any process.
func (r *record) messageID(change int64) string { return fmt.Sprintf("msg_%s_%d", r.ID, change) }
