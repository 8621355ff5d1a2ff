package schedule

import (
	"context"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/timetable"
)

// With returns schedules that have a test's clock and records.
func With(h *hub.Hub, db backend.Records, now func() time.Time) *Schedules {
	return &Schedules{hub: h, table: timetable.In(db), now: now}
}

func (s *Schedules) Tick(ctx context.Context, id string) error { return s.tick(ctx, id, false) }
