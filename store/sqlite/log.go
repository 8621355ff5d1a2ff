package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/reading"
	"github.com/pawl-runtime/pawl/store"
)

const maxSeq = reading.MaxSeq

func eventID(log, seq int64) int64 { return log<<32 | seq }

type logRow struct{ id, head, fence, parent, base int64 }

// log returns a session's row, or store.ErrNotFound.
func (s *Store) log(session string) (l logRow, err error) {
	err = s.row("SELECT id, head, fence, parent, base FROM logs WHERE session = ?", session, &l.id, &l.head, &l.fence, &l.parent, &l.base)
	return l, err
}

// Append implements [store.Store].
func (s *Store) Append(ctx context.Context, b store.Batch) error {
	data, err := reading.Encode(b.Events)
	if err != nil {
		return err
	}
	last := b.Events[len(b.Events)-1]

	var change int64
	err = s.transact(ctx, func() error {
		l, err := s.advance(b)
		if err != nil {
			return err
		}
		for i, e := range b.Events {
			err := s.exec("INSERT INTO events VALUES (?, ?, ?, ?, ?)",
				eventID(l.id, e.Seq), e.Data.Type(), e.Turn, e.Time.UnixMicro(), string(data[i]))
			if err != nil {
				return err
			}
		}
		if err := s.index(l, b.Events); err != nil {
			return err
		}
		change, err = s.addChanges(l.id, b.Events)
		return err
	})
	if err != nil {
		return err
	}
	if b.Sync {
		err = s.explain(s.wal.sync())
	}
	s.watch.Announce(last.Session, last.Seq)
	s.announceChange(change)
	return err
}

// A location is where a session's events are. Those up to base are a parent's.
type location struct {
	session  string
	id, base int64
}

// advance moves a log's head past a batch that may follow it, making the log if need be.
func (s *Store) advance(b store.Batch) (location, error) {
	first := b.Events[0]
	// Most appends follow one to the same log, and are spared looking it up.
	if s.latest.session == first.Session {
		if moved, err := s.moveHead(s.latest, b); moved || err != nil {
			return s.latest, err
		}
	}
	l, err := s.log(first.Session)
	if forked, ok := first.Data.(event.SessionForked); ok && errors.Is(err, store.ErrNotFound) {
		l, err = s.fork(first.Session, forked.Parent, first.Seq-1)
	} else if errors.Is(err, store.ErrNotFound) && first.Seq == 1 {
		err = s.row("INSERT INTO logs (session) VALUES (?) RETURNING id", first.Session, &l.id)
	}
	switch {
	case err != nil:
		return location{}, err
	case b.Fence != 0 && b.Fence != l.fence:
		return location{}, store.ErrFenced
	case first.Seq != l.head+1:
		return location{}, store.ErrConflict
	}
	s.latest = location{first.Session, l.id, l.base}
	_, err = s.moveHead(s.latest, b)
	return s.latest, err
}

// moveHead does nothing unless the log is at that location, ends before the batch, and has its fence.
func (s *Store) moveHead(p location, b store.Batch) (moved bool, _ error) {
	stmt, err := s.prepare("UPDATE logs SET head = ?, updated = ? WHERE id = ? AND session = ? AND base = ? AND head = ? AND ? IN (0, fence)")
	if err != nil {
		return false, err
	}
	first, last := b.Events[0], b.Events[len(b.Events)-1]
	result, err := stmt.Exec(last.Seq, last.Time.UnixMicro(), p.id, p.session, p.base, first.Seq-1, b.Fence)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n == 1, err
}

// Read implements [store.Store].
func (s *Store) Read(ctx context.Context, session string, after int64, limit int) (events []event.Event, err error) {
	err = s.use(ctx, func() error {
		l, err := s.log(session)
		if err != nil {
			return err
		}
		if l.head == 0 {
			return store.ErrNotFound
		}
		events, err = s.read(session, l, max(after, 0), limit)
		return err
	})
	return events, err
}

// readOwn reads what a log does not have from a parent. With an error, it returns the events before the damage.
func (s *Store) readOwn(session string, l logRow, after int64, limit int) ([]event.Event, error) {
	count := min(int64(limit), l.head-after)
	if count <= 0 {
		return nil, nil
	}
	events := make([]event.Event, 0, count)
	err := s.each("SELECT id, type, turn, time, data FROM events WHERE id > ? AND id <= ? ORDER BY id",
		[]any{eventID(l.id, after), eventID(l.id, after+count)},
		func(r *sql.Rows) error {
			var (
				id, micros int64
				typ, turn  string
				data       sql.RawBytes
			)
			if err := r.Scan(&id, &typ, &turn, &micros, &data); err != nil {
				return err
			}
			e, err := reading.Decode(event.Event{Seq: id & maxSeq, Session: session, Turn: turn, Time: time.UnixMicro(micros).UTC()}, typ, data)
			if err == nil {
				events = append(events, e)
			}
			return err
		})
	if err == nil && int64(len(events)) != count {
		err = fmt.Errorf("session %s lacks events after %d: %w", session, after, reading.ErrDamaged)
	}
	return events, err
}

// Delete implements [store.Store].
func (s *Store) Delete(ctx context.Context, session string) error {
	var purge bool
	var change int64
	err := s.transact(ctx, func() error {
		l, err := s.log(session)
		if err != nil {
			return err
		}
		if change, err = s.addChange(l.id, session, 0, backend.Deleted); err != nil {
			return err
		}
		from, to := eventID(l.id, 0), eventID(l.id, maxSeq)
		err = errors.Join(
			s.exec("DELETE FROM requests WHERE event BETWEEN ? AND ?", from, to),
			s.exec("DELETE FROM sessions WHERE log = ?", l.id),
			s.exec("UPDATE logs SET session = 'deleted:' || id WHERE id = ?", l.id))
		if err == nil {
			purge, err = s.prune(l.id)
		}
		return err
	})
	if err != nil {
		return err
	}
	s.watch.Announce(session, 0)
	s.announceChange(change)
	if purge {
		err = s.purge(ctx)
	}
	return errors.Join(err, s.explain(s.wal.sync()))
}
