package resident

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// Job is the name under which a server leads [Residents.Run].
const Job = "residents"

const (
	// A prompt passes hooks on its way to the log, and those may be slow.
	atOnce = 8
	// retryAfter is the wait of a resident that met a fault of the server's own.
	retryAfter = 5 * time.Second
)

// A runner remembers nothing that a restart would miss: only what it has read, and whom it is attending.
type runner struct {
	*Residents
	work sync.WaitGroup

	mu      sync.Mutex
	records []record
	stale   bool                 // one of them has been attended since
	looked  map[string]int64     // the last change of any session when each was attended
	busy    map[string]bool      // being attended
	trouble map[string]time.Time // when to try again
}

// Run begins and ends steps until ctx ends. Call it through [hub.Hub.Lead].
func (rs *Residents) Run(ctx context.Context) error {
	r := &runner{Residents: rs, busy: map[string]bool{}, trouble: map[string]time.Time{}}
	defer r.work.Wait()
	return rs.bell.Listen(ctx, func(changed bool) (time.Time, error) { return r.look(ctx, changed) })
}

func (r *runner) look(ctx context.Context, changed bool) (again time.Time, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if changed {
		r.looked = map[string]int64{}
	}
	if changed || r.stale {
		if r.records, err = r.table.List(ctx, nil); err != nil {
			return again, err
		}
	}
	r.stale = false
	if len(r.records) == 0 {
		return again, nil
	}
	change, err := r.hub.DB.LastChange(ctx)
	if err != nil {
		return again, err
	}
	// Those that have waited longest go first, since only a few are attended at once.
	slices.SortStableFunc(r.records, func(a, b record) int { return cmp.Compare(r.looked[a.ID], r.looked[b.ID]) })
	at := now()
	for _, rec := range r.records {
		looked, known := r.looked[rec.ID]
		retry, troubled := r.trouble[rec.ID]
		needed := rec.due(at).Equal(at) || rec.Step != nil && (troubled || !known || looked != change)
		if needed && !at.Before(retry) && !r.busy[rec.ID] && len(r.busy) < atOnce {
			r.busy[rec.ID], r.looked[rec.ID] = true, change
			r.work.Go(func() { r.attend(ctx, rec) })
		}
	}
	if len(r.busy) > 0 {
		again = time.Now().Add(100 * time.Millisecond)
	}
	return again, nil
}

func (r *runner) attend(ctx context.Context, rec record) {
	moved, err := r.advance(ctx, rec.ID)

	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.busy, rec.ID)
	_, troubled := r.trouble[rec.ID]
	delete(r.trouble, rec.ID)
	r.stale = r.stale || moved || err != nil
	if err == nil || errors.Is(err, errRemoved) || ctx.Err() != nil {
		return
	}
	r.trouble[rec.ID] = now().Add(retryAfter)
	if !troubled {
		r.report(rec, "", err)
	}
}

func (rs *Residents) report(r record, session string, err error) {
	rs.hub.Report(kind, store.Session{ID: session, Settings: event.Settings{Owner: r.Owner}}, fmt.Errorf("resident %s: %w", r.title(), err))
}
