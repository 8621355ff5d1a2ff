package pawl

import (
	"context"
	"errors"
	"os"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// Delete removes the session, its log, its output and its children, and stops the commands
// that they left running. If a process is driving it, Delete returns a [*BusyError].
func (s *Session) Delete(ctx context.Context) error {
	info, err := s.Info(ctx)
	if err != nil {
		return err
	}
	if err := s.rt.checkFree(ctx, info); err != nil {
		return err
	}
	return s.delete(ctx)
}

func (s *Session) delete(ctx context.Context) error {
	_, err := persist(ctx, func() (*Turn, error) {
		info, err := s.Info(ctx)
		if err != nil {
			return nil, err
		}
		if info.Status == event.Running {
			return nil, busy(info)
		}
		// First, since one of the commands may be why the store cannot be written.
		if err := s.rt.cancelTools(ctx, s.rt.agentOf(ctx, info.Settings).Tools, info.ID, ""); err != nil {
			return nil, err
		}
		lease, err := s.rt.db.Acquire(ctx, info.ID)
		if err != nil {
			return nil, err
		}
		defer lease.Release()
		if err := s.rt.deleteChildren(ctx, info); err != nil {
			return nil, err
		}
		if err := s.rt.snapshots.forget(ctx, info.ID); err != nil { // first, so that a crash leaves no copy of the conversation
			return nil, err
		}
		if err := s.rt.db.Delete(ctx, info.ID); err != nil {
			return nil, err
		}
		return nil, errors.Join(os.RemoveAll(s.rt.outputOf(info.ID)), s.rt.outputs.Forget(ctx, info.ID))
	})
	return err
}

// deleteChildren goes by their own settings, so it spares one that a person has since made their own.
func (rt *Runtime) deleteChildren(ctx context.Context, parent store.Session) error {
	sessions, err := rt.db.Sessions(ctx, store.Filter{Parent: parent.ID})
	for _, s := range sessions {
		if s.Settings.Parent.Session == parent.ID && err == nil {
			err = rt.Session(s.ID).delete(ctx)
		}
	}
	return err
}
