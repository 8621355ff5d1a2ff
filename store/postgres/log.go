package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/reading"
	"github.com/pawl-runtime/pawl/store"
)

// lineage has a row for the log of the session $1, and for each ancestor that it has events after $2 from, up to top.
const lineage = `WITH RECURSIVE lineage AS (
	SELECT id, parent, base, head AS top, head FROM logs WHERE session = $1 AND head > 0
	UNION ALL SELECT up.id, up.parent, up.base, lineage.base, lineage.head FROM lineage JOIN logs up ON up.id = lineage.parent WHERE lineage.base > $2) `

// A storedEvent is a row of events.
type storedEvent struct {
	Seq        int64
	Time       time.Time
	Type, Turn string
	Data       []byte
}

func (e storedEvent) decode(session string) (event.Event, error) {
	return reading.Decode(event.Event{Seq: e.Seq, Session: session, Turn: e.Turn, Time: e.Time.UTC()}, e.Type, e.Data)
}

// Read implements [store.Store].
func (s *Store) Read(ctx context.Context, session string, after int64, limit int) (events []event.Event, err error) {
	after = min(max(after, 0), reading.MaxSeq)
	upTo := after + min(max(int64(limit), 0), reading.MaxSeq)
	// The first row has only the head, for its seq.
	rows, err := list(ctx, s, pgx.RowToStructByPos[storedEvent], lineage+`(SELECT head, now(), '', '', NULL FROM lineage LIMIT 1)
		UNION ALL (SELECT e.* FROM lineage, LATERAL (SELECT seq, time, type, turn, data FROM events
			WHERE log = lineage.id AND seq > $2 AND seq <= least(top, $3) ORDER BY seq) e ORDER BY seq)`, text(session), after, upTo)
	if err != nil {
		return nil, err
	} else if rows == nil {
		return nil, store.ErrNotFound
	}
	for _, row := range rows[1:] {
		e, err := row.decode(session)
		if err != nil {
			return events, s.explain(err)
		}
		events = append(events, e)
	}
	if int64(len(events)) < min(rows[0].Seq, upTo)-after {
		return nil, s.explain(fmt.Errorf("session %s lacks events after %d: %w", session, after, reading.ErrDamaged))
	}
	return events, nil
}

// fork has an empty log begin with the first base events of another.
func fork(ctx context.Context, tx pgx.Tx, l *logRow, parent string, base int64) error {
	p, err := lockLog(ctx, tx, text(parent), false)
	if err != nil {
		return err
	} else if base < 1 || base > p.head {
		return store.ErrConflict
	}
	// It points at the log that owns event base, and so keeps no other alive.
	l.head, l.base = base, base
	_, err = tx.Exec(ctx, lineage+"UPDATE logs SET head = $2 + 1, base = $2 + 1, parent = (SELECT id FROM lineage WHERE base <= $2) WHERE id = $3", text(parent), base-1, l.id)
	return err
}

// Delete implements [store.Store].
func (s *Store) Delete(ctx context.Context, session string) error {
	session = text(session)
	err := s.transact(ctx, func(ctx context.Context, tx pgx.Tx, unsure bool) error {
		l, err := lockLog(ctx, tx, session, false)
		if unsure && errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		b, summary := &pgx.Batch{}, reading.Summary(l.summary, session, l.head, time.Time{})
		if l.summary != nil {
			addChange(b, summary, session, 0, backend.Deleted)
		}
		b.Queue("DELETE FROM requests WHERE log = $1", l.id)
		b.Queue("DELETE FROM sessions WHERE log = $1", l.id)
		b.Queue("UPDATE logs SET session = NULL, holder = NULL WHERE id = $1", l.id)
		if err := tx.SendBatch(ctx, b).Close(); err != nil {
			return err
		} else if err := prune(ctx, tx, l.id); err != nil {
			return err
		}
		return s.jobs.follow(ctx, tx, summary, store.Session{})
	})
	if err == nil {
		s.announce(ctx, session, 0, true)
	}
	return err
}

// prune removes what no fork needs of a log, if it is deleted, and then of its ancestors.
func prune(ctx context.Context, tx pgx.Tx, id int64) error {
	const deleted, needed = "id = $1 AND session IS NULL", "(SELECT coalesce(max(base), 0) FROM logs WHERE parent = $1 AND parent > 0)"
	for id > 0 {
		b := &pgx.Batch{}
		b.Queue("SELECT FROM logs WHERE id = $1 FOR UPDATE", id) // even if it lives: its delete may be under way
		b.Queue("DELETE FROM events WHERE log = (SELECT id FROM logs WHERE "+deleted+") AND seq > "+needed, id)
		b.Queue("WITH gone AS (DELETE FROM logs WHERE "+deleted+" AND "+needed+" = 0 RETURNING parent) SELECT coalesce(max(parent), 0) FROM gone", id).
			QueryRow(func(row pgx.Row) error { return row.Scan(&id) })
		if err := tx.SendBatch(ctx, b).Close(); err != nil {
			return err
		}
	}
	return nil
}
