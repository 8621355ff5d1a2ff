package settings

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// A scope is whose agents, skills and notes a page shows: a project's, or with none the server's.
type scope struct {
	project string
	all     []resource.Project
	admin   bool
}

// scopeOf gives a member their first project, since they can change nothing of the server's.
func scopeOf(v *visit) scope {
	s := scope{v.Query("project"), list[resource.Project](v, "/v1/projects"), v.Caller.Admin}
	if s.project == "" && !s.admin && len(s.all) > 0 {
		s.project = s.all[0].ID
	}
	return s
}

func (s scope) writable() bool { return s.admin || s.project != "" }

// api returns the path of a route in the scope.
func (s scope) api(format string, parts ...string) string {
	if s.project == "" {
		return "/v1" + ui.Path(format, parts...)
	}
	return ui.Path("/v1/projects/%s", s.project) + ui.Path(format, parts...)
}

// link returns that of a page.
func (s scope) link(format string, parts ...string) string {
	return ui.WithQuery(ui.Path(format, parts...), "project", s.project)
}

// picker leads to a page in the other scopes.
func (s scope) picker(path string) g.Node {
	pick := func(p resource.Project) g.Node {
		return h.A(h.Href(ui.WithQuery(path, "project", p.ID)), ui.Current(p.ID == s.project), ui.Line(p.Name))
	}
	return g.If(len(s.all) > 0, h.Nav(h.Class("scopes"), h.Aria("label", "Whose"), g.If(s.admin, pick(resource.Project{Name: "The server"})), g.Map(s.all, pick)))
}

// origin says where an agent or a skill is defined.
func origin(source string) g.Node {
	return ui.Badge("", map[string]string{"builtin": "built in", "user": "server", "project": "project", "plugin": "plugin"}[source])
}

// elsewhere says where to change what is not the scope's own.
func (s scope) elsewhere(source, path string) g.Node {
	switch {
	case source == "plugin":
		return hint(g.Text("It comes with a plugin, and changes when that is updated."))
	case source == "user" && !s.admin:
		return hint(g.Text("It is the server's, so an administrator changes it."))
	case source == "user" && s.project != "":
		return hint(g.Text("All projects have it. "), link("Change it for the server", path), g.Text("."))
	}
	return hint(g.Text("Its file is outside the folders that Pawl writes to, so change it there."))
}
