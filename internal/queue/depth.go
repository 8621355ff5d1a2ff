package queue

import (
	"context"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
)

// Depths counts what each pool has to do. Outside a cluster there is one, and the sessions are its jobs.
func (q *Queue) Depths(ctx context.Context) ([]backend.Depth, error) {
	if db, ok := q.DB.(backend.Cluster); ok {
		return db.Depths(ctx)
	}
	sessions, err := q.DB.Unsettled(ctx)
	d, now := backend.Depth{Pool: backend.DefaultPool}, time.Now()
	for _, s := range sessions {
		switch e := plan(s, now); {
		case e.action == nothing || !q.Owns(s):
		case e.action == look:
			d.Running++
		case e.due.After(now):
			d.Later++
		default:
			since := s.Updated
			if e.due.After(since) {
				since = e.due
			}
			if d.Ready++; d.Ready == 1 || since.Before(d.Oldest) {
				d.Oldest = since.UTC()
			}
		}
	}
	return []backend.Depth{d}, err
}
