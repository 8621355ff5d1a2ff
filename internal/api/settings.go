package api

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/oauth"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/resource"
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
	a.memoryRoutes()
	a.policyRoutes()
	a.sandboxRoutes()
	a.flagRoutes()
	a.mcpServerRoutes()
}

func (a *API) flagRoutes() {
	route(a, op{admins(), "GET /v1/settings/flags", "getServerFlags", "Get the settings that the server's flags override"}, http.StatusOK,
		func(context.Context, *none) (resource.ServerFlags, error) {
			c := a.hub.App.Overrides()
			return resource.ServerFlags{
				Model: c.Model, Fallback: c.Fallback, BaseURL: provider.Shown(c.BaseURL), Effort: c.Effort,
				Permissions: c.Permissions.Mode, Sandbox: c.Sandbox, Network: c.Network, AddDirs: c.AddDirs, Mask: c.Mask,
			}, nil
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

	route(a, op{admins(), "POST /v1/mcp-servers/{name}/test", "testMCPServer", "Connect to an MCP server as a turn would, and list its tools"}, http.StatusOK, a.tryMCPServer)

	action(a, op{signedInAdmins(), "DELETE /v1/mcp-servers/{name}", "deleteMCPServer", "Delete an MCP server"},
		func(ctx context.Context, _ *none) error { return home.DeleteMCPServer(param(ctx, "name")) })
}

// tryMCPServer takes a failure for a result: that is what the caller asked about.
func (a *API) tryMCPServer(ctx context.Context, _ *none) (resource.MCPTrial, error) {
	servers, err := a.hub.App.MCPServers(event.Settings{Dir: a.hub.DefaultDir(), Agent: app.AgentName})
	if err != nil {
		return resource.MCPTrial{}, err
	}
	i := slices.IndexFunc(servers, func(s app.MCPServer) bool { return s.Name == param(ctx, "name") })
	if i < 0 {
		return resource.MCPTrial{}, resource.NotFound("MCP server", param(ctx, "name"))
	}
	listing, err := servers[i].List(ctx)
	trial := resource.MCPTrial{State: "connected"}
	switch {
	case errors.Is(err, oauth.ErrLogin):
		trial.State, trial.Error = "needs_login", err.Error()
	case err != nil:
		trial.State, trial.Error = "failed", err.Error()
	case servers[i].Client == nil:
		trial.State = "disabled"
	}
	for _, t := range listing.Tools {
		trial.Tools = append(trial.Tools, t.Name)
	}
	return trial, nil
}
