package postgres

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/internal/heads"
	"github.com/pawl-runtime/pawl/internal/sleep"
)

// A notification begins with a letter that says what it is.
const (
	channel = "pawl"

	aHead   = 'h' // then a seq, a space and a session
	aChange = 'c'
	aRelay  = 'r' // then the relay's message
)

// Notifications are only hints: pollEvery bounds how late an append is noticed without one.
// pollRest keeps a stream of changes from being a stream of queries.
const pollEvery, pollRest = 500 * time.Millisecond, 10 * time.Millisecond

// Watch implements [store.Store].
func (s *Store) Watch(session string) (<-chan int64, func()) {
	latest, stop := s.watch.Add(session)
	s.openLine()
	sleep.Wake(s.poke)
	return latest, stop
}

func (s *Store) hear(payload string) {
	if payload == "" {
		return
	}
	switch rest := payload[1:]; payload[0] {
	case aHead:
		digits, session, _ := strings.Cut(rest, " ")
		if head, err := strconv.ParseInt(digits, 10, 64); err == nil {
			s.watch.Announce(session, head)
		}
	case aChange:
		if s.watch.Has(heads.Changes) {
			sleep.Wake(s.poke)
		}
	case aRelay:
		s.relay.Hear(rest)
	}
}

// announce tells all processes of a commit. It follows the commit: inside it, NOTIFY
// would hold a lock of the whole database during the sync, and commits could share none.
func (s *Store) announce(ctx context.Context, session string, head int64, changed bool) {
	hints := []string{string(aHead) + strconv.FormatInt(head, 10) + " " + session}
	if changed {
		hints = append(hints, string(aChange))
	}
	for _, hint := range hints {
		s.hear(hint)
	}
	s.notify(ctx, "", hints)
}

func (s *Store) broadcast(ctx context.Context, messages []string) {
	s.notify(ctx, string(aRelay), messages)
}

func (s *Store) notify(ctx context.Context, prefix string, payloads []string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = s.pool.Exec(ctx, "SELECT pg_notify('"+channel+"', $1 || payload) FROM unnest($2::text[]) AS payload", prefix, payloads)
}

// poll reads the heads of all that is watched, in one query.
func (s *Store) poll() {
	type head struct {
		Session string
		Seq     int64
	}
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.poke:
		case <-time.After(pollEvery):
		}
		sessions := slices.DeleteFunc(s.watch.Sessions(), func(session string) bool { return session != text(session) })
		changes := s.watch.Has(heads.Changes)
		if len(sessions) == 0 && !changes {
			continue
		}
		found, _ := list(s.ctx, s, pgx.RowToStructByPos[head], `SELECT name, coalesce((SELECT head FROM logs WHERE session = name), 0) FROM unnest($1::text[]) AS name
			UNION ALL SELECT '', last_change() WHERE $2`, sessions, changes)
		for _, h := range found {
			if h.Session == "" {
				h.Session = heads.Changes
			}
			s.watch.Announce(h.Session, h.Seq)
		}
		_ = sleep.For(s.ctx, pollRest)
	}
}
