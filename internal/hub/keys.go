package hub

import (
	"cmp"
	"context"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// AddKey is [access.Register.AddKey], but refuses an agent that the key's project does not have.
func (h *Hub) AddKey(ctx context.Context, c access.Caller, wish resource.NewKey) (resource.Key, error) {
	return AddKey(ctx, h.App, h.Access, c, wish, h.options.Dir)
}

// AddKey is [Hub.AddKey] with no server running. A key with no project has the agents of dir.
func AddKey(ctx context.Context, a *app.App, r *access.Register, c access.Caller, wish resource.NewKey, dir string) (resource.Key, error) {
	if wish.Agent != "" {
		p, err := r.ProjectFor(ctx, c, wish.Project)
		if err != nil {
			return resource.Key{}, err
		}
		if _, err := a.CompletePolicy(event.Settings{Dir: cmp.Or(p.Root, dir), Agent: wish.Agent}, event.Settings{}); err != nil {
			return resource.Key{}, resource.Invalidf("%v", err)
		}
	}
	return r.AddKey(ctx, c, wish)
}
