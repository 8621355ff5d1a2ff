package hub

import (
	"cmp"
	"context"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// AddKey is [access.Register.AddKey], but refuses an agent that the key's project does not have.
// A key with no project has the agents of the server's directory.
func (h *Hub) AddKey(ctx context.Context, c access.Caller, wish resource.NewKey) (resource.Key, error) {
	if wish.Agent != "" {
		if out, settled, err := send[resource.Key](ctx, h, c, errand{Call: "AddKey", NewKey: wish}); settled {
			return out, err
		}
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
