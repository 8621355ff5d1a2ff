package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/resource"
)

func (a *API) agentRoutes() {
	for _, s := range a.shelves() {
		a.agentFileRoutes(s)
		a.versionRoutes(s)
		a.skillRoutes(s)
	}
	a.secretRoutes()
	a.instructionRoutes()
}

func (a *API) instructionRoutes() {
	route(a, op{admins(), "GET /v1/settings/instructions", "getInstructions", "Get the home's AGENTS.md"}, http.StatusOK,
		func(context.Context, *none) (resource.Instructions, error) {
			f, err := a.hub.App.UserInstructions()
			return resource.Instructions{Text: f.Text}, err
		})

	action(a, op{admins(), "PUT /v1/settings/instructions", "setInstructions", "Write the home's AGENTS.md, which every agent gets"},
		func(_ context.Context, in *with[resource.Instructions]) error {
			return a.hub.App.SetUserInstructions(in.Body.Text)
		})
}

func agentsIn(s app.Scope) []resource.AgentEntry {
	agents := []resource.AgentEntry{{ID: app.AgentName, Source: "builtin", AgentFile: resource.AgentFile{
		Description: "The agent of a session that names none.", Instructions: app.BuiltinInstructions(),
	}}}
	for _, n := range s.Agents() {
		f := resource.AgentFile{
			Description: n.Description(), Instructions: n.Body, Model: n.Model, Effort: n.Effort, Permissions: string(n.Mode), DeniedTools: n.List("disallowedTools"),
		}
		if n.Has("tools") {
			f.Tools = new(n.List("tools"))
		}
		if !app.IsBuiltinAgent(n.Name) {
			agents = append(agents, resource.AgentEntry{ID: n.Name, AgentFile: f, Source: n.Source, Editable: s.Folder.Holds(n.Entry)})
		}
	}
	return agents
}

func findAgent(s app.Scope, name string) (resource.AgentEntry, error) {
	for _, e := range agentsIn(s) {
		if strings.EqualFold(e.ID, name) {
			return e, nil
		}
	}
	return resource.AgentEntry{}, resource.NotFound("agent", name)
}

func (a *API) agentFileRoutes(s shelf) {
	route(a, op{s.list, "GET " + s.prefix + "/agents", "list" + s.id + "Agents", "List the agents; a limited key sees only the name and description of its own"}, http.StatusOK,
		within(s, func(ctx context.Context, scope app.Scope, in *Paging) (resource.Page[resource.AgentEntry], error) {
			var items []resource.AgentEntry
			for _, e := range agentsIn(scope) {
				if c := access.From(ctx); !c.Limited() {
					e.Instructions = ""
					items = append(items, e)
				} else if strings.EqualFold(e.ID, c.Agent) {
					items = append(items, resource.AgentEntry{ID: e.ID, AgentFile: resource.AgentFile{Description: e.Description}})
				}
			}
			return pageOf(items, *in)
		}))

	route(a, op{s.read, "GET " + s.prefix + "/agents/{name}", "get" + s.id + "Agent", "Get an agent"}, http.StatusOK,
		within(s, func(ctx context.Context, scope app.Scope, _ *none) (resource.AgentEntry, error) {
			return findAgent(scope, param(ctx, "name"))
		}))

	// The server's own directory may be some project's, so this is not for all who can read the agent.
	route(a, op{s.write, "GET " + s.prefix + "/agents/{name}/tools", "list" + s.id + "AgentTools", "List the tools and MCP servers, and which an agent has"}, http.StatusOK,
		within(s, func(ctx context.Context, scope app.Scope, _ *none) (resource.Page[resource.AgentTool], error) {
			agent, err := findAgent(scope, param(ctx, "name"))
			if err != nil {
				return resource.Page[resource.AgentTool]{}, err
			}
			tools, err := a.hub.App.Tools(ctx, s.dir(ctx), agent.ID)
			var items []resource.AgentTool
			for _, t := range tools {
				items = append(items, resource.AgentTool(t))
			}
			return whole(items, err)
		}))

	route(a, op{s.write, "PUT " + s.prefix + "/agents/{name}", "put" + s.id + "Agent", "Write a named agent's file"}, http.StatusOK,
		within(s, func(ctx context.Context, scope app.Scope, in *with[resource.AgentFile]) (resource.AgentEntry, error) {
			f := in.Body
			head := extend.Head{Description: f.Description, Model: f.Model, Effort: f.Effort, Mode: f.Permissions, Tools: f.Tools, Denied: f.DeniedTools}
			if err := a.noting(ctx, scope, func() error { return scope.Put(extend.Agent, param(ctx, "name"), head, f.Instructions) }); err != nil {
				return resource.AgentEntry{}, err
			}
			return findAgent(scope, param(ctx, "name"))
		}))

	action(a, op{s.write, "DELETE " + s.prefix + "/agents/{name}", "delete" + s.id + "Agent", "Delete a named agent's file"}, a.remover(s, extend.Agent))
}
