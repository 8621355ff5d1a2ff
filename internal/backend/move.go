package backend

import (
	"context"
	"time"
)

// A Source is a [Store] that can be copied into a [Destination].
type Source interface {
	// Snapshot outlasts the store.
	Snapshot(ctx context.Context) (Snapshot, error)
}

// A Snapshot is a store as it was at one instant, to be copied into another. Its lists come in
// pages of a size that it chooses, and end with an empty one. It is for one goroutine.
type Snapshot interface {
	// Home tells this store's records from those of another that was copied to the same place.
	Home() string
	// Roots lists the sessions that are no child of another, oldest first.
	Roots(ctx context.Context, after int64) ([]Log, error)
	Children(ctx context.Context, session string) ([]Log, error)
	Log(ctx context.Context, id int64) (Log, error)
	// Events returns a page of a log's own, with at least one event and no gap, or an error.
	Events(ctx context.Context, log, after, upTo int64) ([]StoredEvent, error)
	// OpenRequests returns the ids of a log's, in the order of their events.
	OpenRequests(ctx context.Context, log int64) ([]string, error)
	Changes(ctx context.Context, after int64, limit int) ([]Change, error)
	Kinds(ctx context.Context) ([]string, error)
	Records(ctx context.Context, kind, from string, limit int) ([]Record, error)

	// Held returns what processes hold leases on right now.
	Held() []string
	// IsStale ends the snapshot, and reports whether the store has been written since it began.
	IsStale(ctx context.Context) (bool, error)
	Close() error
}

// A Log has its events up to Base from the log Parent. Session is empty for a deleted one that forks begin with.
type Log struct {
	ID, Parent, Base, Head int64
	Session                string
	Summary                []byte
}

// A StoredEvent has its data as the store has it.
type StoredEvent struct {
	Seq        int64
	Time       time.Time
	Type, Turn string
	Data       []byte
}

// A Destination is a [Store] that a snapshot can be copied into.
type Destination interface {
	// MoveIn adds what is new in a snapshot since the last time, and then compares the two. It never undoes what was done here.
	// A session arrives with its children or not at all, so it can be interrupted, and other processes may be at work.
	MoveIn(ctx context.Context, from Snapshot, readers Readers) (Moved, error)
}

// Readers are the records of a kind that hold cursors of the changes.
type Readers struct {
	Kind string
	// Move returns the record that the destination is to have.
	Move func(Reader) ([]byte, error)
}

// A Reader is a record on both sides of a move. Either may be nil.
type Reader struct {
	Source, Target []byte
	// Advanced says that Target is no longer as a move left it.
	Advanced bool
	// Runs are all that the source's changes have arrived in. Before and Last are the
	// ids of the destination's last change before this move and after it.
	Runs         []Run
	Before, Last int64
}

// A Run is the changes of a source with ids above After and up to Last. At the destination their ids are higher by Shift.
type Run struct{ After, Last, Shift int64 }

// Moved is what came of a move.
type Moved struct {
	// Copied counts what was written, Deleted what had been deleted at the source, and Equal what was read back and found so.
	Copied, Deleted, Equal Counts
	// Later counts what has been changed or deleted at the destination alone.
	Later Counts
	// Left says of each thing that has not arrived, or differs, why.
	Left []error
}

// Counts are of the things in a store.
type Counts struct{ Sessions, Events, Requests, Records, Changes int64 }
