package server

import (
	"context"
	"errors"
	"sync"

	"github.com/pawl-runtime/pawl/internal/hub"
)

// A Worker is a hub with no port: it only runs turns.
type Worker struct {
	Hub     *hub.Hub
	version string
}

// OpenWorker opens the home and joins its cluster. No turn runs before [Worker.Run].
func OpenWorker(ctx context.Context, o hub.Options, version string) (*Worker, error) {
	o.Worker, o.App.Member = true, true
	h, err := hub.Open(ctx, o)
	if err != nil {
		return nil, err
	} else if err := h.Join(ctx, version, false); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return &Worker{h, version}, nil
}

// Run takes turns until taking ends. It then lets go of each turn when the model call or the tool calls
// under way are done, or when patient ends, and closes the home.
func (w *Worker) Run(taking, patient context.Context) error {
	var jobs sync.WaitGroup
	jobs.Go(func() { w.Hub.RunQueue(taking) })
	<-taking.Done()
	jobs.Go(func() { _ = w.Hub.Join(patient, w.version, true) }) // it only informs
	err := w.Hub.App.WindDown(patient)
	jobs.Wait()
	return errors.Join(err, w.Hub.Close())
}
