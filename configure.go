package pawl

import (
	"cmp"
	"context"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// Create makes the session, with no turn yet. If it exists, Create returns [store.ErrNameTaken].
func (s *Session) Create(ctx context.Context, settings event.Settings) error {
	return s.configure(ctx, settings, true)
}

// Configure sets what the next turn starts from, and creates the session if it is new. What the
// settings leave open of the policy stays as it is. While a turn is under way it returns a [*BusyError].
func (s *Session) Configure(ctx context.Context, settings event.Settings) error {
	return s.configure(ctx, settings, false)
}

func (s *Session) configure(ctx context.Context, settings event.Settings, mustBeNew bool) error {
	settings.Parent = event.Parent{}
	agent, err := s.rt.agents.For(ctx, settings)
	if err != nil {
		return invalidError{err}
	}
	return s.inputOrCreate(ctx, func(info store.Session) (event.Data, error) {
		if mustBeNew && info.Seq > 0 {
			return nil, invalid("session %q: %w", s.ref, store.ErrNameTaken)
		}
		if info.Status.Open() {
			return nil, busy(info)
		}
		if err := s.rt.checkFree(ctx, info); err != nil {
			return nil, err
		}
		settled, err := agent.settle(settings, info.Settings)
		if err != nil {
			return nil, invalidError{err}
		}
		settled.Owner = cmp.Or(settings.Owner, settled.Owner)
		if agent.Model == nil {
			settled.Fallback = settings.Fallback // which nothing has opened
		}
		return event.SessionConfigured{Settings: settled}, nil
	})
}

// Mark changes how lists treat the session.
func (s *Session) Mark(ctx context.Context, change func(*event.SessionMarked)) error {
	_, err := s.input(ctx, func(info store.Session) ([]event.Data, error) {
		was := event.SessionMarked{Archived: info.Archived, Kept: info.Kept}
		marks := was
		change(&marks)
		if marks == was {
			return nil, nil
		}
		return []event.Data{marks}, nil
	})
	return err
}
