package postgres

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/store"
)

type lease struct {
	store   *Store
	holder  *holder
	session string
	fence   int64
	granted bool // from the database's answer until the release begins; under the line's mutex
}

var _ store.ExpiringLease = (*lease)(nil)

// Acquire implements [store.Store]. The lease is a [store.ExpiringLease]. It ends when the database sees the
// connection of this process close, and otherwise ten seconds after the last heartbeat.
func (s *Store) Acquire(ctx context.Context, session string) (store.Lease, error) {
	h, err := s.holder(ctx)
	if err != nil {
		return nil, err
	}
	l := &lease{store: s, holder: h, session: text(session)}
	if !s.line.reserve(l) {
		return nil, store.ErrHeld
	}
	// Not under ctx, or the lease might be taken with nobody to release it. One that this holder has is left from such a try.
	fences, err := list(h.ctx, s, pgx.RowTo[int64], `INSERT INTO logs (session, fence, holder) VALUES ($1, nextval('fences'), $2)
		ON CONFLICT (session) DO UPDATE SET fence = nextval('fences'), holder = $2 WHERE logs.holder = $2 OR NOT is_live(logs.holder)
		RETURNING fence`, l.session, h.id)
	if len(fences) == 0 {
		if s.line.free(l); isPassing(err) {
			h.lose(errExpired)
		}
		return nil, cmp.Or(err, store.ErrHeld)
	}
	l.fence = fences[0]
	s.line.grant(l, true)
	return l, nil
}

func (l *line) reserve(one *lease) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.leases[one.session] != nil {
		return false // even if it is lost: its work may not have stopped yet
	} else if l.leases == nil {
		l.leases = map[string]*lease{}
	}
	l.leases[one.session] = one
	return true
}

func (l *line) grant(one *lease, granted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	one.granted = granted
}

// fences returns those of a holder's leases.
func (l *line) fences(h *holder) (fences []int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, one := range l.leases {
		if one.granted && one.holder == h {
			fences = append(fences, one.fence)
		}
	}
	return fences
}

// confirm ends a holder if it has lost a lease while it had no line, and so counted as dead.
// Leases that guard no log have no append to find that out.
func (l *line) confirm(ctx context.Context, conn *pgx.Conn, h *holder) error {
	taken, err := collect(ctx, conn, pgx.RowTo[int64], "SELECT unnest($1::bigint[]) EXCEPT SELECT fence FROM logs WHERE holder = $2", l.fences(h), h.id)
	if slices.ContainsFunc(l.fences(h), func(fence int64) bool { return slices.Contains(taken, fence) }) { // and not just released
		h.lose(errExpired)
	}
	return err
}

func (l *line) lease(session string) *lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.leases[session]
}

func (l *line) free(one *lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.leases[one.session] == one {
		delete(l.leases, one.session)
	}
}

func (l *lease) Fence() int64 { return l.fence }

func (l *lease) Lost() <-chan struct{} {
	l.holder.isLost()
	return l.holder.ctx.Done()
}

func (l *lease) Release() {
	s := l.store
	if s.line.lease(l.session) != l {
		return
	}
	s.line.grant(l, false)
	defer s.line.free(l)
	err := s.try(l.holder.ctx, func(ctx context.Context, _ bool) error {
		b := &pgx.Batch{}
		b.Queue("UPDATE logs SET holder = NULL WHERE session = $1 AND fence = $2", l.session, l.fence)
		b.Queue("DELETE FROM logs WHERE session = $1 AND fence = $2 AND head = 0", l.session, l.fence)
		return s.pool.SendBatch(ctx, b).Close()
	})
	if err != nil {
		l.holder.lose(errExpired) // or it would hold the session for as long as it lives
	}
}
