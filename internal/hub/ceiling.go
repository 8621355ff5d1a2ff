package hub

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/store"
)

// A worker judges turns by the ceiling of the server that took them, and has no flags for that.
// So a server stores what its own say, and those of the last to start hold.
type ceilingFlags struct {
	Sandbox string   `json:"sandbox,omitempty"`
	Network string   `json:"network,omitempty"`
	AddDirs []string `json:"add_dirs,omitempty"`
	Mask    []string `json:"mask,omitempty"`
}

const latestServer = "latest"

func (h *Hub) ceilings() backend.Table[ceilingFlags] {
	return backend.Table[ceilingFlags]{DB: h.DB, Kind: "ceiling"}
}

func (h *Hub) storeCeiling(ctx context.Context) error {
	var c config.Config
	if h.options.App.Override != nil {
		h.options.App.Override(&c)
	}
	_, err := h.ceilings().Upsert(ctx, latestServer, func(f *ceilingFlags) error {
		*f = ceilingFlags{c.Sandbox, c.Network, c.AddDirs, c.Mask}
		return nil
	})
	return err
}

// followCeiling has a worker read the stored flags each time that it is about to judge a turn.
func (h *Hub) followCeiling(o *Options) {
	o.App.Override = func(c *config.Config) {
		f := cmp.Or(h.servers.Load(), &ceilingFlags{})
		c.Sandbox, c.Network = cmp.Or(f.Sandbox, c.Sandbox), cmp.Or(f.Network, c.Network)
		c.AddDirs, c.Mask = slices.Concat(c.AddDirs, f.AddDirs), slices.Concat(c.Mask, f.Mask)
	}
	o.App.Admit = func(ctx context.Context, s event.Settings) error {
		if err := h.readCeiling(ctx); err != nil {
			return err
		}
		return h.admit(ctx, s)
	}
}

func (h *Hub) readCeiling(ctx context.Context) error {
	if !h.options.Worker {
		return nil
	}
	f, err := h.ceilings().Get(ctx, latestServer)
	if err == nil || errors.Is(err, store.ErrNotFound) {
		h.servers.Store(&f)
		return nil
	}
	return err
}
