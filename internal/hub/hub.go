// Package hub is a server without its protocols: what a caller may do to sessions, and the doing of it.
//
// The HTTP API, AG-UI and schedules all come through here, so each rule stands once. Nothing
// here drives a turn: the hub appends to logs, and the queue takes up what can go on.
package hub

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/queue"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/workbench"
	"github.com/pawl-runtime/pawl/store"
)

// Options say what a hub serves.
type Options struct {
	App app.Options
	// Token is the home's own bearer token.
	Token string
	// Dir is where a session works that has no project and names no directory.
	Dir string
	// Workers is how many turns run at once.
	Workers int
	// Pools are those of a cluster whose turns it runs, if not the default one.
	Pools []string
	// Door, if set, is where it answers its peers.
	Door backend.Door
	// Worker says that it takes no requests but theirs, and keeps to the ceiling of the servers that do.
	Worker bool
	// ArchiveAfter, if set, archives the sessions that have been idle for so long.
	ArchiveAfter time.Duration
	Log          *slog.Logger
}

// A Hub is safe for concurrent use. A method that takes a [store.Session] relies
// on its having come from [Hub.Find] or [Hub.Create] for the same caller.
type Hub struct {
	App    *app.App
	DB     backend.Store
	Access *access.Register
	Log    *slog.Logger
	// Benches has the workbenches' versions, state and processes.
	Benches *workbench.Shelf

	options Options
	queue   *queue.Queue
	errors  errorLog
	servers atomic.Pointer[ceilingFlags] // as a worker last read them
	opening sync.Mutex                   // of a terminal, so that they are counted right

	self     atomic.Pointer[backend.Process] // as it joined
	home     func() (string, error)          // see homeID
	staffing staffing

	serving context.Context // ends when streams must
	drain   context.CancelCauseFunc
	chores  sync.WaitGroup
}

// Open opens a home. No turn runs before [Hub.RunQueue].
func Open(ctx context.Context, o Options) (_ *Hub, err error) {
	h := &Hub{options: o, Log: o.Log}
	h.errors.pending = make(chan resource.ErrorRecord, 256)
	o.App.Admit, o.App.Follow = h.admit, true
	if o.Worker {
		h.followCeiling(&o)
	}
	o.App.Warn = func(err error) { h.Report("settings", store.Session{}, err) }
	o.App.Observe = func(e event.Event) {
		h.observe(e)
		if h.options.App.Observe != nil {
			h.options.App.Observe(e)
		}
	}
	// Turns belong to the server: only Close ends them.
	if h.App, err = app.Open(context.WithoutCancel(ctx), o.App); err != nil {
		return nil, err
	}
	h.home = sync.OnceValues(func() (string, error) { return homeID(h.App.Paths.StateDir) })
	h.DB = h.App.Store.Backend()
	h.Access = access.New(h.DB, o.Token, h.App.Paths.Workspaces())
	h.Benches = workbench.NewShelf(h.DB, h.App.Paths.Workbenches())
	h.errors.table = backend.Table[resource.ErrorRecord]{DB: h.DB, Kind: "error"}
	h.queue = &queue.Queue{
		Runtime: h.App.Runtime, DB: h.DB, Workers: o.Workers, Owns: app.IsServed,
		Retry: func(ctx context.Context, s store.Session) error {
			_, err := h.tryAgain(ctx, s, s.By, s.ByKey)
			return err
		},
		Vet:    h.vet,
		Report: func(s store.Session, err error) { h.Report("queue", s, err) },
	}
	h.serving, h.drain = context.WithCancelCause(context.WithoutCancel(ctx))
	h.chores.Go(h.keepErrors)
	return h, nil
}

// Drain ends the streams, with the cause [pawl.ErrClosed].
func (h *Hub) Drain() { h.drain(pawl.ErrClosed) }

// Close interrupts the turns that are running. Their commands go on, for the next server.
func (h *Hub) Close() error {
	h.Drain()
	h.chores.Wait()
	h.Benches.Close()
	return h.App.Close()
}

// While returns the context for a stream. It also ends when the caller's rights change, or the server stops.
func (h *Hub) While(ctx context.Context, c access.Caller) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	spare := context.AfterFunc(h.serving, func() { cancel(context.Cause(h.serving)) })
	ctx, unwatch := h.Access.While(ctx, c)
	return ctx, func() {
		spare()
		cancel(nil)
		unwatch()
	}
}
