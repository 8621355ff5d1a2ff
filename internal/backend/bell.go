package backend

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

const (
	listenEvery = time.Second
	// lookAnyway makes up for a process that died between its write and its ring.
	lookAnyway = time.Minute
)

// A Bell tells a job in any process that the records of a kind have changed. Listening is one read of a small record.
type Bell struct {
	DB   Records
	Kind string
}

func (b Bell) table() Table[string] { return Table[string]{DB: b.DB, Kind: "bell"} }

// Ring is for after the write.
func (b Bell) Ring(ctx context.Context) error {
	_, err := b.table().Upsert(context.WithoutCancel(ctx), b.Kind, func(ring *string) error {
		*ring = rand.Text()
		return nil
	})
	return err
}

// Listen calls look at once and then each second, or at the time that look last returned if that is
// sooner, until it fails or ctx ends. It says whether the records may have changed since the last call.
// It never waits for longer, since timers stand still while a machine sleeps.
func (b Bell) Listen(ctx context.Context, look func(changed bool) (again time.Time, _ error)) error {
	var heard string
	var looked time.Time
	for {
		ring, err := b.table().Get(ctx, b.Kind)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		changed := ring != heard || time.Since(looked) >= lookAnyway
		if changed {
			heard, looked = ring, time.Now()
		}
		again, err := look(changed)
		if err != nil {
			return err
		}
		pause := listenEvery
		if !again.IsZero() {
			pause = min(pause, time.Until(again))
		}
		if err := sleep.For(ctx, pause); err != nil {
			return err
		}
	}
}
