package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/pressly/goose/v3"
	"golang.org/x/sys/unix"
)

// Each migration ends by setting user_version to its number. Opening an
// up-to-date file then costs one read of its header, and no work by goose.
//
//go:embed migrations/*.sql
var migrations embed.FS

const (
	formatVersion = 4
	applicationID = 0x5061776c
)

// ErrNewerFormat means that a later release has upgraded the database.
var ErrNewerFormat = errors.New("it was written by a newer Pawl")

func (s *Store) migrate(ctx context.Context) error {
	if current, err := s.isCurrent(ctx); current || err != nil {
		return err
	}
	if s.path != Memory {
		// Neither goose nor a change of journal mode waits for a rival.
		unlock, err := lockDir(s.leases.dir)
		if err != nil {
			return err
		}
		defer unlock()
		if current, err := s.isCurrent(ctx); current || err != nil {
			return err
		}
		if _, err := s.db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
			return err
		}
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

func (s *Store) isCurrent(ctx context.Context) (bool, error) {
	var version, app, foreignTables int
	// goose commits its own table before the first migration.
	err := s.db.QueryRowContext(ctx, `SELECT user_version, application_id,
		(SELECT count(*) FROM sqlite_schema WHERE name NOT IN ('goose_db_version', 'sqlite_sequence'))
		FROM pragma_user_version, pragma_application_id`).Scan(&version, &app, &foreignTables)
	switch {
	case err != nil:
		return false, err
	case app != applicationID && (app != 0 || version != 0 || foreignTables > 0):
		return false, errors.New("it is another program's database; give Pawl a file of its own")
	case version > formatVersion:
		return false, fmt.Errorf("%w (format %d; this build reads up to %d) and was left as it is: upgrade Pawl",
			ErrNewerFormat, version, formatVersion)
	}
	return version == formatVersion, nil
}

// Check reads the whole file, and reports the first damage that it finds.
func (s *Store) Check(ctx context.Context) error {
	return s.use(ctx, func() error {
		return s.each("PRAGMA quick_check(1)", nil, func(r *sql.Rows) error {
			var verdict string
			if err := r.Scan(&verdict); err != nil || verdict == "ok" {
				return err
			}
			return fmt.Errorf("it is damaged (%s); restore it from a backup", verdict)
		})
	})
}

// lockDir waits for an exclusive lock on a directory, which it makes if need be.
func lockDir(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := flock(f, unix.LOCK_EX); err != nil {
		_ = f.Close()
		return nil, err
	}
	return func() { _ = f.Close() }, nil
}
