package app

import (
	"context"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/computer"
)

// addComputer leaves out the sessions that nobody is watching: there its calls would be denied, or wait until the screen is another.
func (a *App) addComputer(_ context.Context, b *assembly) error {
	if c, s := b.config.Computer, b.settings; c.On && !s.Unattended && backend.IsOwn(s.Owner) && s.Owner.Source != ScheduleSource {
		b.Tools, b.Hooks = append(b.Tools, computer.Tool(computer.Display(c.Display))), append(b.Hooks, computer.Hook())
	}
	return nil
}
