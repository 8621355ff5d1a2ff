package hub

import (
	"cmp"
	"context"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// IsServer reports whether this process is a server or a worker, and not a command that has opened the home.
func (h *Hub) IsServer() bool { return h.options.App.Member }

// RunsTurnsOf reports whether this process is among those that run the turns of an owner's project.
func (h *Hub) RunsTurnsOf(ctx context.Context, o event.Owner) bool {
	if h.options.Workers == 0 || h.App.Cluster() == nil {
		return h.options.Workers > 0
	} else if o.Project == "" {
		return slices.Contains(h.Pools(), backend.DefaultPool)
	}
	p, err := h.Access.Project(ctx, access.Owner(), o.Project)
	return err != nil || slices.Contains(h.Pools(), cmp.Or(p.Pool, backend.DefaultPool)) // whoever takes it up says what is wrong
}

// Settle returns all the settings of a turn that a caller asks for, so that later ones can have the very same. Unless
// definition is empty, the agent is the one that that defines. The model has no fallback.
func (h *Hub) Settle(ctx context.Context, c access.Caller, source, project string, ch resource.Choices, definition string, limits event.Limits) (event.Settings, error) {
	s, err := h.settingsOfNew(ctx, c, source, project, ch)
	if err != nil {
		return s, err
	}
	// What the agent's file has given them is worked out again, from the definition.
	s.Definition, s.Model, s.BaseURL, s.Effort, s.Mode, s.AddDirs, s.Fallback = definition, ch.Model, "", ch.Effort, ch.Permissions, nil, []string{}
	s, failure := h.App.Complete(ctx, s, event.Settings{})
	if askAtMost(c, &s); failure != nil {
		return s, resource.Invalidf("%v", failure)
	} else if s.Limits, err = limit(c, s.Limits, limits); err != nil {
		return s, err
	}
	_, err = h.App.Vet(ctx, event.Settings{}, app.Wish{Settings: s, Limits: func(event.Limits) event.Limits { return s.Limits }}, "")
	return s, err
}

// MayGoOn returns whom work acts for that a user began earlier, if they could still ask for these settings.
func (h *Hub) MayGoOn(ctx context.Context, user, key string, s event.Settings) (access.Caller, error) {
	c, err := h.Access.Actor(ctx, user, key)
	if err = cmp.Or(err, h.readCeiling(ctx)); err != nil {
		return c, err
	} else if !c.Scope().Holds(s.Owner) {
		return c, resource.Forbiddenf("%s is no longer a member of the project", user)
	}
	return c, h.checkSandbox(c, s)
}
