package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

const (
	beatEvery = 2 * time.Second
	// The database counts a holder alive for leaseFor after a heartbeat. The holder gives up sooner, by its own clock.
	leaseFor, trustFor = 10 * time.Second, 9 * time.Second
)

var errExpired = fmt.Errorf("the database did not hear from this process in time, so its leases have ended: %w", store.ErrFenced)

// A line is the one connection on which a process listens, and shows that it is alive.
// It is opened for the first lease or watcher, so a command that only reads has none.
type line struct {
	mu      sync.Mutex
	holder  *holder
	renewed chan struct{} // closed when there is a new holder; nil until the line is opened
	about   backend.Process
	leases  map[string]*lease
}

// A holder is this process for as long as its heartbeats are unbroken. All its leases end with it.
type holder struct {
	id    int64
	ctx   context.Context
	lose  context.CancelCauseFunc
	timer *time.Timer

	mu    sync.Mutex
	until time.Time
}

func (h *holder) extend(beat time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.until = beat.Add(trustFor)
	h.timer.Reset(time.Until(h.until))
}

// isLost asks the clocks, since the timer may be late after a freeze, and stands still while a machine sleeps.
func (h *holder) isLost() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if now := time.Now(); now.After(h.until) || now.Round(0).After(h.until) {
		h.lose(errExpired)
	}
	return h.ctx.Err() != nil
}

// openLine returns the holder, or else a channel that is closed when there may be one.
func (s *Store) openLine() (*holder, <-chan struct{}) {
	l := &s.line
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renewed == nil && s.ctx.Err() == nil {
		l.renewed = make(chan struct{})
		s.chores.Go(s.keepLine)
		s.chores.Go(s.poll)
		s.chores.Go(func() { s.relay.Run(s.ctx, s.broadcast) })
	}
	if l.holder == nil || l.holder.isLost() {
		return nil, l.renewed
	}
	return l.holder, nil
}

func (s *Store) holder(ctx context.Context) (*holder, error) {
	for giveUp := time.After(patience); ; {
		h, renewed := s.openLine()
		if h != nil {
			return h, nil
		}
		select {
		case <-renewed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-s.ctx.Done():
			return nil, s.explain(errClosed)
		case <-giveUp:
			return nil, s.explain(errors.New("it takes no connection for heartbeats: see that it is up, writable, and below max_connections"))
		}
	}
}

func (s *Store) keepLine() {
	for s.ctx.Err() == nil {
		if conn, err := pgx.ConnectConfig(s.ctx, s.pool.Config().ConnConfig); err == nil {
			_ = s.useLine(conn) // whatever broke it, the remedy is another
			s.hangUp(conn)
		}
		_ = sleep.For(s.ctx, 100*time.Millisecond)
	}
}

func (s *Store) hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.ctx.Err() != nil { // which releases all leases before Close returns
		_, _ = conn.Exec(ctx, "DELETE FROM holders WHERE name = $1", s.name)
	}
	_ = conn.Close(ctx)
}

func (s *Store) useLine(conn *pgx.Conn) error {
	for first := true; ; first = false {
		if err := s.beat(conn, first); err != nil {
			return err
		}
		if first { // hints were missed meanwhile
			s.relay.Connected()
			sleep.Wake(s.poke)
		}
		if err := s.listen(conn); err != nil {
			return err
		}
	}
}

// listen returns when the next heartbeat is due.
func (s *Store) listen(conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(s.ctx, beatEvery)
	defer cancel()
	for ctx.Err() == nil {
		if n, err := conn.WaitForNotification(ctx); err == nil {
			s.hear(n.Payload)
		} else if ctx.Err() == nil {
			return err
		}
	}
	return s.ctx.Err()
}

// Whoever beats also buries. A frozen process keeps its connections, and with them locks and unread notifications.
const bury = `WITH dead AS (DELETE FROM holders WHERE id IN (SELECT id FROM holders WHERE expires < now() FOR UPDATE SKIP LOCKED) RETURNING name)
	SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN dead ON application_name = name WHERE usename = current_user AND name <> $1`

func (s *Store) beat(conn *pgx.Conn, first bool) error {
	ctx, cancel := context.WithTimeout(s.ctx, trustFor/2)
	defer cancel()
	if first {
		if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
			return err
		}
	}
	if h, _ := s.openLine(); h != nil {
		sent, renewed := time.Now(), false
		b := &pgx.Batch{}
		if first {
			b.Queue("SELECT pg_advisory_lock($1)", lockClass<<32+h.id)
		}
		b.Queue(`WITH mine AS (UPDATE holders SET boot = pg_postmaster_start_time(), seen = now(), expires = now() + $2, about = $3
			WHERE id = $1 AND expires > clock_timestamp() RETURNING 1) SELECT EXISTS (SELECT FROM mine)`, h.id, leaseFor, s.about()).
			QueryRow(func(row pgx.Row) error { return row.Scan(&renewed) })
		b.Queue(bury, s.name)
		err := conn.SendBatch(ctx, b).Close()
		if first && err == nil {
			err = s.line.confirm(ctx, conn, h)
		}
		if err != nil {
			return err
		} else if renewed && !h.isLost() {
			h.extend(sent)
			return nil
		}
		h.lose(errExpired)
	}
	return s.enrol(ctx, conn)
}

// enrol makes a new holder.
func (s *Store) enrol(ctx context.Context, conn *pgx.Conn) error {
	h, sent := &holder{}, time.Now()
	b := &pgx.Batch{}
	b.Queue("SELECT pg_advisory_unlock_all()")
	b.Queue("DELETE FROM holders WHERE name = $1", s.name)
	b.Queue(`INSERT INTO holders (name, about, boot, seen, expires) VALUES ($1, $2, pg_postmaster_start_time(), now(), now() + $3)
		RETURNING id, pg_advisory_lock($4 + id)`, s.name, s.about(), leaseFor, int64(lockClass<<32)).
		QueryRow(func(row pgx.Row) error { return row.Scan(&h.id, nil) })
	if err := conn.SendBatch(ctx, b).Close(); err != nil {
		return err
	}
	h.ctx, h.lose = context.WithCancelCause(s.ctx)
	h.timer = time.AfterFunc(trustFor, func() { h.lose(errExpired) })
	h.extend(sent)

	l := &s.line
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.renewed)
	l.holder, l.renewed = h, make(chan struct{})
	return nil
}

func (s *Store) about() string {
	s.line.mu.Lock()
	p := s.line.about
	s.line.mu.Unlock()
	p.Host, _ = os.Hostname()
	p.ID, p.PID, p.Started = s.name, os.Getpid(), s.started
	encoded, _ := json.Marshal(p)
	return string(encoded)
}
