package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/versions"
)

// Whence is part of the input of the routes of versions.
type Whence struct {
	Cwd string `query:"cwd" maxLength:"4096" doc:"Find the agent as a turn in this directory would. Only for the home's own token, and outside a project."`
}

// versioned returns the agent {name}.
func (a *API) versioned(ctx context.Context, s shelf, w Whence) (*app.Versioned, error) {
	if w.Cwd != "" && (access.From(ctx).User != access.LocalUser || s.id != "") {
		return nil, resource.Forbiddenf("cwd is only for the home's own token, outside a project: use the project's route without it")
	} else if w.Cwd != "" {
		return a.hub.App.VersionedIn(ctx, w.Cwd, param(ctx, "name"))
	}
	scope, err := s.scope(ctx)
	if err != nil {
		return nil, err
	}
	return a.hub.App.Versioned(ctx, scope, param(ctx, "name"))
}

// version returns the agent {name} and its {version}.
func (a *API) version(ctx context.Context, s shelf, w Whence) (*app.Versioned, versions.Version, error) {
	agent, err := a.versioned(ctx, s, w)
	if err != nil {
		return nil, versions.Version{}, err
	}
	number, err := strconv.Atoi(param(ctx, "version"))
	if param(ctx, "version") == "current" {
		if number, err = agent.Current.Number, nil; number == 0 {
			return nil, versions.Version{}, resource.NotFound("agent", agent.Agent)
		}
	}
	if err != nil {
		return nil, versions.Version{}, resource.Invalidf("a version is a number, or the word current")
	}
	v, err := agent.Version(ctx, number)
	return agent, v, err
}

// noting makes versions of what a change through the API finds in an agent's file, and of what it leaves there.
func (a *API) noting(ctx context.Context, scope app.Scope, change func() error) error {
	if app.IsBuiltinAgent(param(ctx, "name")) {
		return change() // which refuses it
	}
	agent, err := a.hub.App.Versioned(ctx, scope, param(ctx, "name"))
	if err == nil {
		err = change()
	}
	if err != nil {
		return err
	}
	return agent.Reread(ctx, versions.Origin{By: access.From(ctx).User, Note: "saved"})
}

func versionOf(agent *app.Versioned, v versions.Version) resource.AgentVersion {
	return resource.AgentVersion{Version: v, Agent: agent.Agent, Current: v.Number == agent.Current.Number}
}

func (a *API) versionRoutes(s shelf) {
	path := s.prefix + "/agents/{name}/versions"

	route(a, op{s.read, "GET " + path, "list" + s.id + "AgentVersions", "List the versions of a named agent, newest first"}, http.StatusOK,
		func(ctx context.Context, in *struct {
			Whence
			Paging
		},
		) (page resource.Page[resource.AgentVersion], _ error) {
			agent, err := a.versioned(ctx, s, in.Whence)
			if err != nil {
				return page, err
			}
			list, err := agent.List(ctx)
			if err != nil {
				return page, err
			} else if list == nil {
				return page, resource.NotFound("agent", agent.Agent)
			}
			var items []resource.AgentVersion
			for _, v := range slices.Backward(list) {
				items = append(items, versionOf(agent, v))
			}
			return pageOf(items, in.Paging)
		})

	route(a, op{s.read, "GET " + path + "/{version}", "get" + s.id + "AgentVersion", "Export a version, or the current one, without secrets; with its diff from another"}, http.StatusOK,
		func(ctx context.Context, in *struct {
			Whence
			From int `query:"from" minimum:"0" doc:"The version that the diff starts from. By default the one before."`
		},
		) (out resource.AgentVersion, _ error) {
			agent, v, err := a.version(ctx, s, in.Whence)
			if err != nil {
				return out, err
			}
			return exported(ctx, agent, v, in.From)
		})

	route(a, op{s.write, "POST " + path, "import" + s.id + "AgentVersion", "Write an agent's whole file, as from an export"}, http.StatusOK,
		func(ctx context.Context, in *struct {
			Whence
			Body resource.Definition
		},
		) (out resource.AgentVersion, _ error) {
			agent, err := a.versioned(ctx, s, in.Whence)
			if err != nil {
				return out, err
			}
			err = agent.Write(ctx, in.Body.Text, versions.Origin{By: access.From(ctx).User, Note: "imported"})
			return versionOf(agent, agent.Current), err
		})

	route(a, op{s.write, "POST " + path + "/{version}/rollback", "rollBack" + s.id + "Agent", "Write what a version said, as a new version"}, http.StatusOK,
		func(ctx context.Context, in *Whence) (out resource.AgentVersion, _ error) {
			agent, v, err := a.version(ctx, s, *in)
			if err != nil {
				return out, err
			}
			err = agent.RollBack(ctx, v, access.From(ctx).User)
			return versionOf(agent, agent.Current), err
		})
}

func exported(ctx context.Context, agent *app.Versioned, v versions.Version, from int) (out resource.AgentVersion, err error) {
	out = versionOf(agent, v)
	if out.Text, err = agent.Export(ctx, v); err != nil {
		return out, err
	} else if from == 0 {
		from = v.Number - 1
	}
	before, label := "", "/dev/null"
	if from > 0 {
		earlier, err := agent.Version(ctx, from)
		if err != nil {
			return out, err
		} else if before, err = agent.Export(ctx, earlier); err != nil {
			return out, err
		}
		label = fmt.Sprintf("%s@%d", agent.Agent, from)
	}
	out.Diff = udiff.Unified(label, fmt.Sprintf("%s@%d", agent.Agent, v.Number), before, out.Text)
	return out, nil
}
