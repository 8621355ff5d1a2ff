// Package reading is what every store reads from a log in the same way, whatever its SQL.
package reading

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// MaxSeq is the most events that a log can have.
const MaxSeq = 1<<32 - 1

// ErrDamaged means that a stored event cannot be read.
var ErrDamaged = errors.New("the session is damaged; delete it, or restore the store from a backup")

// Encode checks that events make a batch, and returns the data of each.
func Encode(events []event.Event) (data [][]byte, err error) {
	if len(events) == 0 {
		return nil, errors.New("append: the batch is empty")
	}
	data = make([][]byte, len(events))
	for i, e := range events {
		if e.Session != events[0].Session || e.Seq != events[0].Seq+int64(i) || e.Seq > MaxSeq {
			return nil, fmt.Errorf("append: event %d of %s is out of place in its batch", e.Seq, e.Session)
		}
		if data[i], err = event.Encode(e.Data); err != nil {
			return nil, fmt.Errorf("append: %w", err)
		}
	}
	return data, nil
}

// Decode gives a stored event its data.
func Decode(e event.Event, typ string, data []byte) (_ event.Event, err error) {
	if e.Data, err = event.Decode(typ, data); err != nil {
		err = fmt.Errorf("event %d of session %s: %w: %w", e.Seq, e.Session, err, ErrDamaged)
	}
	return e, err
}

// ChangeSummary reports whether events can change more of a [store.Session] than its Seq
// and Updated. Those of an ordinary step cannot, and so cost a store nothing but themselves.
func ChangeSummary(events []event.Event) bool {
	return slices.ContainsFunc(events, func(e event.Event) bool {
		switch e.Data.(type) {
		case event.StepStarted, event.StepFailed, event.StepFinished, event.ToolStarted, event.ToolSaved, event.ToolFinished:
			return false
		}
		return true
	})
}

// Summary completes a stored one. One that is damaged must not hide the others, so it is no error.
func Summary(stored []byte, id string, head int64, updated time.Time) (s store.Session) {
	if json.Unmarshal(stored, &s) != nil {
		s = store.Session{Title: "(damaged)", Status: event.Failed}
	}
	s.ID, s.Seq, s.Updated = id, head, updated.UTC()
	return s
}

// Changes returns the events of a batch that make a [backend.Change].
func Changes(events []event.Event) (changes []event.Event) {
	if _, imported := events[len(events)-1].Data.(event.SessionImported); imported {
		events = events[len(events)-1:] // the others did not happen here
	}
	for _, e := range events {
		if backend.IsChange(e.Data) {
			changes = append(changes, e)
		}
	}
	return changes
}

// Spent returns the model call that an event ends, if any. The ends of turns and of children only repeat these.
// What comes before an [event.SessionImported] was spent elsewhere, which is for the caller to see to.
func Spent(data event.Data) (call event.UsageSpent, ok bool) {
	switch d := data.(type) {
	case event.StepFinished:
		return event.UsageSpent{Model: d.Model, Usage: d.Usage}, true
	case event.StepFailed:
		return event.UsageSpent{Model: d.Model, Usage: d.Usage}, d.Usage.Tokens() != 0 || d.Usage.Cost != 0
	}
	call, ok = data.(event.UsageSpent)
	return call, ok
}

// Only returns the one thing that a query found, or [store.ErrNotFound].
func Only[T any](found []T, err error) (one T, _ error) {
	if err != nil {
		return one, err
	}
	if len(found) == 0 {
		return one, store.ErrNotFound
	}
	return found[0], nil
}
