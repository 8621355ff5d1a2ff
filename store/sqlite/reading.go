package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// A lazyTable is a reading that costs an append nothing, because whoever asks it first reads what is new.
type lazyTable struct {
	table string
	add   func(log int64, e event.Event) error
}

// inStints repeats step until it is done, in short transactions with rests
// between, so that the turns of other processes go on.
func (s *Store) inStints(ctx context.Context, step func() (done bool, err error)) error {
	const stint, rest = 100 * time.Millisecond, 10 * time.Millisecond
	for done := false; ; time.Sleep(rest) {
		err := s.transact(ctx, func() (err error) {
			for began := time.Now(); !done && err == nil && time.Since(began) < stint; {
				done, err = step()
			}
			return err
		})
		if done || err != nil {
			return err
		}
	}
}

// catchUp reads the logs as far as they went when it was called.
func (s *Store) catchUp(ctx context.Context, r lazyTable) error {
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
	if err != nil || len(behind) == 0 {
		return err
	}
	return s.inStints(ctx, func() (bool, error) {
		mark, err := s.readPage(r, behind[0].log)
		if deleted := errors.Is(err, store.ErrNotFound); deleted || err == nil && mark >= behind[0].head {
			behind, err = behind[1:], nil
		}
		return len(behind) == 0, err
	})
}

// readPage adds a log's next events to a reading. It returns the new mark, or maxSeq at
// the end of the log. It passes over damaged events, which must not hide the others.
func (s *Store) readPage(r lazyTable, log int64) (mark int64, err error) {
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
	}
	if count < page {
		return maxSeq, s.exec(setMark, log, r.table, l.head)
	}
	return mark, s.exec(setMark, log, r.table, mark)
}

func (s *Store) mark(table string, log int64) (seq int64, err error) {
	err = s.each("SELECT seq FROM marks WHERE log = ? AND reading = ?", []any{log, table}, func(r *sql.Rows) error { return r.Scan(&seq) })
	return seq, err
}

// unread takes a log's events after a seq out of the readings, and reports whether a purge is due.
func (s *Store) unread(log, after int64) (bool, error) {
	from, to := eventID(log, after), eventID(log, maxSeq)
	indexed, err := s.mark("words", log)
	if err == nil && indexed > after {
		err = s.exec("DELETE FROM words WHERE rowid > ? AND rowid <= ?", from, to)
	}
	return indexed > after, errors.Join(err,
		s.exec("DELETE FROM spending WHERE event > ? AND event <= ?", from, to),
		s.exec("UPDATE marks SET seq = min(seq, ?) WHERE log = ?", after, log),
		s.exec("DELETE FROM marks WHERE log = ? AND seq = 0", log))
}

// purge writes the index anew. Until then, words that were deleted are only hidden.
func (s *Store) purge(ctx context.Context) error {
	const pages = 64
	work := -pages // which begins a merge of everything; a positive number goes on with it
	return s.inStints(ctx, func() (bool, error) {
		var before, after int64
		const changes = "SELECT total_changes() WHERE ?"
		err := errors.Join(s.row(changes, true, &before), s.exec("INSERT INTO words (words, rank) VALUES ('merge', ?)", work), s.row(changes, true, &after))
		work = pages
		return after-before < 2, err // is how FTS5 says that nothing was left to merge
	})
}

func (s *Store) dropReadings() error {
	return errors.Join(s.exec("DELETE FROM marks"), s.exec("DELETE FROM spending"), s.exec("INSERT INTO words (words) VALUES ('delete-all')"))
}
