package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/vault"
)

// A shelf is the routes below one prefix: the server's own, or a project's.
type shelf struct {
	prefix, id        string
	list, read, write guard
	dir               func(context.Context) string // where its sessions work
	scope             func(context.Context) (app.Scope, error)
}

func (a *API) shelves() []shelf {
	root := func(ctx context.Context) string { return projectOf(ctx).Root }
	return []shelf{
		{"/v1", "", callers(), users(), admins(), func(context.Context) string { return a.hub.DefaultDir() }, a.callersScope},
		{"/v1/projects/{id}", "Project", inProject(), inProject(), inProject(), root, func(ctx context.Context) (app.Scope, error) {
			return a.hub.App.Scope(root(ctx))
		}},
	}
}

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

// callersScope is the server's own, but for a limited key, whose agent may be its project's.
func (a *API) callersScope(ctx context.Context) (_ app.Scope, err error) {
	var p resource.Project
	if c := access.From(ctx); c.Limited() {
		if p, err = a.hub.Access.ProjectFor(ctx, c, ""); err != nil {
			return app.Scope{}, err
		}
	}
	return a.hub.App.Scope(p.Root)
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

// within hands a route its scope.
func within[I, O any](s shelf, handle func(context.Context, app.Scope, *I) (O, error)) func(context.Context, *I) (O, error) {
	return func(ctx context.Context, in *I) (out O, err error) {
		scope, err := s.scope(ctx)
		if err != nil {
			return out, err
		}
		return handle(ctx, scope, in)
	}
}

func (a *API) remover(s shelf, kind extend.Kind) func(context.Context, *none) error {
	return func(ctx context.Context, _ *none) error {
		scope, err := s.scope(ctx)
		if err != nil {
			return err
		}
		remove := func() error { return scope.Delete(kind, param(ctx, "name")) }
		if kind == extend.Agent {
			return a.noting(ctx, scope, remove)
		}
		return remove()
	}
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

func skillOf(s app.Scope, e extend.Entry, body string) resource.SkillEntry {
	f := resource.SkillFile{
		Description: e.Description(), Body: body, ArgumentHint: e.Text("argument-hint"), Arguments: e.List("arguments"),
		NotForModel: e.Bool("disable-model-invocation", false), NotForPeople: !e.Bool("user-invocable", true),
	}
	return resource.SkillEntry{ID: e.Name, Kind: e.Kind, SkillFile: f, Source: e.Source, Editable: e.Kind == extend.Skill && s.Folder.Holds(e)}
}

func findSkill(s app.Scope, entries []extend.Entry, what, name string) (resource.SkillEntry, error) {
	for _, e := range entries {
		if strings.EqualFold(e.Name, name) {
			return skillOf(s, e, e.Body), nil
		}
	}
	return resource.SkillEntry{}, resource.NotFound(what, name)
}

func (a *API) skillRoutes(s shelf) {
	skills := func(scope app.Scope) []extend.Entry { return scope.Find(extend.Skill) }
	for _, k := range []struct {
		path, id, what string
		all            func(app.Scope) []extend.Entry
	}{{"/skills", "Skill", "skill", skills}, {"/commands", "Command", "slash command", app.Scope.Commands}} {
		route(a, op{s.read, "GET " + s.prefix + k.path, "list" + s.id + k.id + "s", "List the " + k.what + "s"}, http.StatusOK,
			within(s, func(_ context.Context, scope app.Scope, in *Paging) (resource.Page[resource.SkillEntry], error) {
				var items []resource.SkillEntry
				for _, e := range k.all(scope) {
					items = append(items, skillOf(scope, e, ""))
				}
				return pageOf(items, *in)
			}))

		route(a, op{s.read, "GET " + s.prefix + k.path + "/{name}", "get" + s.id + k.id, "Read a " + k.what}, http.StatusOK,
			within(s, func(ctx context.Context, scope app.Scope, _ *none) (resource.SkillEntry, error) {
				return findSkill(scope, k.all(scope), k.what, param(ctx, "name"))
			}))
	}

	route(a, op{s.write, "PUT " + s.prefix + "/skills/{name}", "put" + s.id + "Skill", "Write a skill's SKILL.md"}, http.StatusOK,
		within(s, func(ctx context.Context, scope app.Scope, in *with[resource.SkillFile]) (resource.SkillEntry, error) {
			f := in.Body
			head := extend.Head{Description: f.Description, ArgumentHint: f.ArgumentHint, Arguments: f.Arguments, NotForModel: f.NotForModel}
			if f.NotForPeople {
				head.ForUser = new(false)
			}
			if err := scope.Put(extend.Skill, param(ctx, "name"), head, f.Body); err != nil {
				return resource.SkillEntry{}, err
			}
			return findSkill(scope, skills(scope), "skill", param(ctx, "name"))
		}))

	action(a, op{s.write, "DELETE " + s.prefix + "/skills/{name}", "delete" + s.id + "Skill", "Delete a skill's SKILL.md; its other files stay"}, a.remover(s, extend.Skill))
}

type secretValue struct {
	Value string `json:"value" maxLength:"32768" writeOnly:"true"`
}

// vaultOf returns that of the agent {name}. One whose file is gone may still have secrets, to list and to delete.
func (a *API) vaultOf(ctx context.Context) (vault.Vault, error) {
	name := param(ctx, "name")
	if len(name) > 100 || len(param(ctx, "secret")) > 128 {
		return vault.Vault{}, resource.Invalidf("an agent with secrets has a name of up to 100 bytes, and a secret one of up to 128")
	} else if strings.EqualFold(name, app.AgentName) {
		name = ""
	}
	return a.hub.App.VaultOf(name), nil
}

func (a *API) secretRoutes() {
	route(a, op{admins(), "GET /v1/agents/{name}/secrets", "listSecrets", "List the names of an agent's secrets; those of pawl go to every agent"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.SecretName], error) {
			var secrets map[string]string
			v, err := a.vaultOf(ctx)
			if err == nil {
				secrets, err = v.Read()
			}
			var items []resource.SecretName
			for _, name := range slices.Sorted(maps.Keys(secrets)) {
				items = append(items, resource.SecretName{ID: name})
			}
			return whole(items, err)
		})

	action(a, op{admins(), "PUT /v1/agents/{name}/secrets/{secret}", "setSecret", "Give an agent's commands a secret, as a variable"},
		func(ctx context.Context, in *with[secretValue]) error {
			v, err := a.vaultOf(ctx)
			scope, scopeErr := a.hub.App.Scope("")
			_, unknown := findAgent(scope, param(ctx, "name"))
			if err := cmp.Or(err, scopeErr, unknown); err != nil {
				return err
			}
			// A secret wins over a variable in an MCP server's settings, which may be its address or its command.
			name := param(ctx, "secret")
			if _, set := os.LookupEnv(name); set && !access.From(ctx).MayLoosen() {
				return resource.Forbiddenf("the server has a variable %s, and replacing it needs a signed-in administrator", name)
			}
			return v.Set(name, in.Body.Value)
		})

	action(a, op{admins(), "DELETE /v1/agents/{name}/secrets/{secret}", "deleteSecret", "Delete a secret"},
		func(ctx context.Context, _ *none) error {
			v, err := a.vaultOf(ctx)
			if err == nil {
				err = v.Delete(param(ctx, "secret"))
			}
			if errors.Is(err, vault.ErrMissing) {
				return resource.NotFound("secret", param(ctx, "secret"))
			}
			return err
		})
}
