package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/reading"
	"github.com/pawl-runtime/pawl/store"
)

// index updates the tables that are read from a log, and returns its summary before and after the events.
func index(b *pgx.Batch, l logRow, events []event.Event) (before, after store.Session, err error) {
	if !reading.ChangeSummary(events) {
		return before, after, nil
	}
	if events[0].Seq > l.base+1 {
		if err := json.Unmarshal(l.summary, &before); err != nil {
			return before, after, fmt.Errorf("the summary of session %s is damaged (%w): run pawl doctor --reindex", events[0].Session, err)
		}
	}
	after = before
	for _, e := range events {
		switch after.Apply(e); d := e.Data.(type) {
		case event.RequestOpened:
			b.Queue("INSERT INTO requests (id, log, seq) VALUES ($1, $2, $3)", text(d.ID), l.id, e.Seq)
		case event.RequestResolved:
			b.Queue("UPDATE requests SET decision = $1 WHERE id = $2", text(string(d.Decision)), text(d.ID))
		}
	}
	encoded, err := json.Marshal(after)
	putSummary(b, l.id, after, encoded)
	return before, after, err
}

func putSummary(b *pgx.Batch, log int64, s store.Session, encoded []byte) {
	o, shelf := s.Settings.Owner, s.Settings.Parent.Session
	serial, begun := backend.SerialOf(s)
	unsettled := s.Status == event.Queued || s.Status == event.Running || s.Paused == event.Outage || len(s.Queue) > 0 || serial != "" || s.IsRetrying()
	if shelf != "" {
		unsettled, serial = false, ""
	} else if s.Archived {
		shelf = "archive"
	}
	b.Queue(`INSERT INTO sessions VALUES ($1, nullif($2, ''), $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)
		ON CONFLICT (log) DO UPDATE SET (name, summary, active, status, open, dir, shelf, project, api_key, username, source, unsettled, serial, begun, priority, prompted)
		= (nullif($2, ''), $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)`,
		log, text(s.Name), encoded, s.Updated.UnixMilli(), text(string(s.Status)), s.Status.Open(), text(s.Settings.Dir), text(shelf),
		text(o.Project), text(o.Key), text(o.User), text(cmp.Or(o.Source, "cli")), unsettled, text(serial), begun, s.Order.Priority, s.Prompted)
}

func addChange(b *pgx.Batch, s store.Session, session string, seq int64, typ string) {
	owner, _ := json.Marshal(s.Settings.Owner)
	b.Queue("INSERT INTO changes (session, seq, type, owner, child) VALUES ($1, $2, $3, $4, $5)", session, seq, typ, string(owner), s.Settings.Parent.Session != "")
}

// Reindex builds the tables that are read from the logs again, a session at a time, while other processes go on.
// A damaged session is listed as far as it can be read, and named in the error.
func (s *Store) Reindex(ctx context.Context) error {
	sessions, err := list(ctx, s, pgx.RowTo[string], "SELECT session FROM logs WHERE session IS NOT NULL AND head > 0 ORDER BY id")
	errs := []error{err}
	for _, session := range sessions {
		var damage error
		err := s.transact(ctx, func(ctx context.Context, tx pgx.Tx, _ bool) (err error) {
			if err = reindex(ctx, tx, session); errors.Is(err, reading.ErrDamaged) || errors.Is(err, store.ErrNotFound) {
				damage, err = err, nil
			}
			return err
		})
		if err != nil {
			return err
		} else if errors.Is(damage, reading.ErrDamaged) {
			errs = append(errs, s.explain(damage))
		}
	}
	_, err = s.pool.Exec(ctx, "TRUNCATE marks, words, spending")
	return errors.Join(append(errs, s.explain(err))...)
}

func reindex(ctx context.Context, tx pgx.Tx, session string) error {
	l, err := lockLog(ctx, tx, session, false)
	if err != nil {
		return err
	}
	b := &pgx.Batch{}
	b.Queue("DELETE FROM requests WHERE log = $1", l.id)
	// Without a row it could not even be found to be deleted.
	putSummary(b, l.id, store.Session{Status: event.Failed}, []byte{})
	var damage error
	for after := l.base; after < l.head && damage == nil; after += page {
		rows, err := readOwn(ctx, tx, l.id, after)
		if err != nil {
			return err
		}
		var events []event.Event
		for _, row := range rows {
			var e event.Event
			if e, damage = row.decode(session); damage != nil {
				break
			}
			events = append(events, e)
		}
		if reading.ChangeSummary(events) {
			_, summary, err := index(b, l, events)
			if err != nil {
				return err
			}
			l.summary, _ = json.Marshal(summary)
		}
	}
	return cmp.Or(tx.SendBatch(ctx, b).Close(), damage)
}

// page is how many events are read at a time for a reading.
const page = 128

func readOwn(ctx context.Context, q querier, log, after int64) ([]storedEvent, error) {
	return collect(ctx, q, pgx.RowToStructByPos[storedEvent], "SELECT seq, time, type, turn, data FROM events WHERE log = $1 AND seq > $2 AND seq <= $3 ORDER BY seq", log, after, after+page)
}
