// Package sqlite keeps logs in one SQLite file, which any number of processes
// on one machine can share.
//
// Beside the file it keeps SQLite's -wal and -shm files and a directory of
// locks, so the file must be on a local disk.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/pawl-runtime/pawl/store"
)

// Memory is the path of a store that touches no disk, and ends when it is closed.
const Memory = ":memory:"

// A Store is an open database.
type Store struct {
	path   string
	leases leases
	wal    walSyncer
	watch  watchers

	// SQLite has one writer at a time, so one connection loses little, and
	// spares each transaction the pool and the parsing of its statements.
	mu    sync.Mutex
	db    *sql.DB
	conn  *sql.Conn
	stmts map[string]*sql.Stmt

	latest location // of the last append; a guess, since another process may have deleted that log
}

var _ store.Store = (*Store)(nil)

// Open opens the database at path, creating or upgrading it if need be. A file
// that is damaged, is not Pawl's, or comes from a newer release is refused and
// left as it is.
func Open(ctx context.Context, path string) (*Store, error) {
	s := &Store{path: path, stmts: map[string]*sql.Stmt{}}
	if err := s.open(ctx); err != nil {
		_ = s.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *Store) open(ctx context.Context) (err error) {
	dsn := Memory
	if s.path != Memory {
		if s.path, err = create(s.path); err != nil {
			return err
		}
		s.leases.dir, s.wal.path = s.path+"-locks", s.path+"-wal"
		dsn = (&url.URL{Scheme: "file", Path: s.path}).String()
	}
	if s.db, err = sql.Open("sqlite", dsn+"?_pragma=busy_timeout(30000)"); err != nil {
		return err
	}
	s.db.SetMaxOpenConns(1)
	if err := s.migrate(ctx); err != nil {
		return err
	}
	// Commits do not sync; Append does when asked, outside the write lock.
	// Deleted sessions are overwritten, since they may hold what should not linger.
	const pragmas = `PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
		PRAGMA cache_size = -1000; PRAGMA journal_size_limit = 8388608`
	if _, err := s.db.ExecContext(ctx, pragmas); err != nil {
		return err
	}
	s.conn, err = s.db.Conn(ctx)
	return err
}

// create makes sure that the file exists and that only its owner can read it,
// and returns the path by which every process knows it.
func create(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return path, err
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return path, err
	}
	// Closing any descriptor of a file drops the process's POSIX locks on it,
	// SQLite's too. So the file is closed before it gets its name.
	f, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return path, err
	}
	defer os.Remove(f.Name())
	if err := f.Close(); err != nil {
		return path, err
	}
	_ = os.Link(f.Name(), path) // if it exists by now, or the disk has no links, SQLite copes
	return path, nil
}

// Close releases the store's leases and closes the database.
func (s *Store) Close() error {
	s.watch.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leases.releaseAll()
	if s.db == nil {
		return nil
	}
	for _, stmt := range s.stmts {
		_ = stmt.Close()
	}
	if s.conn != nil {
		_ = s.conn.Close()
	}
	err := s.db.Close()
	s.db = nil
	s.wal.close()
	return err
}

// use runs f with the connection to itself. Statements are short, so ctx is
// checked before f and does not interrupt it.
func (s *Store) use(ctx context.Context, f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.db == nil {
		return s.explain(os.ErrClosed)
	}
	return s.explain(f())
}

// transact runs f in a write transaction.
func (s *Store) transact(ctx context.Context, f func() error) error {
	return s.use(ctx, func() error {
		if err := s.exec("BEGIN IMMEDIATE"); err != nil {
			return err
		}
		err := f()
		if err == nil {
			err = s.exec("COMMIT")
		}
		if err != nil {
			_ = s.exec("ROLLBACK") // fails if SQLite has rolled back by itself
		}
		return err
	})
}

func (s *Store) prepare(query string) (*sql.Stmt, error) {
	stmt, ok := s.stmts[query]
	if ok {
		return stmt, nil
	}
	stmt, err := s.conn.PrepareContext(context.Background(), query)
	if err == nil {
		s.stmts[query] = stmt
	}
	return stmt, err
}

func (s *Store) exec(query string, args ...any) error {
	stmt, err := s.prepare(query)
	if err == nil {
		_, err = stmt.Exec(args...)
	}
	return err
}

// errEnough ends [Store.each] early, and is no error.
var errEnough = errors.New("enough rows")

// each calls f for each row of a query.
func (s *Store) each(query string, args []any, f func(*sql.Rows) error) error {
	stmt, err := s.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := f(rows); errors.Is(err, errEnough) {
			break
		} else if err != nil {
			return err
		}
	}
	return rows.Err()
}

// row scans the only row of a query, or returns store.ErrNotFound.
func (s *Store) row(query string, arg any, dest ...any) error {
	found := false
	err := s.each(query, []any{arg}, func(r *sql.Rows) error {
		found = true
		return r.Scan(dest...)
	})
	if err == nil && !found {
		return store.ErrNotFound
	}
	return err
}

// explain names the file, and the way out where there is one.
func (s *Store) explain(err error) error {
	switch {
	case err == nil, errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrConflict),
		errors.Is(err, store.ErrFenced), errors.Is(err, store.ErrNameTaken), errors.Is(err, store.ErrHeld):
		return err
	}
	advice := ""
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case sqlite3.SQLITE_FULL:
			advice = "; the disk is full: free some space"
		case sqlite3.SQLITE_IOERR:
			advice = "; the disk may be full or failing, or a file size limit was reached"
		case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
			advice = "; the file and its directory must be writable"
		case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
			advice = "; it was left as it is: restore it from a backup, or move it away to start afresh"
		}
	} else if _, ok := errors.AsType[*os.PathError](err); ok {
		advice = "; its directory must be writable, on a disk with free space"
	}
	return fmt.Errorf("%s: %w%s", s.path, err, advice)
}
