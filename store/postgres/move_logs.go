package postgres

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/reading"
)

func hashOf(e backend.StoredEvent) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %s %s %s", e.Seq, e.Time.UnixMicro(), e.Type, e.Turn, e.Data))
	return sum[:]
}

// extend adds a log's events from here.head up to a seq, a page at a time. Only a session's are indexed.
func (m *move) extend(ctx context.Context, tx pgx.Tx, l backend.Log, here logRow, upTo int64, f *family) error {
	for here.head < upTo {
		stored, err := m.from.Events(ctx, l.ID, here.head, upTo)
		if err != nil {
			return err
		}
		var (
			events       []event.Event
			times        []time.Time
			types, turns []string
			data         [][]byte
		)
		for _, row := range stored {
			e, err := storedEvent(row).decode(l.Session)
			if err != nil {
				return err
			}
			events, times, types, turns, data = append(events, e), append(times, row.Time), append(types, row.Type), append(turns, row.Turn), append(data, row.Data)
		}
		b, last := &pgx.Batch{}, stored[len(stored)-1]
		b.Queue(`INSERT INTO events SELECT $1, $2::bigint + n, time, type, turn, data
			FROM unnest($3::timestamptz[], $4::text[], $5::text[], $6::bytea[]) WITH ORDINALITY AS e (time, type, turn, data, n)`, here.id, here.head, times, types, turns, data)
		b.Queue("UPDATE logs SET head = $2, updated = $3, parent = $4, base = $5 WHERE id = $1", here.id, last.Seq, last.Time, here.parent, here.base)
		b.Queue("INSERT INTO moved_logs VALUES ($1, nullif($2, ''), $3, $4) ON CONFLICT (log) DO UPDATE SET head = $3", here.id, text(l.Session), last.Seq, hashOf(stored[0]))
		if l.Session != "" && reading.ChangeSummary(events) {
			_, summary, err := index(b, here, events)
			if err != nil {
				return fmt.Errorf("%w: %w", err, reading.ErrDamaged)
			}
			here.summary, _ = json.Marshal(summary)
		}
		if err := tx.SendBatch(ctx, b).Close(); err != nil {
			return err
		}
		here.head, f.events = last.Seq, f.events+int64(len(stored))
	}
	return nil
}

// copyPrefix returns a log here that has the events of the source's up to a seq, for a fork to begin with.
// If the parent is deleted on either side, or has gone another way here, that is a log with no session.
func (m *move) copyPrefix(ctx context.Context, tx pgx.Tx, id, upTo int64, f *family) (int64, error) {
	l, err := m.from.Log(ctx, id)
	if err != nil {
		return 0, err
	}
	first, err := m.from.Events(ctx, id, l.Base, l.Base+1)
	if err != nil {
		return 0, err
	}
	candidates, err := collect(ctx, tx, pgx.RowTo[int64], `SELECT id FROM moved_logs JOIN logs ON id = log WHERE first = $1
		ORDER BY moved_logs.session = $2 DESC NULLS LAST, id FOR NO KEY UPDATE OF logs`, hashOf(first[0]), text(l.Session))
	if err != nil {
		return 0, err
	}
	l.Session = ""
	for _, id := range candidates {
		here, deleted, err := m.logHere(ctx, id)
		if err != nil {
			return 0, err
		} else if here.head < upTo && !deleted {
			continue
		}
		if same, err := m.isSamePrefix(ctx, l, here, min(here.head, upTo)); err != nil {
			return 0, err
		} else if !same {
			continue
		} else if here.head >= upTo {
			return id, nil
		}
		if _, err := tx.Exec(ctx, "UPDATE marks SET seq = least(seq, $2) WHERE log = $1", id, here.head); err != nil {
			return 0, err
		}
		return id, m.extend(ctx, tx, l, here, upTo, f)
	}
	here := logRow{base: l.Base, head: l.Base}
	if l.Base > 0 {
		if here.parent, err = m.copyPrefix(ctx, tx, l.Parent, l.Base, f); err != nil {
			return 0, err
		}
	}
	if err := tx.QueryRow(ctx, "INSERT INTO logs DEFAULT VALUES RETURNING id").Scan(&here.id); err != nil {
		return 0, err
	}
	return here.id, m.extend(ctx, tx, l, here, upTo, f)
}

// logHere gives as the head the last event that is left, since a deleted log keeps only what forks need.
func (m *move) logHere(ctx context.Context, id int64) (l logRow, deleted bool, err error) {
	err = m.conn.QueryRow(ctx, "SELECT id, parent, base, coalesce((SELECT max(seq) FROM events WHERE log = $1), base), session IS NULL FROM logs WHERE id = $1", id).
		Scan(&l.id, &l.parent, &l.base, &l.head, &deleted)
	return l, deleted, err
}

func (m *move) isSamePrefix(ctx context.Context, l backend.Log, here logRow, upTo int64) (same bool, err error) {
	pair := [2]int64{l.ID, here.id}
	if m.alike[pair] >= upTo {
		return here.head >= upTo, nil
	} else if same, err = m.isSame(ctx, l, here, upTo); same {
		m.alike[pair] = upTo
	}
	return same, err
}

// isSame reads a log on both sides up to a seq, with what it has from its ancestors, and compares every byte.
func (m *move) isSame(ctx context.Context, l backend.Log, here logRow, upTo int64) (bool, error) {
	if l.Base != here.base {
		return false, nil
	} else if l.Base > 0 {
		parent, err := m.from.Log(ctx, l.Parent)
		if err != nil {
			return false, err
		}
		parentHere, _, err := m.logHere(ctx, here.parent)
		if err != nil {
			return false, err
		}
		if same, err := m.isSamePrefix(ctx, parent, parentHere, l.Base); !same {
			return false, err
		}
	}
	for after := max(l.Base, m.alike[[2]int64{l.ID, here.id}]); after < upTo; {
		want, err := m.from.Events(ctx, l.ID, after, upTo)
		if err != nil {
			return false, err
		}
		var e backend.StoredEvent
		equal, last := 0, want[len(want)-1].Seq
		rows, _ := m.conn.Query(ctx, "SELECT seq, time, type, turn, data FROM events WHERE log = $1 AND seq > $2 AND seq <= $3", here.id, after, last)
		_, err = pgx.ForEachRow(rows, []any{&e.Seq, &e.Time, &e.Type, &e.Turn, &e.Data}, func() error {
			if w := want[e.Seq-after-1]; e.Time.Equal(w.Time) && e.Type == w.Type && e.Turn == w.Turn && bytes.Equal(e.Data, w.Data) {
				equal++
			}
			return nil
		})
		if err != nil || equal < len(want) {
			return false, err
		}
		after = last
	}
	return true, nil
}
