package sqlite

import (
	"context"
	"database/sql"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

func (b server) Records(ctx context.Context, kind, from string, limit int) (records []backend.Record, err error) {
	err = b.s.use(ctx, func() error {
		return b.s.each("SELECT id, version, data FROM records WHERE kind = ? AND id >= ? ORDER BY id LIMIT ?", []any{kind, from, limit}, func(r *sql.Rows) error {
			var one backend.Record
			err := r.Scan(&one.ID, &one.Version, &one.Data)
			records = append(records, one)
			return err
		})
	})
	return records, err
}

func (b server) PutRecord(ctx context.Context, kind string, r backend.Record) error {
	query := "UPDATE records SET version = ?3 + 1, data = ?4 WHERE kind = ?1 AND id = ?2 AND version = ?3"
	if r.Version == 0 {
		query = "INSERT OR IGNORE INTO records VALUES (?1, ?2, ?3 + 1, ?4)"
	}
	return b.write(ctx, store.ErrConflict, query, kind, r.ID, r.Version, string(r.Data))
}

func (b server) DeleteRecord(ctx context.Context, kind, id string) error {
	return b.write(ctx, store.ErrNotFound, "DELETE FROM records WHERE kind = ? AND id = ?", kind, id)
}

// write returns none if the statement changes no row.
func (b server) write(ctx context.Context, none error, query string, args ...any) error {
	err := b.s.transact(ctx, func() error {
		err := b.s.each(query+" RETURNING 1", args, func(*sql.Rows) error {
			none = nil
			return nil
		})
		if err != nil {
			return err
		}
		return none
	})
	if err != nil {
		return err
	}
	return b.s.explain(b.s.wal.sync())
}
