package hub

import (
	"cmp"
	"context"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// AddKey is [access.Register.AddKey], but refuses an agent that the key's project does not have.
func (h *Hub) AddKey(ctx context.Context, c access.Caller, wish resource.NewKey) (resource.Key, error) {
	if wish.Agent != "" {
		p, err := h.Access.ProjectFor(ctx, c, wish.Project)
		if err != nil {
			return resource.Key{}, err
		}
		if _, err := h.App.CompletePolicy(event.Settings{Dir: cmp.Or(p.Root, h.options.Dir), Agent: wish.Agent}, event.Settings{}); err != nil {
			return resource.Key{}, resource.Invalidf("%v", err)
		}
	}
	return h.Access.AddKey(ctx, c, wish)
}
