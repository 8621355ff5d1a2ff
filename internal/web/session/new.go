package session

import (
	"cmp"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// newSession shows the settings that a session would have in the project, the directory and with the agent that its address names.
func newSession(r *page.Request) (page.Page, error) {
	p := page.Page{Title: "New session", Wide: true, Files: []string{"composer.css", "new.js"}}
	projects, err := page.List[resource.Project](r, "/v1/projects")
	if err != nil {
		return p, err
	}
	var places []ui.Option
	if r.Caller.Admin {
		places = []ui.Option{{Label: "No project"}}
	}
	for _, project := range projects {
		places = append(places, ui.Option{Value: project.ID, Label: project.Name})
	}
	if places == nil {
		p.Wide, p.Body = false, ui.Empty("You are in no project yet", "Sessions belong to projects. Ask an administrator to add you to one.")
		return p, nil
	}
	project := r.Query("project")
	if c, err := r.Cookie("pawl_project"); err == nil && !r.URL.Query().Has("project") {
		project = c.Value
	}
	if !slices.ContainsFunc(places, func(o ui.Option) bool { return o.Value == project }) {
		project = places[0].Value
	}

	var problem g.Node
	outlook, err := page.Get[resource.Outlook](r, ui.WithQuery("/v1/outlook", "project", project, "cwd", r.Query("cwd"), "agent", r.Query("agent")))
	if err != nil {
		problem = ui.Notice(ui.Bad, ui.Text(ui.Sentence(resource.ProblemOf(err).Detail)))
	} else if !hasModel(r, outlook) {
		problem = ui.Notice(ui.Wait, g.Text("This server has no default model yet. Ask an administrator to connect one."))
		if r.Caller.Admin {
			return page.Page{Redirect: "/start"}, nil
		}
	}
	s := outlook.Settings
	p.Body = h.Div(h.ID("new"), h.Div(h.Class("column"),
		h.H2(g.Text("What shall we work on?")),
		composer(r, "", s, false, h.Div(h.ID("where"), h.Class("pair"),
			g.If(len(places) > 1 || project != "", ui.Field("Project", "", ui.Select("project", project, places))),
			ui.Field("Directory", "", ui.Input("cwd", r.Query("cwd"), h.Placeholder(s.Dir), h.AutoComplete("off"))),
			ui.Field("Agent", "", ui.Select("agent", r.Query("agent"), agents(r, project))),
			g.If(r.Caller.MayLoosen(), ui.Check("worktree", "Work in a Git worktree of its own", false)),
		)),
		problem,
	))
	return p, nil
}

// hasModel reports whether a turn would find one, without asking any server.
func hasModel(r *page.Request, o resource.Outlook) bool {
	c, err := r.Site.Hub.App.Config(o.Settings)
	return err != nil || cmp.Or(o.Settings.Model, c.BaseURL) != ""
}

func agents(r *page.Request, project string) []ui.Option {
	path := "/v1/agents"
	if project != "" {
		path = ui.Path("/v1/projects/%s/agents", project)
	}
	all := []ui.Option{{Label: "pawl"}}
	named, _ := page.List[struct{ ID string }](r, path) // one file that is broken must not keep people from the built-in agent
	for _, agent := range named {
		if agent.ID != "pawl" {
			all = append(all, ui.Option{Value: agent.ID})
		}
	}
	return all
}
