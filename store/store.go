// Package store is the contract between the runtime and where logs are kept.
//
// A store holds one append-only log for each session, and hands out the leases
// that decide which process drives it. What it lists is a reading of the logs,
// written in the same transaction as the events. Package storetest holds every
// implementation to this contract.
package store

import (
	"context"
	"errors"

	"github.com/pawl-runtime/pawl/event"
)

// Errors that a store returns, perhaps wrapped.
var (
	ErrNotFound = errors.New("not found")
	// ErrConflict means that the log has moved on: read what is new, and decide again.
	ErrConflict = errors.New("the log has newer events")
	// ErrNameTaken means that another session has the name.
	ErrNameTaken = errors.New("the name is taken")
	// ErrHeld means that a live process has the lease.
	ErrHeld = errors.New("another process holds the session")
	// ErrFenced means that the lease has passed to someone else: stop at once.
	ErrFenced = errors.New("another process took over the session")
)

// A Store keeps logs. It must be safe for concurrent use, by several processes too.
// A session is named by its id unless a method says otherwise.
//
// It never gains a method: what a later release needs of a store is an interface of its own.
type Store interface {
	// Append adds all of a batch or none of it. A batch that starts at 1 creates
	// the session. So does one that starts with an [event.SessionForked]: the log
	// then begins with the parent's earlier events, which are not copied.
	//
	// After an error other than this package's, the caller cannot know whether the
	// batch was added: it must read the log again before it acts.
	Append(ctx context.Context, b Batch) error

	// Read returns up to limit events that follow seq after, in order. They are
	// the caller's to keep.
	Read(ctx context.Context, session string, after int64, limit int) ([]event.Event, error)

	// Watch sends the seq of the session's last event, soon after the call and
	// after any process appends, until stop is called. It sends 0 if there is no
	// such session. Only the latest value is kept, so a slow receiver holds up nobody.
	Watch(session string) (heads <-chan int64, stop func())

	// Acquire takes the session's lease, or returns ErrHeld. A holder that has
	// died holds nothing. The session need not exist yet, so that it can be
	// created by the process that will drive it.
	Acquire(ctx context.Context, session string) (Lease, error)

	// Session describes the session with the given id, or else with that name.
	Session(ctx context.Context, ref string) (Session, error)
	// Sessions lists sessions, the most recently active first.
	Sessions(ctx context.Context, f Filter) ([]Session, error)

	// Request returns a request, open or not.
	Request(ctx context.Context, id string) (Request, error)
	// Requests lists the open requests of all sessions, oldest first.
	Requests(ctx context.Context) ([]Request, error)

	// Delete removes a session and all that was read from its log, except for the
	// events that its forks begin with. The caller should hold its lease.
	Delete(ctx context.Context, session string) error
}

// A Batch is events that are committed together.
type Batch struct {
	// Events belong to one session and are numbered without gaps. Unless the
	// first follows the log's last, Append returns ErrConflict.
	Events []event.Event
	// Fence is the lease under which a turn's work is written. Unless it is the
	// session's latest, Append returns ErrFenced. Inputs, which any process may
	// append, have none.
	Fence int64
	// Sync makes Append return only when the batch, and all before it, would
	// survive a power cut. Without it they survive the death of the process.
	Sync bool
}

// A Lease is the right to drive a session.
type Lease interface {
	// Fence is greater than that of any earlier lease of the session.
	Fence() int64
	// Release gives the lease up. It may be called more than once.
	Release()
}

// An ExpiringLease can end while its holder lives, as when that is cut off from the store.
type ExpiringLease interface {
	Lease
	// Lost returns a channel that is closed before anyone else can count on the lease having expired.
	// The holder must then stop its effects. Call it anew for an answer that is true even after a freeze.
	Lost() <-chan struct{}
}

// A Filter narrows a list of sessions. Its zero value selects all.
type Filter struct {
	Open  bool   // only those whose latest turn has not finished
	Dir   string // only those whose latest turn ran here
	Roots bool   // only those whose latest turn is no child's
	Limit int
	// Own asks for those that are a person's own: see the Source of [event.Owner]. A store may return others too.
	Own bool
	// Parent asks for the children of this session. A store may return others too.
	Parent string
}
