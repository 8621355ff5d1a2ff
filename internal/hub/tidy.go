package hub

import (
	"context"
	"errors"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/outputs"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

// Tidy archives idle sessions and drops old records, every ten minutes until ctx ends. Call it through [Hub.Lead].
func (h *Hub) Tidy(ctx context.Context) error {
	for {
		expired := outputs.Of(h.DB).Sweep(ctx, time.Now())
		if err := errors.Join(expired, h.archiveIdle(ctx), h.trimErrors(ctx), h.Access.Sweep(ctx), h.closeStrayTerminals(ctx), h.sweepWorkbenches(ctx)); err != nil {
			return err
		}
		if err := sleep.For(ctx, 10*time.Minute); err != nil {
			return err
		}
	}
}

func (h *Hub) archiveIdle(ctx context.Context) error {
	if h.options.ArchiveAfter == 0 {
		return nil
	}
	q := backend.Query{Scope: backend.Scope{All: true}, Before: time.Now().Add(-h.options.ArchiveAfter), Limit: 200}
	for {
		sessions, next, err := h.DB.Page(ctx, q)
		for _, s := range sessions {
			if err == nil && !s.Status.Open() && len(s.Queue) == 0 {
				err = h.App.Session(s.ID).Mark(ctx, func(m *event.SessionMarked) { m.Archived = m.Archived || !m.Kept })
			}
			if errors.Is(err, store.ErrNotFound) {
				err = nil
			}
		}
		q.Cursor = next
		if err != nil || next == "" {
			return err
		}
	}
}
