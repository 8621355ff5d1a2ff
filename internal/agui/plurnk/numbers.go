package plurnk

import (
	"context"
	"errors"
	"strconv"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// span is how many ids a session has for its loops, turns and rows. It leaves
// room for 90 million sessions below 2^53, above which JSON's readers round.
const span = 100_000_000

// idOf returns the first of the two ids that an event has.
func idOf(worker, seq int64) int64 { return worker*span + 2*seq }

// numbers gives projects and sessions integers, when they are first asked for.
type numbers struct {
	last, byID backend.Table[int64]
	ids        backend.Table[string]
}

func newNumbers(db backend.Records) numbers {
	return numbers{
		last: backend.Table[int64]{DB: db, Kind: "plurnk.last"}, byID: backend.Table[int64]{DB: db, Kind: "plurnk.number"},
		ids: backend.Table[string]{DB: db, Kind: "plurnk.id"},
	}
}

// of writes the number under its id last, so a crash or a race only leaves one unused.
func (n numbers) of(ctx context.Context, id string) (int64, error) {
	number, err := n.byID.Get(ctx, id)
	if !errors.Is(err, store.ErrNotFound) {
		return number, err
	}
	if number, err = n.last.Upsert(ctx, "number", func(last *int64) error { *last++; return nil }); err == nil {
		err = n.ids.Create(ctx, strconv.FormatInt(number, 10), id)
	}
	if err == nil {
		err = n.byID.Create(ctx, id, number)
	}
	if errors.Is(err, backend.ErrExists) {
		return n.byID.Get(ctx, id)
	}
	return number, err
}

// id knows nothing of callers: what it returns must be looked up for one.
func (n numbers) id(ctx context.Context, number int64) (string, error) {
	return n.ids.Get(ctx, strconv.FormatInt(number, 10))
}
