package pawl

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/feed"
	"github.com/pawl-runtime/pawl/store"
)

// ErrCursor means that a cursor is negative, or past the end of the log.
var ErrCursor = errors.New("the cursor is outside the log")

func (s *Session) errCursor(cursor, head int64) error {
	return fmt.Errorf("%w: it is %d, and session %q ends at %d", ErrCursor, cursor, s.ref, head)
}

// Log yields the stored events that follow seq after, up to the present.
func (s *Session) Log(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		if r, head, ok := s.reader(ctx, after, yield); ok {
			r.readTo(ctx, head)
		}
	}
}

// Events yields the events that follow seq after, and goes on as any process
// appends more, until ctx ends. While this runtime drives the session, or on PostgreSQL
// any does, live fragments come between them, starting with those of the reply under way.
func (s *Session) Events(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		r, head, ok := s.reader(ctx, after, yield)
		if !ok {
			return
		}
		if s.rt.relay != nil {
			s.followRelay(ctx, r, head)
			return
		}
		heads, stop := s.rt.db.Watch(r.session)
		defer stop()
		for head > 0 {
			if f := s.rt.feed(r.session); f != nil && !r.follow(ctx, f) {
				return
			}
			if !r.readTo(ctx, head) {
				return
			}
			select {
			case head = <-heads:
			case <-ctx.Done():
				r.fail(context.Cause(ctx))
				return
			case <-s.rt.ctx.Done():
				r.fail(context.Cause(s.rt.ctx))
				return
			}
		}
		r.fail(s.errDeleted())
	}
}

func (s *Session) errDeleted() error {
	return fmt.Errorf("session %q was deleted: %w", s.ref, store.ErrNotFound)
}

func (s *Session) followRelay(ctx context.Context, r *reader, head int64) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.rt.ctx, func() { cancel(context.Cause(s.rt.ctx)) })()
	f, leave := s.rt.relay.Follow(r.session, head)
	leave = sync.OnceValue(leave)
	defer func() { _ = leave() }()
	if !r.follow(ctx, f) {
		return
	}
	if err := leave(); errors.Is(err, store.ErrNotFound) {
		r.fail(s.errDeleted())
	} else {
		r.fail(err)
	}
}

func (s *Session) reader(ctx context.Context, after int64, yield func(event.Event, error) bool) (r *reader, head int64, ok bool) {
	info, err := s.Info(ctx)
	if err == nil && (after < 0 || after > info.Seq) {
		err = s.errCursor(after, info.Seq)
	}
	r = &reader{db: s.rt.db, session: info.ID, cursor: after, yield: yield}
	if err != nil {
		r.fail(err)
	}
	return r, info.Seq, err == nil
}

// A reader yields each event of a log once and in order, from the store or from
// a feed. Its methods report whether the iteration goes on.
type reader struct {
	db      store.Store
	session string
	cursor  int64 // the last event yielded
	yield   func(event.Event, error) bool
}

func (r *reader) fail(err error) bool {
	r.yield(event.Event{}, err)
	return false
}

func (r *reader) readTo(ctx context.Context, seq int64) bool {
	for e, err := range stored(ctx, r.db, r.session, r.cursor, seq) {
		if err != nil {
			return r.fail(err)
		}
		r.cursor = e.Seq
		if !r.yield(e, nil) {
			return false
		}
	}
	return true
}

// follow reads a feed until it is closed, and the store for what the feed no longer has.
func (r *reader) follow(ctx context.Context, f *feed.Feed) bool {
	for position := 0; ; {
		batch, err := f.Next(ctx, position)
		if err != nil {
			return r.fail(err)
		}
		if !r.readTo(ctx, batch.After) {
			return false
		}
		latest := batch.After
		for i, e := range batch.Events {
			latest = max(latest, e.Seq)
			fresh := e.Seq > r.cursor || e.Seq == 0 && (latest >= r.cursor || i >= batch.Open)
			r.cursor = max(r.cursor, e.Seq)
			if fresh && !r.yield(e, nil) {
				return false
			}
		}
		position = batch.Next
		if batch.Last {
			return true
		}
	}
}

// stored yields the events after one seq and up to another, a page at a time.
func stored(ctx context.Context, db store.Store, session string, after, upTo int64) iter.Seq2[event.Event, error] {
	const page = 256
	return func(yield func(event.Event, error) bool) {
		for after < upTo {
			events, err := db.Read(ctx, session, after, int(min(page, upTo-after)))
			if err == nil && len(events) == 0 {
				err = fmt.Errorf("session %s ends at event %d, not at %d", session, after, upTo)
			}
			if err != nil {
				yield(event.Event{}, err)
				return
			}
			for _, e := range events {
				after = e.Seq
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}
