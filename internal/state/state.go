// Package state decides what a session does next.
//
// [State.Fold] reads the log into a [State], and [Next] says what follows from
// it. Neither has a clock, I/O or a goroutine, so starting a turn and recovering
// one are the same code, and a test can run any order of events.
package state

import (
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// State is a log, folded. Its zero value is the empty log.
//
// It shares its arrays with its savepoints, so folding leaves their elements
// alone: it appends, or changes a copy.
type State struct {
	Seq          int64
	Instructions string
	Offered      string // the tools of the latest step
	history
	Pending []Pending
	Notes   map[string]string
	Allowed []string // rules that a person added with "always allow"
	Turn    Turn     // the latest
	Past
	// Partial says that the state began as a snapshot. It then lacks its Past, and cannot fold a rewind.
	Partial bool
	// Snapshotted is for whoever takes snapshots, to note the latest.
	Snapshotted Progress
	// Children are the turns that the session has delegated, oldest first.
	Children    []Child
	Compactions int

	wish    *event.ContextCompacting // a person's, until it is carried out
	measure measure
	notices []notice // for the model's next step, if there is one

	imported int64           // how many events came from a file
	callIDs  map[string]bool // all that the session has used
}

// Progress is how far a session has come.
type Progress struct {
	Seq         int64
	Compactions int
}

// A Pending is steering that waits for the next step, or a prompt that is held.
type Pending struct {
	Seq  int64
	Text string
	Held bool
	Turn string // of a prompt that is queued

	context string
}

// A Turn is the work that one prompt set off.
type Turn struct {
	ID       string
	Seq      int64 // of its turn.queued
	Status   event.Status
	Settings event.Settings
	Holder   event.Holder
	Spent    event.Spent // by the turn itself
	Ran      time.Duration
	Text     string // the answer so far

	Cancelling bool
	Pausing    bool
	// SentBack names the hook behind each time that an answer was sent back.
	SentBack []string
	Warnings []string
	// Ending is the turn.finished, turn.paused or turn.waiting that stopped it last.
	Ending event.Data

	// Calls are those of the latest reply, until all have results.
	Calls []Call

	reply     *event.StepFinished // the latest, until the next step or feedback
	cutText   bool                // Text stopped at the output limit, and the next reply goes on with it
	refused   bool                // the latest reply was a refusal
	strikes   int                 // replies in a row that were empty or cut
	callCount int
	recent    [recentCalls]uint64 // fingerprints of finished calls, newest first

	verdict  *event.TurnChecked // until the next step
	withheld []string           // from the latest step
	woken    bool               // a notice is worth a step of its own

	tick     time.Time // up to which Ran counts
	lastStep event.Spent
	wrapping bool // the model was told that a limit is near

	ceiling     int  // the least size of the conversation that the model has refused
	tooLong     int  // refusals in a row
	summarising bool // the model call under way is for a summary

	model    int               // position in the fallback chain
	attempts int               // failures in a row of that model
	failure  *event.StepFailed // of the latest attempt
	passing  *event.StepFailed // the first in the chain that waiting may mend

	released   bool   // its holder let go on purpose
	recoveries int    // since the last progress
	suspect    uint64 // the call that was running at the last crash
	suspected  int    // how many crashes in a row found that call, or its twin, running
	lost       bool   // the last call to end has an unknown outcome
}

// Model returns the turn's position in the fallback chain.
func (t *Turn) Model() int { return t.model }

// Requests returns the open requests of the turn, and those that it relays for its children.
func (s *State) Requests() []event.RequestOpened {
	var open []event.RequestOpened
	for _, c := range s.Turn.Calls {
		if c.request != nil {
			open = append(open, *c.request)
		}
	}
	for i := range s.Children {
		open = append(open, s.Children[i].requests...)
	}
	return open
}

// Savepoint returns a state to go back to if the events that s folds next are
// not committed. It takes constant time, because the two share their maps. That
// is safe for one use only: what writes to the maps is the outcome of a step, a hook
// or a call, and an outcome is folded again after going back.
func (s *State) Savepoint() State {
	c := *s
	c.Turn.Calls = slices.Clone(s.Turn.Calls)
	return c
}
