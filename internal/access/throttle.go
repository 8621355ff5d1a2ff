package access

import (
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/resource"
)

// A throttle slows the guessing of passwords. It is per process, and forgets on a restart.
type throttle struct {
	mu sync.Mutex
	// until holds when each count of failures will have run down to nothing.
	until map[string]time.Time
}

// try counts an attempt as a failure, before it is known to be one, so that attempts
// side by side are counted too. forgive takes that back.
func (t *throttle) try(name, from string) (forgive func(), _ error) {
	// A name's own allowance is larger than one address can spend, so that one guesser does not lock a person out.
	counts := []struct {
		key   string
		burst time.Duration
		each  time.Duration
	}{{"pair " + from + " " + name, 5, time.Minute}, {"name " + name, 30, 20 * time.Second}, {"from " + from, 30, 10 * time.Second}}

	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.until == nil {
		t.until = map[string]time.Time{}
	} else if len(t.until) > 1000 {
		maps.DeleteFunc(t.until, func(_ string, until time.Time) bool { return until.Before(now) })
	}
	for _, c := range counts {
		if wait := t.until[c.key].Sub(now.Add((c.burst - 1) * c.each)); wait > 0 {
			p := resource.Problemf(http.StatusTooManyRequests, "throttled", "too many wrong passwords: try again in %s", wait.Truncate(time.Second)+time.Second)
			p.RetryAfter = wait
			return nil, p
		}
	}
	for _, c := range counts {
		if t.until[c.key].Before(now) {
			t.until[c.key] = now
		}
		t.until[c.key] = t.until[c.key].Add(c.each)
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, c := range counts {
			t.until[c.key] = t.until[c.key].Add(-c.each)
		}
		delete(t.until, counts[0].key)
	}, nil
}
