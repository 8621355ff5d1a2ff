// Package backend is what a server needs of a store besides the logs: pages of
// sessions, one feed of all that lists show, and records of its own.
package backend

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// ErrCursor means that a cursor is not one that a page gave out.
var ErrCursor = errors.New("the cursor is not that of a page: leave it out to start at the top")

// A Store must be safe for concurrent use, by several processes too.
type Store interface {
	Records

	// Page lists sessions, the most recently active first, and returns the cursor of the next
	// page or "". The steps of a turn do not count as activity, so they move no session.
	Page(ctx context.Context, q Query) (sessions []store.Session, next string, err error)
	// Requests lists open requests, oldest first, as Page does. A child's are listed under its root.
	Requests(ctx context.Context, scope Scope, session, cursor string, limit int) (requests []store.Request, next string, err error)
	// Unsettled lists the roots that a queue may have to act on, or that hold a serial key.
	Unsettled(ctx context.Context) ([]store.Session, error)
	// Open counts the roots whose turn has not finished. Interrupted ones count as running.
	Open(ctx context.Context) (map[event.Status]int, error)

	// Changes returns up to limit changes that follow the one with the id after, in order.
	Changes(ctx context.Context, after int64, limit int) ([]Change, error)
	// LastChange returns the id of the last change, or 0.
	LastChange(ctx context.Context) (int64, error)
	// WatchChanges sends the id of the last change, as [store.Store.Watch] does a seq.
	WatchChanges() (heads <-chan int64, stop func())
}

// A Scope is the sessions that someone may see. Its zero value is none.
type Scope struct {
	All      bool
	Projects []string
	// Key, if set, narrows it to those that an API key began.
	Key string
}

// Holds reports whether the scope has the sessions of an owner.
func (s Scope) Holds(o event.Owner) bool {
	return (s.All || slices.Contains(s.Projects, o.Project)) && (s.Key == "" || s.Key == o.Key)
}

// IsOwn reports whether an owner's session is among a person's own.
func IsOwn(o event.Owner) bool { return !strings.Contains(o.Source, ":") }

// A Query selects sessions. An empty field selects any.
type Query struct {
	Scope
	// Parent selects the children of a session. Without it, only roots are listed.
	Parent            string
	Source, User, Dir string
	Status            event.Status
	Open              bool
	// Own leaves out those that are no person's: see [IsOwn].
	Own bool
	// Archived selects the archive in place of the rest.
	Archived bool
	// Before selects those that have been idle since.
	Before time.Time

	Cursor string
	Limit  int
}

// Selects reports whether a session has the owner and the status that the query asks for.
func (q Query) Selects(s store.Session) bool {
	o := s.Settings.Owner
	return q.Holds(o) && (!q.Own || IsOwn(o)) && cmp.Or(q.User, o.User) == o.User && cmp.Or(q.Status, s.Status) == s.Status &&
		(q.Source == "" || q.Source == cmp.Or(o.Source, "cli"))
}

// A Change is an event that alters what lists show of a session, or the session's deletion.
// It is written in the event's transaction, and its id is a cursor that never goes stale.
type Change struct {
	ID      int64
	Session string
	Seq     int64  // of the event
	Type    string // of the event, or Deleted
	Owner   event.Owner
	Child   bool
}

// Deleted is the type of the change that a deletion is.
const Deleted = "session.deleted"

// Follow yields the changes after a cursor, in batches, and goes on with new ones until ctx ends.
func Follow(ctx context.Context, db Store, after int64) iter.Seq2[[]Change, error] {
	const page = 256
	return func(yield func([]Change, error) bool) {
		heads, stop := db.WatchChanges()
		defer stop()
		for {
			changes, err := db.Changes(ctx, after, page)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(changes) > 0 {
				after = changes[len(changes)-1].ID
				if !yield(changes, nil) {
					return
				}
			}
			if len(changes) < page {
				select {
				case <-heads:
				case <-ctx.Done():
					yield(nil, context.Cause(ctx))
					return
				}
			}
		}
	}
}

// IsChange reports whether an event makes a [Change].
func IsChange(d event.Data) bool {
	switch d.(type) {
	case event.SessionCreated, event.SessionForked, event.SessionImported, event.SessionConfigured, event.SessionMarked,
		event.SessionTitled, event.SessionRewound, event.ModeChanged, event.ModelChanged,
		event.PromptQueued, event.MessageRecalled, event.RequestOpened, event.RequestResolved, event.ChildCancelling,
		event.TurnQueued, event.TurnStarted, event.TurnResumed, event.TurnHurried, event.TurnCancelling,
		event.TurnWaiting, event.TurnPaused, event.TurnFinished, event.TurnAbandoned:
		return true
	}
	return false
}
