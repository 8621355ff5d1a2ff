package hub

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

const (
	maxErrors      = 2000
	maxErrorLength = 4000
)

type errorLog struct {
	table   backend.Table[resource.ErrorRecord]
	pending chan resource.ErrorRecord
}

// Report logs an error, and keeps a record of it for those who can see the session, or
// with none the owner in its settings. It never waits: in a flood, records are dropped.
func (h *Hub) Report(source string, s store.Session, err error) {
	r := resource.ErrorRecord{
		Time: time.Now().UTC(), Source: source, Session: s.ID, Owner: s.Settings.Owner, Message: digest.Clip(err.Error(), maxErrorLength, " […] "),
	}
	h.Log.Warn(r.Message, "source", source, "session", s.ID)
	select {
	case h.errors.pending <- r:
	default:
	}
}

func (h *Hub) observe(e event.Event) {
	s := store.Session{ID: e.Session}
	switch d := e.Data.(type) {
	case event.TurnFinished:
		h.Log.Info("turn finished", "session", e.Session, "turn", e.Turn, "status", d.Status, "tokens", d.Usage.Tokens(), "cost", d.Usage.Cost)
		if d.Status == event.Failed {
			h.Report("turn", s, errors.New(d.Error))
		}
	case event.TurnPaused:
		h.Log.Info("turn paused", "session", e.Session, "turn", e.Turn, "reason", d.Reason)
		if d.Reason == event.Outage || d.Reason == event.Quota || d.Reason == event.Crashes {
			h.Report("turn", s, errors.New(d.Message))
		}
	}
}

func (h *Hub) keepErrors() {
	ctx := h.serving
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-h.errors.pending:
			if r.Session != "" && r.Owner == (event.Owner{}) {
				s, _ := h.App.Session(r.Session).Info(ctx)
				r.Owner = s.Settings.Owner
			}
			// The ids sort newest first.
			r.ID = fmt.Sprintf("e_%016x", math.MaxInt64-r.Time.UnixNano())
			if err := h.errors.table.Create(ctx, r.ID, r); err != nil && ctx.Err() == nil {
				h.Log.Error("an error record could not be kept", "error", err)
			}
		}
	}
}

// Errors lists the records that the caller may see, newest first: all, or those of one session.
func (h *Hub) Errors(ctx context.Context, c access.Caller, session, cursor string, limit int) (list []resource.ErrorRecord, next string, _ error) {
	for r, err := range h.errors.table.All(ctx, "", cursor) {
		switch {
		case err != nil:
			return nil, "", err
		case !c.Scope().Holds(r.Owner), session != "" && r.Session != session:
		case len(list) == limit:
			return list, list[limit-1].ID, nil
		default:
			list = append(list, r)
		}
	}
	return list, "", nil
}

func (h *Hub) trimErrors(ctx context.Context) error {
	n := 0
	for r, err := range h.errors.table.All(ctx, "", "") {
		n++
		if err == nil && n > maxErrors {
			err = h.errors.table.Delete(ctx, r.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
