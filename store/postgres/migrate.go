package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	formatVersion = 1
	// riverVersion is the migration of River's that goes with the format. Its go first, so a database with the format has both.
	riverVersion = 8

	// lockClass is "Pawl". It begins the keys of all advisory locks, here and in the migrations.
	lockClass                  = 0x5061776c
	migrationLock, sweeperLock = 1, 3
)

// ErrNewerFormat means that a later release has upgraded the database.
var ErrNewerFormat = errors.New("it was written by a newer Pawl")

func (s *Store) migrate(ctx context.Context) error {
	if current, err := s.isCurrent(ctx); current || err != nil {
		return err
	}
	// Neither goose nor River waits for a rival.
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock($1, $2)", lockClass, migrationLock); err != nil {
		return err
	}
	if current, err := s.isCurrent(ctx); current || err != nil {
		return err
	}
	if err := makeSchema(ctx, conn); err != nil {
		return err
	}
	queue, err := rivermigrate.New(riverpgxv5.New(s.pool), &rivermigrate.Config{Schema: "pawl", Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := queue.Migrate(ctx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: riverVersion}); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(s.pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

func makeSchema(ctx context.Context, conn *pgx.Conn) error {
	var version int
	var encoding string
	var exists bool
	err := conn.QueryRow(ctx, "SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'), to_regnamespace('pawl') IS NOT NULL").
		Scan(&version, &encoding, &exists)
	switch {
	case err != nil:
		return err
	case version < 14:
		return fmt.Errorf("it is version %d, and Pawl needs 14 or later", version)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("its encoding is %s: create a database with ENCODING 'UTF8'", encoding)
	case exists: // perhaps made for a user who may make none
		return nil
	}
	if _, err = conn.Exec(ctx, "CREATE SCHEMA pawl"); err != nil {
		return fmt.Errorf("%w; let this user own the database, or a schema named pawl", err)
	}
	return nil
}

func (s *Store) isCurrent(ctx context.Context) (bool, error) {
	const noTable = "42P01"
	var version int
	err := s.pool.QueryRow(ctx, "SELECT coalesce(max(version_id), 0) FROM goose_db_version", pgx.QueryExecModeSimpleProtocol).Scan(&version)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == noTable {
		return false, nil
	} else if version > formatVersion {
		return false, fmt.Errorf("%w (format %d; this build reads up to %d) and was left as it is: upgrade Pawl", ErrNewerFormat, version, formatVersion)
	}
	return version == formatVersion, err
}

// Check reports the first log that lacks events.
func (s *Store) Check(ctx context.Context) error {
	damaged, err := collect(ctx, s.pool, pgx.RowTo[string],
		"SELECT session FROM logs WHERE session IS NOT NULL AND head - base <> (SELECT count(*) FROM events WHERE log = id) LIMIT 1")
	if err == nil && damaged != nil {
		err = fmt.Errorf("session %s lacks events; restore the database from a backup", damaged[0])
	}
	return s.explain(err)
}
