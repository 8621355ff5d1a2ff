package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/extend/plugin"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/workbench"
)

type pluginSource struct {
	Source string `json:"source" maxLength:"4096" doc:"A Git URL, or the absolute path of a directory on the server."`
	Ref    string `json:"ref,omitempty" maxLength:"256" doc:"A branch or a tag."`
	Path   string `json:"path,omitempty" maxLength:"1024" doc:"The plugin's directory in the source."`
	DryRun bool   `json:"dry_run,omitempty" doc:"Only show what it holds and would run."`
}

type pluginChange struct {
	Enabled  *bool          `json:"enabled,omitempty"`
	Settings map[string]any `json:"settings,omitempty" maxProperties:"256" doc:"Those that change; null removes one."`
}

func describePlugin(r plugin.Record, p plugin.Plugin, values map[string]any) resource.PluginEntry {
	e := resource.PluginEntry{ID: r.Name, Version: p.Version, Description: p.Description, Source: r.Location, Ref: r.Ref, Path: r.Path, Commit: r.Commit}
	note := func(err error) { e.Problems = append(e.Problems, err.Error()) }
	for _, problem := range p.Problems {
		note(problem)
	}
	for _, entry := range extend.In(p, note) {
		e.Parts = append(e.Parts, resource.PluginPart{Kind: string(entry.Kind), Name: entry.Name})
	}
	for _, h := range p.Hooks() {
		e.Parts = append(e.Parts, resource.PluginPart{
			Kind: "hook", Name: strings.TrimSpace(string(h.Event) + " " + h.Matcher), Runs: strings.Join(append([]string{h.Run}, h.Args...), " "),
		})
	}
	servers := p.Declared()
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		e.Parts = append(e.Parts, resource.PluginPart{Kind: "server", Name: name, Runs: servers[name]})
	}
	for _, d := range workbench.Declared(p.Name, p.Root, note) {
		e.Parts = append(e.Parts, resource.PluginPart{Kind: d.Show, Name: d.Name, Runs: d.Run})
	}
	for _, key := range slices.Sorted(maps.Keys(p.Settings)) {
		s := resource.PluginSetting{ID: key, Setting: p.Settings[key], Set: values[key] != nil}
		s.Type = cmp.Or(s.Type, "string")
		if !s.Sensitive {
			s.Value = values[key]
		}
		e.Settings = append(e.Settings, s)
	}
	return e
}

func (a *API) installedPlugin(c *config.Config, r plugin.Record) resource.PluginEntry {
	p, err := a.hub.App.OpenPlugin(c, r)
	e := describePlugin(r, p, c.Plugins[r.Name])
	e.Status = "on"
	if err != nil {
		e.Status, e.Problems = "unusable", append([]string{err.Error()}, e.Problems...)
	}
	if c.Plugins.Off(r.Name) {
		e.Status = "off"
	}
	return e
}

func (a *API) pluginNamed(name string) (resource.PluginEntry, error) {
	c, err := a.hub.App.UserConfig()
	r, missing := a.hub.App.InstalledPlugin(name)
	if err := cmp.Or(err, missing); err != nil {
		return resource.PluginEntry{}, err
	}
	return a.installedPlugin(c, r), nil
}

// Even to turn a plugin off needs a person: its hooks may be what holds an agent back.
func (a *API) pluginRoutes() {
	home := a.hub.App

	route(a, op{admins(), "GET /v1/plugins", "listPlugins", "List the plugins, with what they hold and their declared settings"}, http.StatusOK,
		func(context.Context, *none) (resource.Page[resource.PluginEntry], error) {
			c, err := home.UserConfig()
			records, listErr := home.Shelf().List()
			var items []resource.PluginEntry
			for _, r := range records {
				items = append(items, a.installedPlugin(c, r))
			}
			return whole(items, cmp.Or(err, listErr))
		})

	route(a, op{signedInAdmins(), "POST /v1/plugins", "installPlugin", "Install a plugin, or update one from the same source"}, http.StatusOK, a.installPlugin)

	route(a, op{admins(), "GET /v1/plugins/{name}", "getPlugin", "Get a plugin"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.PluginEntry, error) {
			return a.pluginNamed(param(ctx, "name"))
		})

	route(a, op{signedInAdmins(), "PATCH /v1/plugins/{name}", "changePlugin", "Turn a plugin on or off, or change its settings"}, http.StatusOK,
		func(ctx context.Context, in *with[pluginChange]) (resource.PluginEntry, error) {
			if err := home.SetPlugin(param(ctx, "name"), in.Body.Enabled, in.Body.Settings); err != nil {
				return resource.PluginEntry{}, err
			}
			return a.pluginNamed(param(ctx, "name"))
		})

	action(a, op{signedInAdmins(), "DELETE /v1/plugins/{name}", "removePlugin", "Remove a plugin, with its data and its settings"},
		func(ctx context.Context, _ *none) error { return home.RemovePlugin(param(ctx, "name")) })
}

func (a *API) installPlugin(ctx context.Context, in *with[pluginSource]) (e resource.PluginEntry, _ error) {
	from, err := plugin.ParseSource(in.Body.Source, in.Body.Ref, in.Body.Path)
	if err == nil && filepath.IsAbs(from.Location) && !filepath.IsAbs(in.Body.Source) {
		return e, resource.Invalidf("a plugin's directory is an absolute path on the server")
	}
	if err == nil {
		err = a.hub.App.InstallPlugin(ctx, from, in.Body.DryRun, func(r plugin.Record, p plugin.Plugin) { e = describePlugin(r, p, nil) })
	}
	switch {
	case errors.Is(err, plugin.ErrInvalid):
		return e, resource.Invalidf("%v", err)
	case err != nil && e.ID == "":
		return e, resource.Problemf(http.StatusFailedDependency, "plugin_source", "%v", err)
	case err != nil || in.Body.DryRun:
		e.Status = "not_installed"
		return e, err
	}
	return a.pluginNamed(e.ID)
}
