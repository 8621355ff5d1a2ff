package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/heads"
	"github.com/pawl-runtime/pawl/internal/reading"
	"github.com/pawl-runtime/pawl/store"
)

// addChanges notes a batch that has been indexed, and returns the id of its last change or 0.
func (s *Store) addChanges(log int64, events []event.Event) (last int64, err error) {
	for _, e := range reading.Changes(events) {
		if err == nil {
			last, err = s.addChange(log, e.Session, e.Seq, e.Data.Type())
		}
	}
	return last, err
}

func (s *Store) addChange(log int64, session string, seq int64, typ string) (id int64, err error) {
	err = s.each(`INSERT INTO changes (session, seq, type, owner, child)
		SELECT ?, ?, ?, coalesce(whole -> '$.settings.owner', '{}'), shelf NOT IN ('', 'archive') FROM sessions WHERE log = ? RETURNING id`,
		[]any{session, seq, typ, log}, func(r *sql.Rows) error { return r.Scan(&id) })
	return id, err
}

func (s *Store) announceChange(id int64) {
	if id > 0 {
		s.watch.Announce(heads.Changes, id)
	}
}

func (s *Store) lastChange() (id int64, err error) {
	if err = s.row("SELECT id FROM changes ORDER BY id DESC LIMIT ?", 1, &id); errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return id, err
}

func (b server) LastChange(ctx context.Context) (id int64, err error) {
	err = b.s.use(ctx, func() (err error) {
		id, err = b.s.lastChange()
		return err
	})
	return id, err
}

func (b server) WatchChanges() (<-chan int64, func()) { return b.s.Watch(heads.Changes) }

func (b server) Changes(ctx context.Context, after int64, limit int) (changes []backend.Change, err error) {
	err = b.s.use(ctx, func() error {
		return b.s.each("SELECT id, session, seq, type, owner, child FROM changes WHERE id > ? ORDER BY id LIMIT ?", []any{after, limit}, func(r *sql.Rows) error {
			var c backend.Change
			var owner sql.RawBytes
			if err := r.Scan(&c.ID, &c.Session, &c.Seq, &c.Type, &owner, &c.Child); err != nil {
				return err
			}
			err := json.Unmarshal(owner, &c.Owner)
			changes = append(changes, c)
			return err
		})
	})
	return changes, err
}
