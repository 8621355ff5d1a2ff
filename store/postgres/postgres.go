// Package postgres keeps logs in PostgreSQL 14 or later, which processes on any number of machines can share.
//
// All of it is in the schema pawl. A step costs two round trips, and every commit is synced. Leases run on the
// database's clock, and outlast a restart of the database that takes a few seconds, as calls to the store do.
// It needs LISTEN and session locks, so a pooler in between must keep sessions.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pawl-runtime/pawl/internal/heads"
	"github.com/pawl-runtime/pawl/internal/relay"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

const (
	defaultConnections = 8
	connectWithin      = 5 * time.Second
	// patience is how long a call waits for a database that is away, and tryWithin how long for one that says nothing.
	patience, tryWithin = 10 * time.Second, time.Minute
)

// A process that is frozen must not keep its row locks, and no setting may make a commit less than durable.
const sessionSettings = `SET search_path = pawl; SET idle_in_transaction_session_timeout = '5s'; SET jit = off;
	SET default_transaction_isolation = 'read committed';
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// ErrURL means that the database's address cannot be read.
var ErrURL = errors.New("it is not a PostgreSQL URL such as postgres://user:password@host:5432/database")

var errClosed = errors.New("the store is closed")

// A Store is an open database.
type Store struct {
	pool    *pgxpool.Pool
	name    string // of this process, among all that use the database
	where   string
	line    line
	watch   heads.Watchers
	poke    chan struct{} // has the watched heads read
	relay   *relay.Relay
	jobs    jobs
	started time.Time

	ctx    context.Context // ends when the store is closed
	close  context.CancelCauseFunc
	chores sync.WaitGroup
}

var _ store.Store = (*Store)(nil)

// Open connects to the database at a URL, and creates or upgrades its tables if need be. Any number of
// processes may do that at once. One from a newer release is refused and left as it is.
// The URL is as for libpq, and its pool_max_conns, 8 by default, bounds the connections for queries.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, ErrURL // since its own words may quote the password
	}
	c := config.ConnConfig
	s := &Store{
		name: "pawl-" + strings.ToLower(rand.Text()[:12]), where: net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))) + "/" + c.Database,
		poke: make(chan struct{}, 1), started: time.Now().UTC(),
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	if c.ConnectTimeout == 0 {
		c.ConnectTimeout = connectWithin
	}
	c.RuntimeParams["application_name"], c.RuntimeParams["client_encoding"] = s.name, "UTF8"
	c.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error { return conn.Exec(ctx, sessionSettings).Close() }
	s.ctx, s.close = context.WithCancelCause(context.Background())
	s.relay = relay.New(s)
	if s.pool, err = pgxpool.NewWithConfig(s.ctx, config); err != nil {
		return nil, s.explain(err)
	}
	if err := s.migrate(ctx); err != nil {
		_ = s.Close()
		return nil, s.explain(shorten(err))
	}
	return s, nil
}

// shorten leaves the cause of a failure to connect, which otherwise lists each way that was tried.
func shorten(err error) error {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); !ok {
		return err
	} else if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fmt.Errorf("%w; check the user, the password and the database in the URL", refusal)
	} else if dial, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%w; see that it is up, and check the host and the port in the URL", dial)
	}
	return err
}

// String names the database, without its user and password.
func (s *Store) String() string { return "PostgreSQL at " + s.where }

// Close releases the store's leases and closes its connections.
func (s *Store) Close() error {
	s.line.mu.Lock() // so that no chore starts after the wait
	s.close(errClosed)
	s.line.mu.Unlock()
	s.chores.Wait()
	s.pool.Close()
	return nil
}

// try runs f until it does not fail for want of the database, for a while. f is told if an earlier run may have committed.
func (s *Store) try(ctx context.Context, f func(ctx context.Context, unsure bool) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(errClosed) })()
	began, pause := time.Now(), 5*time.Millisecond
	for unsure := false; ; unsure = true {
		once, done := context.WithTimeout(ctx, tryWithin)
		err := f(once, unsure)
		done()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !isPassing(err) || time.Since(began) > patience:
			return s.explain(err)
		}
		pause = min(2*pause, 250*time.Millisecond)
		_ = sleep.For(ctx, pause)
	}
}

// isPassing reports whether an error is that of a lost connection, a database that is restarting, or a race.
func isPassing(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		const idleTransaction, deadlock, crowded, readOnly = "25P03", "40P01", "53300", "25006"
		return strings.HasPrefix(e.Code, "08") || strings.HasPrefix(e.Code, "57P") || slices.Contains([]string{idleTransaction, deadlock, crowded, readOnly}, e.Code)
	}
	_, network := errors.AsType[net.Error](err)
	_, connect := errors.AsType[*pgconn.ConnectError](err)
	return network || connect || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrConnClosed) || pgconn.SafeToRetry(err)
}

// explain names the database in an error that is not one of the contract's.
func (s *Store) explain(err error) error {
	for _, known := range []error{nil, store.ErrNotFound, store.ErrConflict, store.ErrNameTaken, store.ErrHeld, store.ErrFenced} {
		if errors.Is(err, known) {
			return err
		}
	}
	return fmt.Errorf("%s: %w", s, err)
}

func (s *Store) transact(ctx context.Context, f func(ctx context.Context, tx pgx.Tx, unsure bool) error) error {
	return s.try(ctx, func(ctx context.Context, unsure bool) error {
		return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return f(ctx, tx, unsure) })
	})
}

// A querier is the pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// collect runs a query once, and list as [Store.try] does.
func collect[T any](ctx context.Context, q querier, scan pgx.RowToFunc[T], query string, args ...any) ([]T, error) {
	rows, _ := q.Query(ctx, query, args...) // which the rows report
	return pgx.AppendRows([]T(nil), rows, scan)
}

func list[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], query string, args ...any) (all []T, err error) {
	err = s.try(ctx, func(ctx context.Context, _ bool) (err error) {
		all, err = collect(ctx, s.pool, scan, query, args...)
		return err
	})
	return all, err
}

// text replaces what PostgreSQL refuses in one. It is for what is only looked up or filtered by.
func text(s string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\uFFFD"), "\uFFFD")
}
