package app

import (
	"cmp"

	"github.com/pawl-runtime/pawl/event"
)

// Foresee is [App.Complete] for a front end to show. It asks no server, so the model may be
// an address or empty. With an error it returns as much as it could work out.
func (a *App) Foresee(wish, before event.Settings) (event.Settings, error) {
	s, err := a.CompletePolicy(wish, before)
	if c, err := a.Config(s); err == nil {
		s.Model, s.Effort, s.Limits = cmp.Or(s.Model, c.Model, wish.BaseURL, c.BaseURL), cmp.Or(s.Effort, c.Effort), c.Limits.Event()
	}
	return s, err
}
