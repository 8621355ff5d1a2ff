package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// A reading is a table that costs an append nothing, because whoever asks it first reads what is new.
type reading struct {
	table string
	add   func(log int64, e event.Event) error
}

// catchUp reads the logs as far as they went when it was called. It writes in
// short stints with rests between, so that the turns of other processes go on.
func (s *Store) catchUp(ctx context.Context, r reading) error {
	const stint, rest = 100 * time.Millisecond, 10 * time.Millisecond
	type goal struct{ log, head int64 }
	var behind []goal
	err := s.use(ctx, func() error {
		return s.each(`SELECT id, head FROM logs LEFT JOIN marks ON log = id AND reading = ?
			WHERE head > coalesce(seq, 0) ORDER BY id`, []any{r.table}, func(rows *sql.Rows) error {
			var g goal
			err := rows.Scan(&g.log, &g.head)
			behind = append(behind, g)
			return err
		})
	})
	for err == nil && len(behind) > 0 {
		err = s.transact(ctx, func() error {
			for began := time.Now(); len(behind) > 0 && time.Since(began) < stint; {
				mark, err := s.readPage(r, behind[0].log)
				if err != nil && !errors.Is(err, store.ErrNotFound) { // which is a log deleted meanwhile
					return err
				} else if err != nil || mark >= behind[0].head {
					behind = behind[1:]
				}
			}
			return nil
		})
		if len(behind) > 0 {
			time.Sleep(rest)
		}
	}
	return err
}

// readPage adds a log's next events to a reading. It returns the new mark, or maxSeq at
// the end of the log. It passes over damaged events, which must not hide the others.
func (s *Store) readPage(r reading, log int64) (mark int64, err error) {
	const page = 64
	l, err := s.logByID(log)
	if err != nil {
		return 0, err
	}
	if mark, err = s.mark(r.table, log); err != nil {
		return 0, err
	}
	count := 0
	err = s.each("SELECT id, type, time, data FROM events WHERE id > ? AND id <= ? ORDER BY id LIMIT ?",
		[]any{eventID(log, mark), eventID(log, l.head), page}, func(rows *sql.Rows) error {
			var (
				id, micros int64
				typ        string
				encoded    sql.RawBytes
			)
			if err := rows.Scan(&id, &typ, &micros, &encoded); err != nil {
				return err
			}
			mark, count = id&maxSeq, count+1
			if data, err := event.Decode(typ, encoded); err == nil {
				return r.add(log, event.Event{Seq: mark, Time: time.UnixMicro(micros), Data: data})
			}
			return nil
		})
	const setMark = "INSERT OR REPLACE INTO marks VALUES (?, ?, ?)"
	if err != nil {
		return 0, err
	} else if count < page {
		return maxSeq, s.exec(setMark, log, r.table, l.head)
	}
	return mark, s.exec(setMark, log, r.table, mark)
}

func (s *Store) mark(table string, log int64) (seq int64, err error) {
	err = s.each("SELECT seq FROM marks WHERE log = ? AND reading = ?", []any{log, table}, func(r *sql.Rows) error { return r.Scan(&seq) })
	return seq, err
}

// unread takes a log's events after a seq out of the readings.
func (s *Store) unread(log, after int64) error {
	from, to := eventID(log, after), eventID(log, maxSeq)
	indexed, err := s.mark("words", log)
	if err == nil && indexed > after {
		// A delete only hides words. They leave the file when the index is written anew.
		err = errors.Join(s.exec("DELETE FROM words WHERE rowid > ? AND rowid <= ?", from, to), s.exec("INSERT INTO words (words) VALUES ('optimize')"))
	}
	return errors.Join(err,
		s.exec("DELETE FROM spending WHERE event > ? AND event <= ?", from, to),
		s.exec("UPDATE marks SET seq = min(seq, ?) WHERE log = ?", after, log),
		s.exec("DELETE FROM marks WHERE log = ? AND seq = 0", log))
}

func (s *Store) dropReadings() error {
	return errors.Join(s.exec("DELETE FROM marks"), s.exec("DELETE FROM spending"), s.exec("INSERT INTO words (words) VALUES ('delete-all')"))
}
