package hub

import (
	"context"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// PromptAfresh is [Hub.Prompt], but the model, the mode and the sandbox that it leaves open are
// those of a new session. So a standing session does not hold on to what is no longer asked for.
func (h *Hub) PromptAfresh(ctx context.Context, c access.Caller, s store.Session, p Prompt) (resource.Turn, error) {
	if out, settled, err := send[resource.Turn](ctx, h, c, errand{Call: "PromptAfresh", Session: s, Prompt: p}); settled {
		return out, err
	}
	p.Adjust = func(asked *event.Settings) {
		asked.Model = p.Model
		asked.BaseURL = ""
		asked.Effort = p.Effort
		asked.Fallback = p.Fallback
		if fresh, err := h.App.CompletePolicy(*asked, event.Settings{}); err == nil {
			asked.Mode, asked.Sandbox, asked.Network = fresh.Mode, fresh.Sandbox, fresh.Network
		}
	}
	return h.Prompt(ctx, c, s, p)
}
