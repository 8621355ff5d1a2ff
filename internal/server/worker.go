package server

import (
	"context"
	"errors"
	"sync"

	"github.com/pawl-runtime/pawl/internal/api"
	"github.com/pawl-runtime/pawl/internal/eval"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/peer"
)

// A Worker is a hub that runs turns, and answers nobody but its peers.
type Worker struct {
	Hub     *hub.Hub
	version string
	peers   *peer.Port
}

// OpenWorker opens the home and joins its cluster. No turn runs before [Worker.Run], which closes peers. That may be nil.
func OpenWorker(ctx context.Context, o hub.Options, version string, peers *peer.Port) (*Worker, error) {
	o.Worker, o.App.Member = true, true
	if peers != nil {
		o.Door = peers.Door
	}
	h, err := hub.Open(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := h.Join(ctx, version, false); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	if peers != nil {
		peers.Serve(h.Log, api.New(h, api.Options{Version: version}).AnswerPeer)
	}
	return &Worker{h, version, peers}, nil
}

// Run takes turns until taking ends. It then lets go of each turn when the model call or the tool calls
// under way are done, or when patient ends, and closes the home.
func (w *Worker) Run(taking, patient context.Context) error {
	var jobs sync.WaitGroup
	jobs.Go(func() { w.Hub.RunQueue(taking) })
	jobs.Go(func() { eval.Of(w.Hub).Serve(taking) })
	<-taking.Done()
	jobs.Go(func() { _ = w.Hub.Join(patient, w.version, true) }) // it only informs
	err := w.Hub.App.WindDown(patient)
	jobs.Wait()
	w.Hub.Drain()
	if w.peers != nil {
		w.peers.Close()
	}
	return errors.Join(err, w.Hub.Close())
}
