// Package telemetry reads sessions' logs as OpenTelemetry traces, by version 1.41.0
// of the semantic conventions for generative AI.
//
// A turn and all its children are one trace, whichever processes drive them: ids are
// derived from those of the log, and a span is sent once, by the process that sees it end.
// For that the provider must take its ids from [IDs]:
//
//	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithIDGenerator(telemetry.IDs{}))
//	tracer := telemetry.New(db, provider, telemetry.Options{})
//	rt, err := pawl.Open(ctx, db, agent, pawl.WithObserver(tracer.Observe))
//
// Close the runtime first, then the tracer, and then the provider and the store.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/trace"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

const (
	page = 32 // events that are read at once
	// remembered is how many open turns are spared a reading from their start when they go on.
	remembered = 256
)

// Options configure a [Tracer].
type Options struct {
	// Content adds prompts, answers, arguments, results and the text of errors, each cut to 8 KiB.
	Content bool
	// Link, if valid, is linked from each root turn that ends in this process. It cannot
	// be their parent, since the process that resumes a turn would not know of it.
	Link trace.SpanContext
}

// A Tracer makes spans of the turns that a runtime drives.
//
// It queues no events, only how far each log has come, and reads them back from
// the store. So a provider that blocks holds up no turn, and costs no memory.
type Tracer struct {
	db       store.Store
	provider trace.TracerProvider
	tracer   trace.Tracer
	options  Options

	mu     sync.Mutex
	unread []stretch
	wake   chan struct{}

	finish, abandon context.CancelFunc
	reader          sync.WaitGroup

	// The rest is the reader's.
	turns []*turn // that are open, the most recently read last
	ended bool    // a span has ended since the last flush
	err   error
}

// A stretch is events in a row that this process saw. The spans that end in it are this process's to send.
type stretch struct {
	session  string
	from, to int64
}

// New returns a tracer for runtimes that use db. If the provider has a ForceFlush method, as
// the SDK's does, it is called whenever spans have ended, so that a crash loses next to none.
func New(db store.Store, provider trace.TracerProvider, options Options) *Tracer {
	t := &Tracer{db: db, provider: provider, options: options, wake: make(chan struct{}, 1)}
	t.tracer = provider.Tracer("github.com/pawl-runtime/pawl/telemetry", trace.WithSchemaURL("https://opentelemetry.io/schemas/1.41.0"))
	ctx, abandon := context.WithCancel(context.Background())
	open, finish := context.WithCancel(ctx)
	t.finish, t.abandon = finish, abandon
	t.reader.Go(func() {
		for last := false; !last; t.catchUp(ctx) {
			select {
			case <-t.wake:
			case <-open.Done():
				last = true
			}
		}
	})
	return t
}

// Observe is for [github.com/pawl-runtime/pawl.WithObserver]. It never blocks.
func (t *Tracer) Observe(e event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	sleep.Wake(t.wake)
	for i, s := range slices.Backward(t.unread) {
		if s.session == e.Session && s.to+1 == e.Seq {
			t.unread[i].to = e.Seq
			return
		}
	}
	t.unread = append(t.unread, stretch{e.Session, e.Seq, e.Seq})
}

// Shutdown gives the provider the spans of all that was observed, or as many as it can
// before ctx ends. It returns the first error that cost any, and leaves the provider open.
// It does wait for a provider that is blocked in ending a span.
func (t *Tracer) Shutdown(ctx context.Context) error {
	defer t.abandon()
	defer context.AfterFunc(ctx, t.abandon)()
	t.finish()
	t.reader.Wait()
	if errors.Is(t.err, context.Canceled) {
		return cmp.Or(context.Cause(ctx), t.err)
	}
	return t.err
}

func (t *Tracer) catchUp(ctx context.Context) {
	t.mu.Lock()
	unread := t.unread
	t.unread = nil
	t.mu.Unlock()
	for _, s := range unread {
		if err := t.read(ctx, s); !errors.Is(err, store.ErrNotFound) {
			t.err = cmp.Or(t.err, err)
		}
	}
	if flusher, ok := t.provider.(interface{ ForceFlush(context.Context) error }); ok && t.ended {
		t.ended, t.err = false, cmp.Or(t.err, flusher.ForceFlush(ctx))
	}
}

// read makes the spans that end in a stretch. What came before it in the turn is read in silence.
func (t *Tracer) read(ctx context.Context, s stretch) (err error) {
	r := &turn{Tracer: t, session: s.session}
	if i := slices.IndexFunc(t.turns, func(r *turn) bool { return r.session == s.session }); i >= 0 {
		r = t.turns[i]
		t.turns = slices.Delete(t.turns, i, i+1)
	} else if r.seq, err = t.beforeTurn(ctx, s); err != nil {
		return err
	}
	for r.seq < s.to {
		events, err := t.events(ctx, s.session, r.seq, s.to)
		if err != nil {
			return err
		}
		for _, e := range events {
			r.silent = e.Seq < s.from
			r.fold(e)
		}
	}
	if r.id != "" {
		t.turns = append(slices.Delete(t.turns, 0, max(len(t.turns)+1-remembered, 0)), r)
	}
	return nil
}

// beforeTurn returns the seq that the turn in which a stretch begins comes after.
func (t *Tracer) beforeTurn(ctx context.Context, s stretch) (int64, error) {
	for upTo := s.from; upTo > 0; upTo -= page {
		events, err := t.events(ctx, s.session, max(upTo-page, 0), upTo)
		if err != nil {
			return 0, err
		}
		for _, e := range slices.Backward(events) {
			if _, ok := e.Data.(event.TurnQueued); ok {
				return e.Seq - 1, nil
			}
		}
	}
	return 0, nil
}

// events returns the first page of those after one seq and up to another.
func (t *Tracer) events(ctx context.Context, session string, after, upTo int64) ([]event.Event, error) {
	events, err := t.db.Read(ctx, session, after, int(min(page, upTo-after)))
	if err == nil && len(events) == 0 {
		err = fmt.Errorf("session %s was deleted: %w", session, store.ErrNotFound)
	}
	return events, cmp.Or(ctx.Err(), err)
}
