package store

import (
	"context"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// A Searcher is a [Store] that finds sessions by their text.
type Searcher interface {
	// Search lists the sessions that hold every term of the query, the most recently
	// active first. It sees all that was appended before the call, and a fork holds its prefix.
	//
	// Terms have spaces between them, and no syntax. A term matches its letters and digits
	// in that order, whatever their case and accents, and its last word may go on if it has
	// three letters or more. A query with no letter or digit finds nothing.
	Search(ctx context.Context, query string, f Filter) ([]Hit, error)
}

// A Hit is a session that a search found.
type Hit struct {
	Session
	// Event is the seq of the event that Snippet is from.
	Event   int64  `json:"event"`
	Snippet string `json:"snippet"`
}

// A Meter is a [Store] that adds up model calls.
type Meter interface {
	// Spending returns the calls made from since up to just before until, in no order. A zero
	// time is no bound. A call counts for the session that made it, not for one that was
	// forked or imported with it, and is forgotten when that session is deleted.
	Spending(ctx context.Context, since, until time.Time) ([]Spending, error)
}

// Spending is the sum of one session's calls of one model in one quarter of an hour,
// which no time zone's midnight divides.
type Spending struct {
	Session, Model string
	Time           time.Time // of the first
	Calls          int64
	Usage          event.Usage
}
