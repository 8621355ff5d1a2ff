package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/reading"
	"github.com/pawl-runtime/pawl/store"
)

// A refusal is why one session is left alone.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	bringOver = "; to have both, export it from SQLite and import it, with pawl sessions"

	errDiverged    refusal = "it has diverged: it went on in both stores" + bringOver
	errDeletedHere refusal = "it has diverged: it went on in SQLite, and was deleted in PostgreSQL" + bringOver
	errDeletedOld  refusal = "it has diverged: it was deleted in SQLite, and went on in PostgreSQL, where it stays until you delete it"
	errNameTaken   refusal = "another session has its name in PostgreSQL" + bringOver
	errInUse       refusal = "a process holds it in PostgreSQL; run this again when that is done"
	errUnequal     refusal = "its events are not the same in both stores; run pawl doctor on each"
	errListing     refusal = "its events are the same in both stores, but its listing is not; run pawl doctor --reindex on each"
)

// ofSession returns err if it is about one session, and so no reason to stop, and otherwise nil.
func ofSession(err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.ConstraintName == "sessions_name" {
		return errNameTaken
	} else if ok && slices.Contains([]string{"22", "23", "54"}, e.Code[:2]) { // bad data, a constraint, a limit
		return err
	} else if _, refused := errors.AsType[refusal](err); refused || errors.Is(err, reading.ErrDamaged) {
		return err
	}
	return nil
}

func (m *move) leave(l backend.Log, why error) {
	var s store.Session
	if _ = json.Unmarshal(l.Summary, &s); s.Name != "" {
		s.Name = " (" + s.Name + ")"
	}
	m.Left = append(m.Left, fmt.Errorf("session %s%s: %w", l.Session, s.Name, why))
}

// A family is what a transaction has copied or found in place of a root and its descendants.
type family struct {
	logs             []backend.Log
	sessions, events int64
}

func (m *move) copySessions(ctx context.Context) error {
	for after := int64(0); ; {
		roots, err := m.from.Roots(ctx, after)
		if err != nil || roots == nil {
			return err
		}
		for _, root := range roots {
			var f family
			if err := m.copyFamily(ctx, m.conn, root, &f); err != nil {
				return err
			}
			m.Copied.Sessions += f.sessions
			m.Copied.Events += f.events
			for _, l := range f.logs {
				if err := m.verifySession(ctx, l); ofSession(err) != nil {
					m.leave(l, err)
				} else if err != nil {
					return err
				}
			}
			after = root.ID
		}
	}
}

type beginner interface {
	Begin(ctx context.Context) (pgx.Tx, error)
}

// copyFamily is one transaction, since a turn that went on without its children would start them again.
// Each child has a savepoint, so that a damaged one does not keep the others back.
func (m *move) copyFamily(ctx context.Context, db beginner, l backend.Log, f *family) error {
	before := *f
	err := pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		if err := m.copySession(ctx, tx, l, f); err != nil {
			return err
		}
		f.logs = append(f.logs, l)
		children, err := m.from.Children(ctx, l.Session)
		for i := 0; err == nil && i < len(children); i++ {
			err = m.copyFamily(ctx, tx, children[i], f)
		}
		return err
	})
	if why := ofSession(err); why != nil {
		*f = before
		m.leave(l, why)
		return m.stop(ctx, l)
	}
	return err
}

// stop keeps back the changes of what has not arrived of a session and its descendants.
func (m *move) stop(ctx context.Context, l backend.Log) error {
	var head int64
	if err := m.conn.QueryRow(ctx, "SELECT coalesce(max(head), 0) FROM moved_logs WHERE session = $1", text(l.Session)).Scan(&head); err != nil {
		return err
	}
	m.stopped[l.Session] = head
	children, err := m.from.Children(ctx, l.Session)
	for i := 0; err == nil && i < len(children); i++ {
		err = m.stop(ctx, children[i])
	}
	return err
}

func (m *move) copySession(ctx context.Context, tx pgx.Tx, l backend.Log, f *family) error {
	session := text(l.Session)
	var moved int64
	var held bool
	err := tx.QueryRow(ctx, `SELECT coalesce((SELECT head FROM moved_logs WHERE session = $1), 0),
		EXISTS (SELECT FROM logs WHERE session = $1 AND holder IS NOT NULL AND is_live(holder))`, session).Scan(&moved, &held)
	if err != nil || moved >= l.Head {
		return err
	}
	here, err := lockLog(ctx, tx, session, true)
	switch {
	case err != nil:
		return err
	case here.head == 0 && moved > 0:
		return errDeletedHere
	case here.head > 0:
		if same, err := m.isSame(ctx, l, here, min(l.Head, here.head)); !same {
			return cmp.Or(err, error(errDiverged))
		}
	case l.Base > 0:
		here.base, here.head = l.Base, l.Base
		if here.parent, err = m.copyPrefix(ctx, tx, l.Parent, l.Base, f); err != nil {
			return err
		}
	}
	if here.head >= l.Head { // it came by another way
		_, err := tx.Exec(ctx, "INSERT INTO moved_logs VALUES ($1, $2, $3, '') ON CONFLICT (log) DO UPDATE SET head = $3", here.id, session, l.Head)
		return err
	} else if held {
		return errInUse
	}
	f.sessions++
	return m.extend(ctx, tx, l, here, l.Head, f)
}

// deleteSessions goes by the source's changes: a session that is only absent may be another home's.
func (m *move) deleteSessions(ctx context.Context) error {
	type moved struct {
		Session string
		Head    int64
	}
	return m.eachChanges(ctx, 0, func(changes []backend.Change) error {
		var deleted []string
		for _, c := range changes {
			if c.Type == backend.Deleted {
				deleted = append(deleted, text(c.Session))
			}
		}
		found, err := collect(ctx, m.conn, pgx.RowToStructByPos[moved], "SELECT session, head FROM moved_logs WHERE session = ANY ($1)", deleted)
		for _, s := range found {
			err := pgx.BeginFunc(ctx, m.conn, func(tx pgx.Tx) error { return deleteAt(ctx, tx, s.Session, s.Head) })
			switch {
			case err == nil:
				m.Deleted.Sessions++
			case ofSession(err) != nil:
				m.stopped[s.Session] = s.Head
				m.leave(backend.Log{Session: s.Session}, err)
			case !errors.Is(err, store.ErrNotFound):
				return err
			}
		}
		return err
	})
}

// deleteAt deletes a session that has not gone on from a head. Its change comes with the source's.
func deleteAt(ctx context.Context, tx pgx.Tx, session string, head int64) error {
	l, err := lockLog(ctx, tx, session, false)
	if err != nil {
		return err
	} else if l.head > head {
		return errDeletedOld
	}
	b := &pgx.Batch{}
	b.Queue("DELETE FROM requests WHERE log = $1", l.id)
	b.Queue("DELETE FROM sessions WHERE log = $1", l.id)
	b.Queue("UPDATE logs SET session = NULL, holder = NULL WHERE id = $1", l.id)
	if err := tx.SendBatch(ctx, b).Close(); err != nil {
		return err
	}
	return prune(ctx, tx, l.id)
}

func (m *move) verifySession(ctx context.Context, l backend.Log) error {
	var here logRow
	var requests []string
	err := m.conn.QueryRow(ctx, `SELECT id, head, parent, base, summary, (SELECT array_agg(r.id ORDER BY seq) FROM requests r WHERE r.log = logs.id AND decision IS NULL)
		FROM logs JOIN sessions ON log = id WHERE session = $1`, text(l.Session)).Scan(&here.id, &here.head, &here.parent, &here.base, &here.summary, &requests)
	if errors.Is(err, pgx.ErrNoRows) {
		m.Later.Sessions++
		return nil
	} else if err != nil {
		return err
	}
	if same, err := m.isSame(ctx, l, here, l.Head); !same {
		return cmp.Or(err, error(errUnequal))
	}
	if here.head > l.Head {
		m.Later.Sessions++
	} else if open, err := m.from.OpenRequests(ctx, l.ID); err != nil {
		return err
	} else if listing(l.Summary) != listing(here.summary) || strings.Join(open, " ") != strings.Join(requests, " ") {
		return errListing
	} else {
		m.Equal.Requests += int64(len(open))
	}
	m.Equal.Sessions++
	m.Equal.Events += l.Head - l.Base
	return nil
}

// listing leaves out of a summary what depends on the release that wrote it, or on how its events were batched.
func listing(summary []byte) string {
	var s store.Session
	_ = json.Unmarshal(summary, &s)
	return fmt.Sprintln(s.Name, s.Title, s.Parent, s.Settings.Parent.Session, s.Turn, s.Status, s.Archived, len(s.Queue))
}
