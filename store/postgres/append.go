package postgres

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/reading"
	"github.com/pawl-runtime/pawl/store"
)

// An appending is a batch on its way, with its events as columns.
type appending struct {
	store.Batch
	session      string
	after        int64
	last         event.Event
	times        []time.Time
	types, turns []string
	data         [][]byte
}

func newAppending(b store.Batch) (*appending, error) {
	data, err := reading.Encode(b.Events)
	if err != nil {
		return nil, err
	}
	a := &appending{Batch: b, session: text(b.Events[0].Session), after: b.Events[0].Seq - 1, last: b.Events[len(b.Events)-1], data: data}
	for _, e := range b.Events {
		a.times, a.types, a.turns = append(a.times, e.Time), append(a.types, e.Data.Type()), append(a.turns, e.Turn)
	}
	return a, nil
}

// unexpired holds for a row of logs whose lease has time left.
const unexpired = "EXISTS (SELECT FROM holders WHERE holders.id = holder AND expires > clock_timestamp())"

// write adds the events if the log and its lease are as they must be, and otherwise nothing.
func (a *appending) write(b *pgx.Batch) *pgx.QueuedQuery {
	return b.Queue(`WITH log AS (UPDATE logs SET head = $3, updated = $4
			WHERE session = $1 AND head = $2 AND ($5::bigint = 0 OR fence = $5 AND `+unexpired+`) RETURNING id)
		INSERT INTO events SELECT log.id, $2 + n, time, type, turn, data
		FROM log, unnest($6::timestamptz[], $7::text[], $8::text[], $9::bytea[]) WITH ORDINALITY AS e (time, type, turn, data, n)`,
		a.session, a.after, a.last.Seq, a.last.Time, a.Fence, a.times, a.types, a.turns, a.data)
}

// Append implements [store.Store]. Every batch is synced: one that a crash of the database took back would already have been seen.
func (s *Store) Append(ctx context.Context, b store.Batch) error {
	a, err := newAppending(b)
	if err != nil {
		return err
	}
	if l := s.line.lease(a.session); l != nil && b.Fence != 0 {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(l.holder.ctx, func() { cancel(context.Cause(l.holder.ctx)) })()
	}
	return s.try(ctx, func(ctx context.Context, unsure bool) error {
		if !unsure && !reading.ChangeSummary(b.Events) {
			if done, err := s.appendStep(ctx, a); done || err != nil {
				return err
			}
		}
		err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return s.appendIn(ctx, tx, a, unsure) })
		if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.ConstraintName == "sessions_name" {
			return store.ErrNameTaken
		} else if err == nil {
			s.announce(ctx, a.session, a.last.Seq, reading.Changes(b.Events) != nil)
		}
		return err
	})
}

// appendStep is for events that change no list. The commit and the hint that follows it share one round trip.
func (s *Store) appendStep(ctx context.Context, a *appending) (done bool, err error) {
	var written bool
	b := &pgx.Batch{}
	b.Queue("BEGIN")
	a.write(b).Exec(func(tag pgconn.CommandTag) error { written = tag.RowsAffected() > 0; return nil })
	b.Queue("COMMIT").Exec(func(pgconn.CommandTag) error { done = written; return nil })
	b.Queue("SELECT pg_notify('"+channel+"', '"+string(aHead)+"' || head || ' ' || session) FROM logs WHERE session = $1 AND head > 0", a.session)
	if err = s.pool.SendBatch(ctx, b).Close(); done {
		s.watch.Announce(a.session, a.last.Seq)
		return true, nil
	}
	return false, err
}

func (s *Store) appendIn(ctx context.Context, tx pgx.Tx, a *appending, unsure bool) error {
	forked, isFork := a.Events[0].Data.(event.SessionForked)
	l, err := lockLog(ctx, tx, a.session, a.after == 0 || isFork)
	if err == nil && isFork && l.head == 0 {
		err = fork(ctx, tx, &l, forked.Parent, a.after)
	}
	if err != nil {
		return err
	}
	if unsure {
		if there, err := a.isIn(ctx, tx, l); there || err != nil {
			return err
		}
	}
	switch {
	case a.Fence != 0 && (a.Fence != l.fence || !l.unexpired):
		return store.ErrFenced
	case a.Fence != 0 && a.after > l.head && l.head > 0:
		return errors.New("it has lost events that it had committed, as after a restore or a failover")
	case a.after != l.head:
		return store.ErrConflict
	}

	b := &pgx.Batch{}
	a.write(b).Exec(func(tag pgconn.CommandTag) error {
		if tag.RowsAffected() == 0 {
			return store.ErrFenced // just now
		}
		return nil
	})
	before, after, err := index(b, l, a.Events)
	if err != nil {
		return err
	}
	for _, e := range reading.Changes(a.Events) {
		addChange(b, after, a.session, e.Seq, e.Data.Type())
	}
	if err := tx.SendBatch(ctx, b).Close(); err != nil {
		return err
	}
	return s.jobs.follow(ctx, tx, before, after)
}

// isIn reports whether the log has the batch, from a try whose answer was lost.
func (a *appending) isIn(ctx context.Context, tx pgx.Tx, l logRow) (bool, error) {
	found, err := collect(ctx, tx, pgx.RowTo[[]byte], "SELECT data FROM events WHERE log = $1 AND seq = $2 AND time = $3 AND type = $4",
		l.id, a.last.Seq, a.last.Time, a.last.Data.Type())
	return found != nil && bytes.Equal(found[0], a.data[len(a.data)-1]), err
}

type logRow struct {
	id, head, fence, parent, base int64
	unexpired                     bool
	summary                       []byte
}

// lockLog returns a session's row, which it may first create, or [store.ErrNotFound].
func lockLog(ctx context.Context, tx pgx.Tx, session string, create bool) (l logRow, err error) {
	b := &pgx.Batch{}
	if create {
		b.Queue("INSERT INTO logs (session) VALUES ($1) ON CONFLICT (session) DO UPDATE SET head = logs.head", session)
	}
	// Only a statement that begins after the wait for the lock sees what its last owner wrote.
	b.Queue("SELECT FROM logs WHERE session = $1 FOR NO KEY UPDATE", session)
	b.Queue("SELECT id, head, fence, parent, base, "+unexpired+", (SELECT summary FROM sessions WHERE log = id) FROM logs WHERE session = $1 FOR NO KEY UPDATE", session).
		Query(func(rows pgx.Rows) error {
			_, err := pgx.ForEachRow(rows, []any{&l.id, &l.head, &l.fence, &l.parent, &l.base, &l.unexpired, &l.summary}, func() error { return nil })
			return err
		})
	if err = tx.SendBatch(ctx, b).Close(); err == nil && l.id == 0 {
		err = store.ErrNotFound
	}
	return l, err
}
