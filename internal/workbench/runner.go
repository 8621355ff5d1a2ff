package workbench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	idleAfter    = time.Minute // how long a process stays after its last call
	maxCalls     = 32          // of one workbench, with those that wait
	maxProcesses = 16          // of one server
)

// ErrBusy means that a call was not made, and can be later.
var ErrBusy = errors.New("try again later")

// A runner is what one server holds of a workbench in memory.
type runner struct {
	offering sync.Mutex
	calling  chan struct{} // a lock that can be given up on
	calls    atomic.Int32
	places   chan struct{} // the shelf's; process holds one
	output   tail

	mu      sync.Mutex
	process *process
	launch  Launch
	idle    *time.Timer
	closed  bool
}

func (s *Shelf) runner(id string) *runner {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runners[id] == nil {
		s.runners[id] = &runner{calling: make(chan struct{}, 1), places: s.places, closed: s.closed}
	}
	return s.runners[id]
}

// Call passes a call to a workbench's process. It starts one if there is none, or none that was started in this way.
func (s *Shelf) Call(ctx context.Context, id string, l Launch, c RouteCall) (RouteAnswer, error) {
	r := s.runner(id)
	defer r.calls.Add(-1)
	if r.calls.Add(1) > maxCalls {
		return RouteAnswer{}, fmt.Errorf("%d calls are waiting for the workbench's process: %w", maxCalls, ErrBusy)
	}
	select {
	case r.calling <- struct{}{}:
		defer func() { <-r.calling }()
	case <-ctx.Done():
		return RouteAnswer{}, context.Cause(ctx)
	}
	var a RouteAnswer
	p, err := r.ready(l)
	if err == nil { // a caller who leaves does not cost the others their process
		a, err = p.call(context.WithoutCancel(ctx), c, callTimeout)
	}
	if err != nil {
		r.stop()
		fmt.Fprintf(&r.output, "[%s %s: %v]\n", c.Method, c.Path, err)
	}
	return a, err
}

func (r *runner) ready(l Launch) (_ *process, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, errors.New("the server is stopping")
	}
	if r.process == nil || r.process.hasEnded() || !reflect.DeepEqual(l, r.launch) {
		r.stopLocked()
		select {
		case r.places <- struct{}{}:
		default:
			return nil, fmt.Errorf("%d workbenches have a process, until a minute after their last calls: %w", maxProcesses, ErrBusy)
		}
		if r.process, err = l.start(&r.output); err != nil {
			<-r.places
			return nil, err
		}
		r.launch, r.idle = l, time.AfterFunc(idleAfter, r.stop)
	}
	r.idle.Reset(idleAfter) // which is longer than a call can take
	return r.process, nil
}

func (r *runner) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopLocked()
}

func (r *runner) stopLocked() {
	if r.process != nil {
		r.idle.Stop()
		r.process.stop()
		r.process = nil
		<-r.places
	}
}

// Output returns the end of what a workbench's processes have printed under this server.
func (s *Shelf) Output(id string) string { return s.runner(id).output.String() }

// Close ends all processes, and waits for them.
func (s *Shelf) Close() {
	s.mu.Lock()
	s.closed = true
	runners := slices.Collect(maps.Values(s.runners))
	s.mu.Unlock()
	for _, r := range runners {
		r.mu.Lock()
		r.closed = true
		r.stopLocked()
		r.mu.Unlock()
	}
}
