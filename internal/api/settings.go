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

// PolicySettings are as config.toml has them. What is left out has its default.
type PolicySettings struct {
	Permissions string   `json:"permissions,omitempty" maxLength:"16" doc:"The mode: plan, ask, edit or all."`
	Sandbox     string   `json:"sandbox,omitempty" maxLength:"16" doc:"workspace, read-only or off."`
	Network     string   `json:"network,omitempty" maxLength:"8192" doc:"on, local, off, or hosts with commas between."`
	Allow       []string `json:"allow,omitempty" maxItems:"1000"`
	Ask         []string `json:"ask,omitempty" maxItems:"1000"`
	Deny        []string `json:"deny,omitempty" maxItems:"1000"`
}

type serverPolicy struct {
	PolicySettings
	Effective policyInForce `json:"effective" doc:"What a new session gets, after the defaults and the server's flags."`
}

type policyInForce struct {
	Permissions string `json:"permissions"`
	Sandbox     string `json:"sandbox"`
	Network     string `json:"network"`
}

// MCPSettings are the keys of an [mcp.NAME] table.
type MCPSettings struct {
	Command string            `json:"command,omitempty" maxLength:"4096"`
	Args    []string          `json:"args,omitempty" maxItems:"256"`
	Env     map[string]string `json:"env,omitempty" maxProperties:"256" doc:"Values are shown empty, and one that is sent empty stays."`
	Cwd     string            `json:"cwd,omitempty" maxLength:"4096"`

	URL     string            `json:"url,omitempty" maxLength:"2048" doc:"Its user and its query are shown as hidden. Sent back so, they stay."`
	SSE     bool              `json:"sse,omitempty"`
	Headers map[string]string `json:"headers,omitempty" maxProperties:"64" doc:"As for env."`
	OAuth   mcpClient         `json:"oauth,omitzero"`

	StartTimeout string   `json:"start_timeout,omitempty" maxLength:"32"`
	Timeout      string   `json:"timeout,omitempty" maxLength:"32"`
	Tools        []string `json:"tools,omitempty" maxItems:"1000"`
	TrustHints   bool     `json:"trust_hints,omitempty"`
	Disabled     bool     `json:"disabled,omitempty"`
}

type mcpClient struct {
	ClientID          string   `json:"client_id,omitempty" maxLength:"512"`
	ClientSecret      string   `json:"client_secret,omitempty" maxLength:"4096" writeOnly:"true"`
	Scopes            []string `json:"scopes,omitempty" maxItems:"64"`
	Port              int      `json:"port,omitempty" minimum:"0" maximum:"65535"`
	ClientCredentials bool     `json:"client_credentials,omitempty"`
}

type mcpEntry struct {
	ID string `json:"id"`
	MCPSettings
}

func mcpEntryOf(name string, s config.MCPServer) mcpEntry {
	s.OAuth.ClientSecret = ""
	return mcpEntry{name, MCPSettings{
		Command: s.Command, Args: s.Args, Env: withoutValues(s.Env), Cwd: s.Cwd,
		URL: provider.Shown(s.URL), SSE: s.SSE, Headers: withoutValues(s.Headers), OAuth: mcpClient(s.OAuth),
		StartTimeout: s.StartTimeout, Timeout: s.Timeout, Tools: s.Tools, TrustHints: s.TrustHints, Disabled: s.Disabled,
	}}
}

func (s MCPSettings) server() config.MCPServer {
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

	get := func(context.Context, *none) (serverPolicy, error) {
		c, err := home.UserConfig()
		s, completeErr := home.CompletePolicy(event.Settings{Dir: "/"}, event.Settings{})
		p := c.Permissions
		return serverPolicy{
			PolicySettings{p.Mode, c.Sandbox, c.Network, p.Allow, p.Ask, p.Deny}, policyInForce{cmp.Or(s.Mode, string(policy.Edit)), s.Sandbox, s.Network},
		}, cmp.Or(err, completeErr)
	}
	route(a, op{admins(), "GET /v1/settings/policy", "getPolicy", "Get the default mode, sandbox, network and rules"}, http.StatusOK, get)

	route(a, op{signedInAdmins(), "PUT /v1/settings/policy", "setPolicy", "Set the default mode, sandbox, network and rules"}, http.StatusOK,
		func(ctx context.Context, in *with[PolicySettings]) (serverPolicy, error) {
			if err := home.EditConfig(func(c *config.Config) error {
				p, to := &c.Permissions, in.Body
				p.Mode, c.Sandbox, c.Network, p.Allow, p.Ask, p.Deny = to.Permissions, to.Sandbox, to.Network, to.Allow, to.Ask, to.Deny
				return nil
			}); err != nil {
				return serverPolicy{}, err
			}
			return get(ctx, nil)
		})
}

func (a *API) mcpServerRoutes() {
	home := a.hub.App

	route(a, op{admins(), "GET /v1/mcp-servers", "listMCPServers", "List the MCP servers of the server's config.toml"}, http.StatusOK,
		func(context.Context, *none) (resource.Page[mcpEntry], error) {
			c, err := home.UserConfig()
			var items []mcpEntry
			for _, name := range slices.Sorted(maps.Keys(c.MCP)) {
				items = append(items, mcpEntryOf(name, c.MCP[name]))
			}
			return whole(items, err)
		})

	route(a, op{signedInAdmins(), "PUT /v1/mcp-servers/{name}", "putMCPServer", "Add or replace an MCP server"}, http.StatusOK,
		func(ctx context.Context, in *with[MCPSettings]) (mcpEntry, error) {
			name, s := param(ctx, "name"), in.Body.server()
			return mcpEntryOf(name, s), home.PutMCPServer(name, s)
		})

	action(a, op{signedInAdmins(), "DELETE /v1/mcp-servers/{name}", "deleteMCPServer", "Delete an MCP server"},
		func(ctx context.Context, _ *none) error { return home.DeleteMCPServer(param(ctx, "name")) })
}
