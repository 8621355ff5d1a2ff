package hub

import (
	"context"
	"errors"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

// Join makes this process known to the others that share its store.
func (h *Hub) Join(ctx context.Context, version string, draining bool) error {
	role := "worker"
	if !h.options.Worker {
		role = "server"
		if err := h.storeCeiling(ctx); err != nil {
			return err
		}
	}
	p := backend.Process{Role: role, Version: version, Draining: draining, Door: h.options.Door, Started: time.Now().UTC()}
	if h.options.Workers > 0 {
		p.Pools, p.Slots = h.Pools(), h.options.Workers
	}
	c := h.App.Cluster()
	if c == nil {
		h.self.Store(&p)
		return nil
	}
	var err error
	if p.Home, err = h.home(); err != nil {
		return err
	}
	return c.Join(ctx, p)
}

// Pools are those whose turns this process runs, if it runs any.
func (h *Hub) Pools() []string {
	if h.options.Pools == nil {
		return []string{backend.DefaultPool}
	}
	return h.options.Pools
}

// RunQueue takes up turns until ctx ends: beside all other workers of a cluster, and otherwise in one process of the home at a time.
// It may not return before the runtime has let go of them.
func (h *Hub) RunQueue(ctx context.Context) {
	if c := h.App.Cluster(); c != nil {
		h.repeat(ctx, "queue", func() error { return h.queue.Share(ctx, c, h.App.Store, h.Pools(), h.Log) })
	} else {
		h.Lead(ctx, queueJob, h.runOwnQueue)
	}
}

// Lead runs a job in just one of the servers that share the store, until ctx ends.
// It starts the job again if that fails, and another server does if this one dies.
func (h *Hub) Lead(ctx context.Context, name string, job func(context.Context) error) {
	h.repeat(ctx, name, func() error {
		lease, err := h.App.Store.Acquire(ctx, "server:"+name)
		if err != nil {
			return err
		}
		defer lease.Release()
		leading, stop := context.WithCancelCause(ctx)
		done := make(chan error)
		go func() { done <- job(leading) }()
		select {
		case err = <-done:
			stop(nil)
			return err
		case <-backend.Lost(lease):
			stop(store.ErrFenced)
			return <-done
		}
	})
}

func (h *Hub) repeat(ctx context.Context, name string, job func() error) {
	for ctx.Err() == nil {
		pause := 100 * time.Millisecond
		if h.App.Cluster() != nil {
			pause = time.Second // each try is a query
		}
		if err := job(); ctx.Err() == nil && !errors.Is(err, store.ErrHeld) {
			h.Log.Error("a job of the server stopped, and will start again", "job", name, "error", err)
			pause = 2 * time.Second
		}
		_ = sleep.For(ctx, pause)
	}
}
