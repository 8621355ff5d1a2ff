package hub

import (
	"cmp"
	"context"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// PromptAfresh is [Hub.Prompt], but the model, the mode and the sandbox that it leaves open are
// those of a new session. So a standing session does not hold on to what is no longer asked for.
func (h *Hub) PromptAfresh(ctx context.Context, c access.Caller, s store.Session, p Prompt) (resource.Turn, error) {
	if out, settled, err := send[resource.Turn](ctx, h, c, errand{Call: "PromptAfresh", Session: s, Prompt: p}); settled {
		return out, err
	}
	// The session's own sandbox would be refused once the server's is tighter.
	open := event.Settings{Owner: s.Settings.Owner, Dir: s.Settings.Dir, Sandbox: p.Sandbox, Network: p.Network}
	if fresh, err := h.App.CompletePolicy(open, event.Settings{}); err == nil && !c.Limited() {
		p.Sandbox, p.Network = fresh.Sandbox, fresh.Network
	}
	p.Adjust = func(asked *event.Settings) {
		asked.Model = p.Model
		asked.BaseURL = ""
		asked.Effort = p.Effort
		asked.Fallback = p.Fallback
		if fresh, err := h.App.CompletePolicy(*asked, event.Settings{}); err == nil {
			asked.Mode, asked.Sandbox, asked.Network = cmp.Or(fresh.Mode, string(policy.Edit)), fresh.Sandbox, fresh.Network
		}
	}
	return h.Prompt(ctx, c, s, p)
}
