package pawl

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
)

// hear reads and publishes what others appended after a seq.
func (j *journal) hear(after int64) ([]event.Event, error) {
	events, err := j.db.Read(context.Background(), j.session, after, 256)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(events, isTakeover) {
		return nil, store.ErrFenced
	}
	j.publish(events)
	if j.stopWork != nil && slices.ContainsFunc(events, isCancel) {
		j.stopWork(tool.ErrCancelled)
	}
	for _, e := range events {
		var cause error
		switch d := e.Data.(type) {
		case event.ModeChanged:
			j.heardMode = d.Mode
		case event.TurnSteered:
			cause = tool.ErrCancelled
		case event.TurnPausing:
			cause = errPausing
			j.heardPause.Store(true)
		}
		if cause != nil && j.callOff != nil {
			j.callOff(cause)
		}
	}
	sleep.Wake(j.heard)
	return events, nil
}

// whenCalledOff has f called if steering or a pause comes before stop is called, or has come unseen.
func (j *journal) whenCalledOff(f context.CancelCauseFunc) (stop func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.callOff = f
	if j.feed.Head() > j.committed.Seq {
		j.failed = cmp.Or(j.failed, j.rebase())
	}
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.callOff = nil
	}
}

// publish passes on the events that are new to the feed.
func (j *journal) publish(events []event.Event) {
	head := j.feed.Head()
	j.feed.Publish(events...)
	for _, e := range events {
		for _, observe := range j.observers {
			if e.Seq > head {
				observe(e)
			}
		}
	}
}

func isCancel(e event.Event) bool { return e.Data.Type() == event.TurnCancelling{}.Type() }

func isTakeover(e event.Event) bool {
	switch e.Data.(type) {
	case event.TurnStarted, event.TurnResumed:
		return true
	}
	return false
}

// listen hears inputs as they come, so that a cancel need not wait for an effect
// to end. It leaves the state alone, and runs until stop is called.
func (j *journal) listen(ctx context.Context) (stop func()) {
	j.work, j.stopWork = context.WithCancelCause(ctx)
	heads, unwatch := j.db.Watch(j.session)
	quit := make(chan struct{})
	var listener sync.WaitGroup
	listener.Go(func() { // apart from the other, whose read may hang for the same cause
		select {
		case <-quit:
		case <-backend.Lost(j.lease):
			j.lose()
		}
	})
	listener.Go(func() {
		for {
			select {
			case <-quit:
				return
			case head := <-heads:
				j.catchUp(head)
			}
		}
	})
	return func() {
		close(quit)
		listener.Wait()
		unwatch()
		j.stopWork(nil)
	}
}

// lose stops the work of a holder whose lease has expired.
func (j *journal) lose() {
	j.stopWork(store.ErrFenced) // before the lock, which a commit that hangs may have
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failed = cmp.Or(j.failed, store.ErrFenced)
	sleep.Wake(j.heard)
}

func (j *journal) catchUp(head int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.failed == nil && j.feed.Head() < head {
		var heard []event.Event
		if heard, j.failed = j.hear(j.feed.Head()); len(heard) == 0 {
			break
		}
	}
	if j.failed != nil {
		j.stopWork(j.failed)
		sleep.Wake(j.heard)
	}
}
