package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup writes the store as it is at one instant to a new file, which [Open] takes as it is. Other
// processes go on writing meanwhile. The file has its name only once it is whole and checked.
func (s *Store) Backup(ctx context.Context, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return &fs.PathError{Op: "back up to", Path: path, Err: fs.ErrExist}
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), ".pawl-backup-*")
	if err != nil {
		return fmt.Errorf("back up to %s: %w", path, errors.Unwrap(err))
	}
	defer os.RemoveAll(dir)
	draft, err := create(filepath.Join(dir, "pawl.db"))
	if err != nil {
		return err
	}
	err = s.use(ctx, func() error {
		_, err := s.conn.ExecContext(ctx, "VACUUM INTO ?", draft)
		return err
	})
	if err != nil {
		return err
	}
	written, err := Open(ctx, draft)
	if err != nil {
		return err
	}
	// The copy has SQLite's default journal, which the store's syncs do not cover.
	_, err = written.conn.ExecContext(ctx, "PRAGMA journal_mode = WAL")
	if err := errors.Join(err, written.Check(ctx), written.Close(), syncPath(draft)); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
