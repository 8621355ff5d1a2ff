package hub

import (
	"context"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// Defaults returns the settings that a caller's new session in a project would have, but for its model.
func (h *Hub) Defaults(ctx context.Context, c access.Caller, project string) (event.Settings, error) {
	return h.settingsOfNew(ctx, c, "", project, resource.Choices{})
}

// DefaultDir returns where a session works that has no project and names no directory.
func (h *Hub) DefaultDir() string { return h.options.Dir }
