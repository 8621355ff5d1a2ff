package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/policy"
)

func (a *API) policyRoutes() {
	home := a.hub.App

	get := func(context.Context, *none) (resource.ServerPolicy, error) {
		c, err := home.UserConfig()
		s, completeErr := home.CompletePolicy(event.Settings{Dir: "/"}, event.Settings{})
		p := c.Permissions
		return resource.ServerPolicy{
			PolicySettings: resource.PolicySettings{Permissions: p.Mode, Sandbox: c.Sandbox, Network: c.Network, Allow: p.Allow, Ask: p.Ask, Deny: p.Deny},
			AddDirs:        c.AddDirs, Mask: c.Mask,
			Effective: resource.PolicyInForce{Permissions: cmp.Or(s.Mode, string(policy.Edit)), Sandbox: s.Sandbox, Network: s.Network},
		}, cmp.Or(err, completeErr)
	}
	route(a, op{admins(), "GET /v1/settings/policy", "getPolicy", "Get the default mode, sandbox, network and rules"}, http.StatusOK, get)

	route(a, op{signedInAdmins(), "PUT /v1/settings/policy", "setPolicy", "Set the default mode, sandbox, network and rules"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.PolicySettings]) (resource.ServerPolicy, error) {
			if err := home.EditConfig(func(c *config.Config) error {
				p, to := &c.Permissions, in.Body
				p.Mode = to.Permissions
				c.Sandbox = to.Sandbox
				c.Network = to.Network
				p.Allow = to.Allow
				p.Ask = to.Ask
				p.Deny = to.Deny
				return nil
			}); err != nil {
				return resource.ServerPolicy{}, err
			}
			return get(ctx, nil)
		})

	route(a, op{signedInAdmins(), "PATCH /v1/settings/policy", "changePolicy", "Change some of these, or the directories that are added or masked"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.PolicyChange]) (resource.ServerPolicy, error) {
			if err := home.EditConfig(func(c *config.Config) error {
				p, to := &c.Permissions, in.Body
				p.Mode, c.Sandbox, c.Network = *cmp.Or(to.Permissions, &p.Mode), *cmp.Or(to.Sandbox, &c.Sandbox), *cmp.Or(to.Network, &c.Network)
				p.Allow, p.Ask, p.Deny = *cmp.Or(to.Allow, &p.Allow), *cmp.Or(to.Ask, &p.Ask), *cmp.Or(to.Deny, &p.Deny)
				c.AddDirs, c.Mask = *cmp.Or(to.AddDirs, &c.AddDirs), *cmp.Or(to.Mask, &c.Mask)
				return nil
			}); err != nil {
				return resource.ServerPolicy{}, err
			}
			return get(ctx, nil)
		})

	route(a, op{admins(), "POST /v1/settings/policy/explain", "explainCall", "Say which rule would decide a call in a new session; nothing runs"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.CallTrial]) (resource.Verdict, error) {
			s, err := a.hub.Defaults(ctx, access.From(ctx), in.Body.Project)
			if err != nil {
				return resource.Verdict{}, err
			}
			s.Mode = cmp.Or(in.Body.Permissions, s.Mode)
			v, err := app.Explain(ctx, home.NewSession(), s, in.Body.Tool, in.Body.Argument)
			return resource.Verdict(v), err
		})
}

func sandboxPresets() []resource.SandboxPreset {
	return []resource.SandboxPreset{
		{ID: "read-only", Sandbox: "read-only", Network: "off"},
		{ID: "workspace", Sandbox: "workspace", Network: "off"},
		{ID: "local", Sandbox: "workspace", Network: "local"},
		{ID: "online", Sandbox: "workspace", Network: "on"},
		{ID: "off", Sandbox: "off", Network: "on"},
	}
}

func enforced(p resource.SandboxPreset) resource.SandboxPreset {
	var err error
	if p.Backend, err = app.Enforcer(p.Sandbox, p.Network); err != nil {
		p.Problem = err.Error()
	}
	return p
}

func (a *API) sandboxRoutes() {
	route(a, op{admins(), "GET /v1/sandbox", "getSandbox", "Get the presets of the sandbox, and what this machine enforces of them"}, http.StatusOK,
		func(context.Context, *none) (resource.HostSandbox, error) {
			s, err := a.hub.App.CompletePolicy(event.Settings{Dir: "/"}, event.Settings{})
			host := resource.HostSandbox{
				InForce: enforced(resource.SandboxPreset{ID: "custom", Sandbox: s.Sandbox, Network: s.Network}), Backends: []resource.SandboxBackend{},
			}
			for _, p := range sandboxPresets() {
				host.Presets = append(host.Presets, enforced(p))
				if p.Sandbox == s.Sandbox && strings.EqualFold(p.Network, s.Network) {
					host.InForce.ID = p.ID
				}
			}
			for _, b := range confine.Backends() {
				host.Backends = append(host.Backends, resource.SandboxBackend(b))
			}
			return host, err
		})
}
