package pawl

import (
	"context"
	"errors"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// Fork makes a session that begins with this one's events up to seq at, or with
// all of them if at is 0. The name may be empty. Nothing is copied, so it takes the
// same time for any log. The two sessions share their working directory.
func (s *Session) Fork(ctx context.Context, name string, at int64) (*Session, error) {
	parent, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	if at < 0 || at > parent.Seq {
		return nil, s.errCursor(at, parent.Seq)
	}
	if at == 0 {
		at = parent.Seq
	}
	info, err := s.rt.newIdentity(name)
	if err != nil {
		return nil, err
	}
	forked := event.SessionForked{Parent: parent.ID, Name: name, Title: parent.Title, Settings: parent.Settings}
	forked.Settings.Parent = event.Parent{}
	first, err := s.rt.db.Read(ctx, parent.ID, 0, 1)
	if err != nil {
		return nil, err
	}
	for _, e := range first {
		created, _ := e.Data.(event.SessionCreated)
		forked.LeavesImport = at <= created.Imported
	}
	err = s.rt.db.Append(ctx, store.Batch{Events: []event.Event{{Seq: at + 1, Session: info.ID, Time: now(), Data: forked}}, Sync: true})
	if errors.Is(err, store.ErrNameTaken) {
		return nil, invalid("session %q: %w", name, err)
	}
	if err != nil {
		return nil, err
	}
	return s.rt.Session(info.ID), nil
}
