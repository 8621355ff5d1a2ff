package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/internal/backend"
)

// moveLock is in the class of lockClass.
const moveLock = 10

// A move is one run of [backend.Destination.MoveIn], on a connection of its own.
type move struct {
	backend.Moved
	conn    *pgx.Conn
	from    backend.Snapshot
	readers backend.Readers
	// stopped has the sessions whose changes are not to be copied beyond a seq.
	stopped map[string]int64
	// alike has how far the logs that forks begin with are known to be equal, so that many forks cost one reading.
	alike map[[2]int64]int64
}

var _ backend.Destination = server{}

func (b server) MoveIn(ctx context.Context, from backend.Snapshot, readers backend.Readers) (backend.Moved, error) {
	conn, err := pgx.ConnectConfig(ctx, b.s.pool.Config().ConnConfig)
	if err != nil {
		return backend.Moved{}, b.s.explain(err)
	}
	defer conn.Close(ctx)
	m := &move{conn: conn, from: from, readers: readers, stopped: map[string]int64{}, alike: map[[2]int64]int64{}}
	if err = m.run(ctx); err != nil {
		err = fmt.Errorf("copy to %s: %w", b.s, err)
	}
	return m.Moved, err
}

// run has each thing arrive after what it refers to, since workers may be looking on.
func (m *move) run(ctx context.Context) error {
	// The commit of the changes is synced, and with it all before. Plans are made while the tables are still empty.
	_, err := m.conn.Exec(ctx, fmt.Sprintf(`SELECT pg_advisory_lock(%d, %d);
		SET synchronous_commit = off; SET idle_in_transaction_session_timeout = '1min'; SET enable_seqscan = off`, lockClass, moveLock))
	if err != nil {
		return err
	}
	kinds, err := m.kinds(ctx)
	if err != nil {
		return err
	}
	// A worker cancels a queued turn whose sender it does not know, or which is over the ceiling.
	isEarly := func(kind string) bool {
		return slices.Contains([]string{backend.ProjectKind, "bounds", "user", "key", "ceiling"}, kind)
	}
	early := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return !isEarly(kind) })
	late := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return isEarly(kind) || kind == m.readers.Kind || kind == bellKind })
	for _, step := range []func(context.Context) error{
		func(ctx context.Context) error { return m.copyKinds(ctx, early) },
		m.deleteSessions, // which frees their names
		m.copySessions,
		m.orderRequests,
		func(ctx context.Context) error { return m.copyKinds(ctx, late) },
		m.copyChanges,
		func(ctx context.Context) error { return m.copyKinds(ctx, []string{bellKind}) },
		m.verifyChanges,
		func(ctx context.Context) error { return m.verifyRecords(ctx, kinds) },
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if m.Copied.Events > 0 {
		_, err = m.conn.Exec(ctx, "ANALYZE logs, events, sessions, requests, changes")
	}
	return err
}

// orderRequests has the open ones listed oldest first, although they came a session at a time.
func (m *move) orderRequests(ctx context.Context) error {
	type request struct {
		ID    string
		Place int64
	}
	open, err := collect(ctx, m.conn, pgx.RowToStructByPos[request], "SELECT id, place FROM requests JOIN events USING (log, seq) WHERE decision IS NULL ORDER BY time, place")
	if err != nil || slices.IsSortedFunc(open, func(a, b request) int { return int(a.Place - b.Place) }) {
		return err
	}
	b := &pgx.Batch{}
	for _, r := range open {
		b.Queue("UPDATE requests SET place = DEFAULT WHERE id = $1", r.ID)
	}
	return m.conn.SendBatch(ctx, b).Close()
}
