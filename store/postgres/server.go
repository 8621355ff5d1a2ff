package postgres

import (
	"bytes"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/heads"
	"github.com/pawl-runtime/pawl/internal/reading"
	"github.com/pawl-runtime/pawl/internal/relay"
	"github.com/pawl-runtime/pawl/store"
)

// Backend returns what Pawl's own server needs of the store. It is no part of the public API.
func (s *Store) Backend() backend.Store { return server{s} }

type server struct{ s *Store }

var _ backend.Cluster = server{}

func (b server) Acquire(ctx context.Context, name string) (store.Lease, error) {
	return b.s.Acquire(ctx, name)
}

func (b server) LastChange(ctx context.Context) (int64, error) {
	return reading.Only(list(ctx, b.s, pgx.RowTo[int64], "SELECT last_change()"))
}

func (b server) WatchChanges() (<-chan int64, func()) { return b.s.Watch(heads.Changes) }

func (b server) Changes(ctx context.Context, after int64, limit int) ([]backend.Change, error) {
	if last, err := b.LastChange(ctx); err != nil || last <= after {
		return nil, err
	}
	return list(ctx, b.s, pgx.RowToStructByPos[backend.Change], "SELECT id, session, seq, type, owner, child FROM changes WHERE id > $1 ORDER BY id LIMIT $2", after, limit)
}

func records(ctx context.Context, q querier, kind, from string, limit int) ([]backend.Record, error) {
	return collect(ctx, q, func(row pgx.CollectableRow) (r backend.Record, err error) {
		var id []byte
		err = row.Scan(&id, &r.Version, &r.Data)
		r.ID = string(id)
		return r, err
	}, "SELECT id, version, data FROM records WHERE kind = $1 AND id >= $2 ORDER BY id LIMIT $3", kind, append([]byte{}, from...), limit)
}

func (b server) Records(ctx context.Context, kind, from string, limit int) (found []backend.Record, err error) {
	err = b.s.try(ctx, func(ctx context.Context, _ bool) (err error) {
		found, err = records(ctx, b.s.pool, kind, from, limit)
		return err
	})
	return found, err
}

func (b server) PutRecord(ctx context.Context, kind string, r backend.Record) error {
	query := "UPDATE records SET version = $3::bigint + 1, data = $4 WHERE kind = $1 AND id = $2 AND version = $3"
	if r.Version == 0 {
		query = "INSERT INTO records VALUES ($1, $2, $3::bigint + 1, $4) ON CONFLICT DO NOTHING"
	}
	return b.s.try(ctx, func(ctx context.Context, unsure bool) error {
		tag, err := b.s.pool.Exec(ctx, query, kind, append([]byte{}, r.ID...), r.Version, r.Data)
		if err != nil || tag.RowsAffected() > 0 {
			return err
		} else if !unsure {
			return store.ErrConflict
		}
		// A conflict would have the caller make its change once more, perhaps on top of itself.
		switch found, err := records(ctx, b.s.pool, kind, r.ID, 1); {
		case err != nil:
			return err
		case found == nil || found[0].ID != r.ID || found[0].Version != r.Version+1:
			return errors.New("the connection broke, and the change may or may not have been made")
		case !bytes.Equal(found[0].Data, r.Data):
			return store.ErrConflict
		}
		return nil
	})
}

func (b server) DeleteRecord(ctx context.Context, kind, id string) error {
	return b.s.try(ctx, func(ctx context.Context, unsure bool) error {
		tag, err := b.s.pool.Exec(ctx, "DELETE FROM records WHERE kind = $1 AND id = $2", kind, append([]byte{}, id...))
		if err == nil && tag.RowsAffected() == 0 && !unsure {
			return store.ErrNotFound
		}
		return err
	})
}

// recordsIn reads records in a transaction, which must not wait for a second connection.
type recordsIn struct {
	server
	tx pgx.Tx
}

func (r recordsIn) Records(ctx context.Context, kind, from string, limit int) ([]backend.Record, error) {
	return records(ctx, r.tx, kind, from, limit)
}

// Relay returns what carries live fragments between processes.
func (b server) Relay() *relay.Relay { return b.s.relay }
