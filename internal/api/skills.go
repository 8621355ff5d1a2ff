package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/resource"
)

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
