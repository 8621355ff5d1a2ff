package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/reading"
	"github.com/pawl-runtime/pawl/store"
)

// index updates the tables that are read from the log. The events of an
// ordinary step change none of them, and cost nothing here.
func (s *Store) index(l location, events []event.Event) error {
	log := l.id
	for _, e := range events {
		var err error
		switch d := e.Data.(type) {
		case event.RequestOpened:
			err = s.exec("INSERT INTO requests (id, event) VALUES (?, ?)", d.ID, eventID(log, e.Seq))
		case event.RequestResolved:
			err = s.exec("UPDATE requests SET decision = ? WHERE id = ?", string(d.Decision), d.ID)
		}
		if err != nil {
			return err
		}
	}
	if !reading.ChangeSummary(events) {
		return nil
	}

	var summary store.Session
	isNew := events[0].Seq == l.base+1
	if !isNew {
		var stored []byte
		if err := s.row("SELECT summary FROM sessions WHERE log = ?", log, &stored); err != nil {
			return err
		}
		if err := json.Unmarshal(stored, &summary); err != nil {
			return err
		}
	}
	for _, e := range events {
		summary.Apply(e)
	}
	name := sql.NullString{String: summary.Name, Valid: summary.Name != ""}
	if isNew && name.Valid {
		if err := s.row("SELECT log FROM sessions WHERE name = ?", name, new(int64)); err == nil {
			return store.ErrNameTaken
		}
	}
	encoded, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	return s.exec(`INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?5)
		ON CONFLICT (log) DO UPDATE SET open = ?3, dir = ?4, summary = ?5`,
		log, name, summary.Status.Open(), summary.Settings.Dir, string(encoded))
}

// Reindex drops the tables that are read from the logs, and builds them again: those
// of searches and of spending when they are next asked.
// A damaged session is listed as far as it can be read, and named in the error.
func (s *Store) Reindex(ctx context.Context) error {
	var damage []error
	err := s.transact(ctx, func() error {
		if err := errors.Join(s.exec("DELETE FROM sessions"), s.exec("DELETE FROM requests"), s.dropReadings()); err != nil {
			return err
		}
		logs := map[string]logRow{}
		err := s.each("SELECT session, id, head, base FROM logs WHERE session != 'deleted:' || id", nil, func(r *sql.Rows) error {
			var session string
			var l logRow
			err := r.Scan(&session, &l.id, &l.head, &l.base)
			logs[session] = l
			return err
		})
		if err != nil {
			return err
		}
		for session, l := range logs {
			if err := s.reindex(session, l); errors.Is(err, reading.ErrDamaged) {
				damage = append(damage, err)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	return errors.Join(append(damage, err)...)
}

func (s *Store) reindex(session string, l logRow) error {
	const page = 512
	for after := l.base; after < l.head; after += page {
		events, err := s.readOwn(session, l, after, page)
		if len(events) > 0 {
			err = errors.Join(err, s.index(location{session, l.id, l.base}, events))
		}
		if err != nil {
			// Without a row it could not even be found to be deleted.
			return errors.Join(err, s.exec("INSERT OR IGNORE INTO sessions VALUES (?, NULL, 0, '', '')", l.id))
		}
	}
	return nil
}

const selectSessions = "SELECT session, head, updated, summary FROM sessions JOIN logs ON logs.id = log "

// Session implements [store.Store].
func (s *Store) Session(ctx context.Context, ref string) (store.Session, error) {
	return reading.Only(s.sessions(ctx, `WHERE log = coalesce(
		(SELECT id FROM logs WHERE session = ?1), (SELECT log FROM sessions WHERE name = ?1))`, ref))
}

// Sessions implements [store.Store].
func (s *Store) Sessions(ctx context.Context, f store.Filter) ([]store.Session, error) {
	return s.filtered(ctx, f, "true")
}

// filtered lists the sessions that also meet a condition, whose arguments are numbered from 4.
func (s *Store) filtered(ctx context.Context, f store.Filter, condition string, args ...any) ([]store.Session, error) {
	where := "WHERE (?1 = '' OR dir = ?1) AND " + condition
	if f.Open {
		where += " AND open"
	}
	if f.Roots {
		where += " AND +shelf IN ('', 'archive')"
	}
	if f.Own {
		where += " AND " + isOwn
	}
	if f.Parent != "" {
		where += " AND shelf = ?2"
	}
	if f.Limit <= 0 {
		f.Limit = -1
	}
	return s.sessions(ctx, where+" ORDER BY updated DESC, log DESC LIMIT ?3", append([]any{f.Dir, f.Parent, f.Limit}, args...)...)
}

func (s *Store) sessions(ctx context.Context, clause string, args ...any) (list []store.Session, err error) {
	err = s.use(ctx, func() error {
		return s.each(selectSessions+clause, args, func(r *sql.Rows) error {
			one, err := s.scanSession(r)
			list = append(list, one)
			return err
		})
	})
	return list, err
}

// scanSession reads the columns of selectSessions, and any that follow into more.
func (s *Store) scanSession(r *sql.Rows, more ...any) (one store.Session, err error) {
	var (
		id           string
		head, micros int64
		summary      sql.RawBytes
	)
	if err := r.Scan(append([]any{&id, &head, &micros, &summary}, more...)...); err != nil {
		return one, err
	}
	one = reading.Summary(summary, id, head, time.UnixMicro(micros))
	if one.Status == event.Running && !s.leases.held(id) {
		one.Status = event.Interrupted
	}
	return one, nil
}

// Request implements [store.Store].
func (s *Store) Request(ctx context.Context, id string) (store.Request, error) {
	return reading.Only(s.requests(ctx, "WHERE requests.id = ?", id))
}

// Requests implements [store.Store].
func (s *Store) Requests(ctx context.Context) ([]store.Request, error) {
	return s.requests(ctx, "WHERE decision IS NULL AND json_valid(data) ORDER BY time, event")
}

func (s *Store) requests(ctx context.Context, clause string, args ...any) (list []store.Request, err error) {
	const query = `SELECT session, turn, time, data, coalesce(decision, '') FROM requests
		CROSS JOIN events ON events.id = event CROSS JOIN logs ON logs.id = event >> 32 `
	err = s.use(ctx, func() error {
		return s.each(query+clause, args, func(r *sql.Rows) error {
			var (
				one    store.Request
				micros int64
				data   sql.RawBytes
			)
			if err := r.Scan(&one.Session, &one.Turn, &micros, &data, &one.Decision); err != nil {
				return err
			}
			if err := json.Unmarshal(data, &one.RequestOpened); err != nil {
				return fmt.Errorf("session %s is damaged: %w", one.Session, err)
			}
			one.Opened = time.UnixMicro(micros).UTC()
			list = append(list, one)
			return nil
		})
	})
	return list, err
}
