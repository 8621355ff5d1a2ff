package api

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/policy"
)

func mcpEntryOf(name string, s config.MCPServer) resource.MCPEntry {
	s.OAuth.ClientSecret = ""
	return resource.MCPEntry{ID: name, MCPSettings: resource.MCPSettings{
		Command: s.Command, Args: s.Args, Env: withoutValues(s.Env), Cwd: s.Cwd,
		URL: provider.Shown(s.URL), SSE: s.SSE, Headers: withoutValues(s.Headers), OAuth: resource.MCPClient(s.OAuth),
		StartTimeout: s.StartTimeout, Timeout: s.Timeout, Tools: s.Tools, TrustHints: s.TrustHints, Disabled: s.Disabled,
	}}
}

func mcpServerOf(s resource.MCPSettings) config.MCPServer {
	return config.MCPServer{
		Command: s.Command, Args: s.Args, Env: s.Env, Cwd: s.Cwd,
		URL: s.URL, SSE: s.SSE, Headers: s.Headers, OAuth: config.MCPOAuth(s.OAuth),
		StartTimeout: s.StartTimeout, Timeout: s.Timeout, Tools: s.Tools, TrustHints: s.TrustHints, Disabled: s.Disabled,
	}
}

// settingsRoutes adds all that reads or changes the server's home.
func (a *API) settingsRoutes() {
	a.modelRoutes()
	a.agentRoutes()
	a.pluginRoutes()
	a.policyRoutes()
	a.mcpServerRoutes()
}

func (a *API) policyRoutes() {
	home := a.hub.App

	get := func(context.Context, *none) (resource.ServerPolicy, error) {
		c, err := home.UserConfig()
		s, completeErr := home.CompletePolicy(event.Settings{Dir: "/"}, event.Settings{})
		p := c.Permissions
		return resource.ServerPolicy{
			PolicySettings: resource.PolicySettings{Permissions: p.Mode, Sandbox: c.Sandbox, Network: c.Network, Allow: p.Allow, Ask: p.Ask, Deny: p.Deny},
			Effective:      resource.PolicyInForce{Permissions: cmp.Or(s.Mode, string(policy.Edit)), Sandbox: s.Sandbox, Network: s.Network},
		}, cmp.Or(err, completeErr)
	}
	route(a, op{admins(), "GET /v1/settings/policy", "getPolicy", "Get the default mode, sandbox, network and rules"}, http.StatusOK, get)

	route(a, op{signedInAdmins(), "PUT /v1/settings/policy", "setPolicy", "Set the default mode, sandbox, network and rules"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.PolicySettings]) (resource.ServerPolicy, error) {
			if err := home.EditConfig(func(c *config.Config) error {
				p, to := &c.Permissions, in.Body
				p.Mode, c.Sandbox, c.Network, p.Allow, p.Ask, p.Deny = to.Permissions, to.Sandbox, to.Network, to.Allow, to.Ask, to.Deny
				return nil
			}); err != nil {
				return resource.ServerPolicy{}, err
			}
			return get(ctx, nil)
		})
}

func (a *API) mcpServerRoutes() {
	home := a.hub.App

	route(a, op{admins(), "GET /v1/mcp-servers", "listMCPServers", "List the MCP servers of the server's config.toml"}, http.StatusOK,
		func(context.Context, *none) (resource.Page[resource.MCPEntry], error) {
			c, err := home.UserConfig()
			var items []resource.MCPEntry
			for _, name := range slices.Sorted(maps.Keys(c.MCP)) {
				items = append(items, mcpEntryOf(name, c.MCP[name]))
			}
			return whole(items, err)
		})

	route(a, op{signedInAdmins(), "PUT /v1/mcp-servers/{name}", "putMCPServer", "Add or replace an MCP server"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.MCPSettings]) (resource.MCPEntry, error) {
			name, s := param(ctx, "name"), mcpServerOf(in.Body)
			return mcpEntryOf(name, s), home.PutMCPServer(name, s)
		})

	action(a, op{signedInAdmins(), "DELETE /v1/mcp-servers/{name}", "deleteMCPServer", "Delete an MCP server"},
		func(ctx context.Context, _ *none) error { return home.DeleteMCPServer(param(ctx, "name")) })
}
