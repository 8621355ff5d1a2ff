package sqlite

import (
	"errors"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// fork makes a log that begins with the first base events of another.
func (s *Store) fork(session, parent string, base int64) (logRow, error) {
	p, err := s.log(parent)
	if err == nil && (base < 1 || base > p.head) {
		err = store.ErrConflict
	}
	// It points at the log that owns event base, and so keeps no other alive.
	for err == nil && base <= p.base {
		p, err = s.logByID(p.parent)
	}
	if err == nil {
		err = s.exec("INSERT INTO logs (session, head, parent, base) VALUES (?1, ?3, ?2, ?3)", session, p.id, base)
	}
	if err != nil {
		return logRow{}, err
	}
	return s.log(session)
}

func (s *Store) logByID(id int64) (l logRow, err error) {
	err = s.row("SELECT id, head, parent, base FROM logs WHERE id = ?", id, &l.id, &l.head, &l.parent, &l.base)
	return l, err
}

// read returns up to limit events of a log, its ancestors' included.
func (s *Store) read(session string, l logRow, after int64, limit int) ([]event.Event, error) {
	if after >= l.base {
		return s.readOwn(session, l, after, limit)
	}
	parent, err := s.logByID(l.parent)
	if err != nil {
		return nil, err
	}
	inherited, err := s.read(session, parent, after, int(min(int64(limit), l.base-after)))
	if err != nil {
		return nil, err
	}
	own, err := s.readOwn(session, l, l.base, limit-len(inherited))
	return append(inherited, own...), err
}

// prune removes what no fork needs of a log, if it is deleted, and then of its ancestors.
// It reports whether a purge is due.
func (s *Store) prune(id int64) (purge bool, _ error) {
	for {
		var parent, needed int64
		err := s.row(`SELECT parent, (SELECT coalesce(max(base), 0) FROM logs WHERE parent = ?1 AND parent > 0)
			FROM logs WHERE id = ?1 AND session = 'deleted:' || id`, id, &parent, &needed)
		if errors.Is(err, store.ErrNotFound) {
			return purge, nil
		}
		if err != nil {
			return purge, err
		}
		hid, err := s.unread(id, needed)
		purge = purge || hid
		if err != nil {
			return purge, err
		}
		if err := s.exec("DELETE FROM events WHERE id > ? AND id <= ?", eventID(id, needed), eventID(id, maxSeq)); err != nil || needed > 0 {
			return purge, err
		}
		if err := s.exec("DELETE FROM logs WHERE id = ?", id); err != nil {
			return purge, err
		}
		id = parent
	}
}
