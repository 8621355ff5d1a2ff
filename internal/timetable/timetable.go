// Package timetable stores schedules, and is the tool with which a model makes them.
// Who may have one, and the firing of it, are for package schedule.
package timetable

import (
	"context"
	"errors"
	"fmt"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// The most schedules that a server, a user or a key, and the model of one session can have.
const maxInAll, maxOfOwner, maxOfSession = 2000, 100, 5

// ErrFull means that there are as many schedules as there may be.
var ErrFull = errors.New("too many schedules")

// A Timetable is the schedules of a store. Whoever changes when one is due rings its Bell.
type Timetable struct {
	backend.Table[Entry]
	Bell backend.Bell
}

// In returns the timetable of a store.
func In(db backend.Records) Timetable {
	const kind = "schedule"
	return Timetable{backend.Table[Entry]{DB: db, Kind: kind}, backend.Bell{DB: db, Kind: kind}}
}

// Add stores a new schedule. To make room, it drops the oldest that has finished.
func (t Timetable) Add(ctx context.Context, e Entry) error {
	var all, owned tally
	ofSession := 0
	for other, err := range t.All(ctx, "", "") {
		if err != nil {
			return err
		}
		all.add(other)
		if other.Owner.User == e.Owner.User && other.Owner.Key == e.Owner.Key {
			owned.add(other)
		}
		if e.MadeIn != "" && other.MadeIn == e.MadeIn && !other.Finished() {
			ofSession++
		}
	}
	var err error
	switch {
	case ofSession >= maxOfSession:
		err = fmt.Errorf("%w: a session makes at most %d, so delete one", ErrFull, maxOfSession)
	case owned.n >= maxOfOwner:
		err = t.drop(ctx, owned, "a user or a key")
	case all.n >= maxInAll:
		err = t.drop(ctx, all, "a server")
	}
	if err == nil {
		err = t.Create(ctx, e.ID, e)
	}
	if err != nil {
		return err
	}
	return t.Bell.Ring(ctx)
}

type tally struct {
	n     int
	spare Entry // the oldest that has finished
}

func (t *tally) add(e Entry) {
	t.n++
	if e.Finished() && (t.spare.ID == "" || e.Created.Before(t.spare.Created)) {
		t.spare = e
	}
}

func (t Timetable) drop(ctx context.Context, full tally, whose string) error {
	if full.spare.ID == "" {
		return fmt.Errorf("%w: %s has %d and can have no more, so delete one", ErrFull, whose, full.n)
	}
	if err := t.Delete(ctx, full.spare.ID); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}
