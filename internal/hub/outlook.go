package hub

import (
	"context"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// Outlook returns what [Hub.Create] would give a session, and refuses what that would. It makes nothing.
func (h *Hub) Outlook(ctx context.Context, c access.Caller, project string, ch resource.Choices) (o resource.Outlook, _ error) {
	s, err := h.settingsOfNew(ctx, c, "", project, ch)
	if err != nil {
		return o, err
	}
	if ch.Model != "" {
		if _, err := h.App.For(ctx, s); err != nil {
			return o, resource.Invalidf("%v", err)
		}
	}
	s, _ = h.App.Foresee(s, event.Settings{}) // whose errors settingsOfNew has had
	o.Settings = event.Settings{
		Owner: s.Owner, Agent: s.Agent, Dir: s.Dir, Mode: s.Mode, Model: s.Model, Effort: s.Effort, Sandbox: s.Sandbox, Network: s.Network, Limits: s.Limits,
	}
	if c, _ := h.App.Config(s); s.Model == c.BaseURL { // which stands in for a name, and may hold a password
		o.Settings.Model = ""
	}
	if !c.Limited() {
		commands, _ := h.App.Commands(s) // one file that is broken leaves the others
		for _, command := range commands {
			o.Commands = append(o.Commands, resource.Command(command))
		}
	}
	return o, nil
}
