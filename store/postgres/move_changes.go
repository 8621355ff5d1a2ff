package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/internal/backend"
)

func (m *move) eachChanges(ctx context.Context, after int64, f func([]backend.Change) error) error {
	for {
		changes, err := m.from.Changes(ctx, after, 4096)
		if err != nil || changes == nil {
			return err
		} else if err := f(changes); err != nil {
			return err
		}
		after = changes[len(changes)-1].ID
	}
}

// runs returns the name of the source's feed, how far it has been read, and where its changes are.
func (m *move) runs(ctx context.Context) (feed string, read int64, runs []backend.Run, _ error) {
	first, err := m.from.Changes(ctx, 0, 1)
	if err != nil {
		return "", 0, nil, err
	} else if first != nil {
		feed = text(fmt.Sprint(first[0].Session, " ", first[0].Seq))
	}
	runs, err = collect(ctx, m.conn, pgx.RowToStructByPos[backend.Run], "SELECT after, last, shift FROM moved_changes WHERE feed = $1 ORDER BY last", feed)
	if runs != nil {
		read = runs[len(runs)-1].Last
	}
	return feed, read, slices.DeleteFunc(runs, func(r backend.Run) bool { return r.After == r.Last }), err
}

// copyChanges keeps their ids unless this store has given those out. Their readers move in the same transaction.
func (m *move) copyChanges(ctx context.Context) error {
	feed, read, runs, err := m.runs(ctx)
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, m.conn, func(tx pgx.Tx) error {
		const numberingLock = 2 // that of last_change
		var r backend.Reader
		b := &pgx.Batch{}
		b.Queue("SET LOCAL synchronous_commit = on")
		b.Queue("SELECT pg_advisory_xact_lock($1, $2)", lockClass, numberingLock)
		b.Queue("SELECT last_change()").QueryRow(func(row pgx.Row) error { return row.Scan(&r.Before) })
		if err := tx.SendBatch(ctx, b).Close(); err != nil {
			return err
		}
		var added []backend.Run
		shift := max(r.Before-read, 0)
		r.Last = r.Before
		err := m.eachChanges(ctx, read, func(changes []backend.Change) error {
			var rows [][]any
			for _, c := range changes {
				read = c.ID
				if head, stopped := m.stopped[c.Session]; stopped && (c.Seq > head || c.Type == backend.Deleted) {
					continue
				} else if added == nil || added[len(added)-1].Last != c.ID-1 {
					added = append(added, backend.Run{After: c.ID - 1, Shift: shift})
				}
				added[len(added)-1].Last, r.Last = c.ID, c.ID+shift
				owner, _ := json.Marshal(c.Owner)
				rows = append(rows, []any{r.Last, text(c.Session), c.Seq, text(c.Type), owner, c.Child})
			}
			n, err := tx.CopyFrom(ctx, pgx.Identifier{"changes"}, []string{"id", "session", "seq", "type", "owner", "child"}, pgx.CopyFromRows(rows))
			m.Copied.Changes += n
			return err
		})
		if err != nil {
			return err
		}
		// The empty run is written even if it is there, since a commit that wrote nothing is not synced.
		b, r.Runs = &pgx.Batch{}, slices.Concat(runs, added)
		for _, run := range append(added, backend.Run{After: read, Last: read}) {
			b.Queue("INSERT INTO moved_changes VALUES ($1, $2, $3, $4) ON CONFLICT (feed, after, last) DO UPDATE SET shift = $4", feed, run.After, run.Last, run.Shift)
		}
		if err := tx.SendBatch(ctx, b).Close(); err != nil {
			return err
		}
		return m.copyReaders(ctx, tx, r)
	})
}

func (m *move) verifyChanges(ctx context.Context) error {
	_, _, runs, err := m.runs(ctx)
	if err != nil {
		return err
	}
	for _, run := range runs {
		for after := run.After; after < run.Last; {
			want, err := m.from.Changes(ctx, after, int(min(4096, run.Last-after)))
			if err != nil || want == nil { // as in an older backup of the source
				return err
			}
			got, err := collect(ctx, m.conn, pgx.RowToStructByPos[backend.Change],
				"SELECT id - $1, session, seq, type, owner, child FROM changes WHERE id > $2 ORDER BY id LIMIT $3", run.Shift, after+run.Shift, len(want))
			if err != nil {
				return err
			} else if !slices.Equal(want, got) {
				m.Left = append(m.Left, fmt.Errorf("the changes after %d are not the same in both stores, as when two copies of one home have gone on: webhooks may miss some", after))
				return nil
			}
			after, m.Equal.Changes = want[len(want)-1].ID, m.Equal.Changes+int64(len(want))
		}
	}
	return nil
}
