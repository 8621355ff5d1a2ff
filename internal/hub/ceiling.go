package hub

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/store"
)

// A worker judges turns by the ceiling of the server that took them, gives forwarded prompts its defaults, and has no flags for either.
// So a server stores what its own say, and those of the last to start hold.
type ceilingFlags struct {
	Sandbox string   `json:"sandbox,omitempty"`
	Network string   `json:"network,omitempty"`
	AddDirs []string `json:"add_dirs,omitempty"`
	Mask    []string `json:"mask,omitempty"`

	Model    string   `json:"model,omitempty"`
	BaseURL  string   `json:"base_url,omitempty"`
	Fallback []string `json:"fallback,omitempty"`
	Effort   string   `json:"effort,omitempty"`
	Mode     string   `json:"mode,omitempty"`
	// Limits has noFlag for each that is left to the files, since a flag of 0 lifts one.
	Limits *event.Limits `json:"limits,omitempty"`
}

const noFlag = 1_000_000_007

func flagOr[T int | float64](flag, files T) T {
	if flag == noFlag {
		return files
	}
	return flag
}

func (f *ceilingFlags) override(c *config.Config) {
	c.Sandbox, c.Network = cmp.Or(f.Sandbox, c.Sandbox), cmp.Or(f.Network, c.Network)
	c.AddDirs, c.Mask = slices.Concat(c.AddDirs, f.AddDirs), slices.Concat(c.Mask, f.Mask)
	if f.Model != "" && f.Model != c.Model {
		c.Model, c.BaseURL = f.Model, ""
	}
	if f.Fallback != nil {
		c.Fallback = f.Fallback
	}
	c.BaseURL, c.Effort, c.Permissions.Mode = cmp.Or(f.BaseURL, c.BaseURL), cmp.Or(f.Effort, c.Effort), cmp.Or(f.Mode, c.Permissions.Mode)
	if l, own := f.Limits, &c.Limits; l != nil {
		own.Steps, own.Calls, own.Tokens = flagOr(int(l.Steps), own.Steps), flagOr(int(l.Calls), own.Calls), flagOr(int(l.Tokens), own.Tokens)
		if own.Cost = flagOr(l.Cost, own.Cost); l.Seconds != noFlag {
			own.Timeout = time.Duration(l.Seconds * float64(time.Second)).String()
		}
	}
}

const latestServer = "latest"

func (h *Hub) ceilings() backend.Table[ceilingFlags] {
	return backend.Table[ceilingFlags]{DB: h.DB, Kind: "ceiling"}
}

func (h *Hub) storeCeiling(ctx context.Context) error {
	c := config.Config{Limits: config.Limits{Steps: noFlag, Calls: noFlag, Tokens: noFlag, Cost: noFlag, Timeout: (noFlag * time.Second).String()}}
	if h.options.App.Override != nil {
		h.options.App.Override(&c)
	}
	_, err := h.ceilings().Upsert(ctx, latestServer, func(f *ceilingFlags) error {
		*f = ceilingFlags{c.Sandbox, c.Network, c.AddDirs, c.Mask, c.Model, c.BaseURL, c.Fallback, c.Effort, c.Permissions.Mode, new(c.Limits.Event())}
		return nil
	})
	return err
}

// followCeiling has a worker read the stored flags each time that it is about to judge a turn.
func (h *Hub) followCeiling(o *Options) {
	o.App.Override = func(c *config.Config) { cmp.Or(h.servers.Load(), &ceilingFlags{}).override(c) }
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
