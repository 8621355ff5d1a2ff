package queue

import (
	"cmp"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// grace is how long a turn that no server began is left to the process that did, which may be about to resume it.
	grace = time.Second
	// lookEvery is how often a turn that another process holds is looked at, since no event tells of that one's death.
	lookEvery = 500 * time.Millisecond

	firstBackoff, lastBackoff = 5 * time.Second, 15 * time.Minute
)

// An action is what a session needs of the queue.
type action int

const (
	nothing action = iota
	run            // resume its turn
	advance        // make a turn of its next prompt
	retry          // follow its failed turn with another try
	look           // see whether its holder is still alive
)

// An entry is all that the queue remembers of a session.
type entry struct {
	session, turn string
	action        action
	due           time.Time

	started  bool
	priority int
	prompted time.Time
	serial   string // with its project's id
}

// plan says what a session needs, and when. It has no clock but now, and no memory.
func plan(s store.Session, now time.Time) entry {
	e := entry{session: s.ID, turn: s.Turn, priority: s.Order.Priority, prompted: s.Prompted}
	e.serial, e.started = backend.SerialOf(s)
	served, o := s.Settings.Owner.User != "", s.Order
	// If the clock has gone back, what was written before must not seem to lie ahead.
	updated := s.Updated
	if updated.After(now) {
		updated = now
	}
	switch s.Status {
	case event.Running:
		e.action, e.due = look, now.Add(lookEvery)
	case event.Queued, event.Interrupted:
		if e.action = run; !served {
			e.due = updated.Add(grace)
		}
	case event.Paused:
		if served && s.Paused == event.Outage && (o.Attempts == 0 || o.Setbacks < o.Attempts) {
			e.action, e.due = run, updated.Add(backoff(o.Setbacks))
		}
	case event.Waiting:
	default:
		if s.IsRetrying() {
			e.action, e.due = retry, updated.Add(backoff(o.Setbacks))
			break
		}
		for i, q := range s.Queue {
			if i == 0 || q.Order.NotBefore.Before(e.due) {
				e.action, e.due = advance, q.Order.NotBefore
			}
		}
	}
	return e
}

func backoff(setbacks int) time.Duration {
	return min(firstBackoff<<min(max(setbacks-1, 0), 16), lastBackoff)
}

// holds reports whether the entry's turn has its serial key.
func (e entry) holds() bool { return e.started && e.serial != "" }

// compare puts first what has begun, since a person may have just approved it, then the higher priority, then the older.
func compare(a, b entry) int {
	rank := func(e entry) int {
		if e.started {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), b.priority-a.priority, a.prompted.Compare(b.prompted), cmp.Compare(a.session, b.session))
}
