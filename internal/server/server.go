// Package server puts a hub behind a port, with its front ends and the jobs that run beside them.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/agui"
	"github.com/pawl-runtime/pawl/internal/api"
	"github.com/pawl-runtime/pawl/internal/chat"
	"github.com/pawl-runtime/pawl/internal/eval"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/metrics"
	"github.com/pawl-runtime/pawl/internal/peer"
	"github.com/pawl-runtime/pawl/internal/resident"
	"github.com/pawl-runtime/pawl/internal/schedule"
	"github.com/pawl-runtime/pawl/internal/team"
	"github.com/pawl-runtime/pawl/internal/web"
	"github.com/pawl-runtime/pawl/internal/webhook"
)

// finishRequests is how long a server that is stopping waits for the answers that are under way.
const finishRequests = 3 * time.Second

// Options say what is served.
type Options struct {
	Hub hub.Options
	API api.Options
	// Peers, if set, is where it answers for its machine's files. Serve closes it.
	Peers *peer.Port
}

// A Server is an open home with its routes.
type Server struct {
	Hub *hub.Hub

	options Options
	handler *api.API
	jobs    map[string]func(context.Context) error
}

// Open opens the home. Nothing runs before [Server.Serve].
func Open(ctx context.Context, o Options) (*Server, error) {
	figures := metrics.New(o.API.Version, o.Hub.Workers)
	observe := o.Hub.App.Observe
	o.Hub.App.Observe = func(e event.Event) {
		figures.Event(e)
		if observe != nil {
			observe(e)
		}
	}
	o.Hub.App.Member = true
	if o.Peers != nil {
		o.Hub.Door = o.Peers.Door
	}
	h, err := hub.Open(ctx, o.Hub)
	if err != nil {
		return nil, err
	}
	o.API.Observe, o.API.Metrics = figures.Request, figures.Handler(h.DB, h.Queues)
	s := &Server{Hub: h, options: o, jobs: map[string]func(context.Context) error{"tidy": h.Tidy}}
	s.jobs[schedule.Job], s.jobs["webhooks"] = schedule.Of(h).Run, webhook.Of(h).Run
	s.jobs[team.Job] = team.Of(h).Run
	s.jobs[chat.Job] = chat.Of(h).Run
	s.jobs[resident.Job] = resident.Of(h).Run
	o.API.AGUI = agui.New(h)
	routes := api.New(h, o.API)
	routes.Mount(web.New(h, routes.Routes()))
	s.handler = routes
	return s, nil
}

// Serve answers requests and runs turns until ctx ends. It then lets go of
// the turns, which the next server takes up, and closes the listener and the home.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := s.Hub.Join(ctx, s.options.API.Version, false); err != nil && ctx.Err() == nil {
		return errors.Join(err, listener.Close(), s.Hub.Close())
	}
	if s.options.Peers != nil {
		s.options.Peers.Serve(s.Hub.Log, s.handler.AnswerPeer)
	}
	var jobs sync.WaitGroup
	if s.options.Hub.Workers > 0 {
		jobs.Go(func() { s.Hub.RunQueue(ctx) })
		jobs.Go(func() { eval.Of(s.Hub).Serve(ctx) })
	}
	for name, job := range s.jobs {
		jobs.Go(func() { s.Hub.Lead(ctx, name, job) })
	}

	conns := &connections{}
	port := &http.Server{
		Handler: conns.closing(s.handler), ConnState: conns.track,
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.Hub.Log.Handler(), slog.LevelWarn),
	}
	accepting := make(chan error, 1)
	go func() {
		accepting <- port.Serve(listener)
		stop()
	}()
	<-ctx.Done()

	_ = listener.Close()
	failure := <-accepting
	if errors.Is(failure, net.ErrClosed) {
		failure = nil
	}
	s.Hub.Drain()
	jobs.Go(func() { _ = s.Hub.App.HandOver() }) // what requests still do needs only the store
	if s.options.Peers != nil {
		jobs.Go(s.options.Peers.Close)
	}
	conns.drain(finishRequests)
	_ = port.Close()
	jobs.Wait()
	return errors.Join(failure, s.Hub.Close())
}
