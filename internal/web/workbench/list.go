// Package workbench is the pages that list workbenches and show one, by itself or as a tab of a session.
package workbench

import (
	"cmp"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
	"github.com/pawl-runtime/pawl/internal/workbench"
)

const noProject = "No project"

// Routes adds them.
func Routes(site *page.Site) {
	site.Page("/workbenches", list)
	site.Page("/workbenches/{bench}", alone)
	site.Socket("/workbenches/{bench}/follow", func(r *page.Request, send func(any) error) error {
		return site.Hub.FollowWorkbench(r.Context(), r.Caller, r.PathValue("bench"), func(b resource.Workbench) error { return send(b) })
	})
	site.Tabs = append(site.Tabs, tabs)
	site.SessionPage("/workbenches/{bench}", asTab)
}

func list(r *page.Request) (page.Page, error) {
	benches, err := page.List[resource.Workbench](r, "/v1/workbenches")
	projects, projectsErr := page.List[resource.Project](r, "/v1/projects")
	var places []ui.Option
	for _, p := range projects {
		places = append(places, ui.Option{Value: p.ID, Label: p.Name})
	}
	if r.Caller.Admin {
		places = append(places, ui.Option{Label: noProject})
	}

	p := page.Page{Title: "Workbenches", Files: []string{"workbench.css"}}
	const what = "A workbench is a small app of an agent's, such as a board or a dashboard, which the agent can write itself."
	switch {
	case places == nil:
		p.Body = ui.Empty("No workbenches yet", what+" They belong to projects: ask an administrator to add you to one.")
	case benches == nil:
		p.Body = g.Group{ui.Empty("No workbenches yet", what), starters(r, places)}
	default:
		p.Body = g.Group{g.Map(places, func(place ui.Option) g.Node { return section(place, benches, len(places) > 1) }), starters(r, places)}
	}
	return p, cmp.Or(err, projectsErr)
}

func section(place ui.Option, benches []resource.Workbench, named bool) g.Node {
	var cards g.Group
	for _, b := range benches {
		if b.Project == place.Value {
			cards = append(cards, card(b))
		}
	}
	all := h.Div(h.Class("benches"), cards)
	if named {
		all = ui.Section(place.Label, "", nil, all)
	}
	return g.If(cards != nil, all)
}

func card(b resource.Workbench) g.Node {
	return h.A(h.Class("card"), h.Href(ui.Path("/workbenches/%s", b.ID)),
		h.Strong(ui.Line(b.Title)),
		h.Small(h.Class("muted grow"), ui.Line(b.Description)),
		h.Span(h.Class("row"),
			ui.Badge("", b.Agent), g.If(b.Plugin != "", ui.Badge("", "Plugin "+b.Plugin)), g.If(b.Show == workbench.Tab, ui.Badge("", "Tab")),
			g.If(b.RolledBack, ui.Badge(ui.Wait, "Rolled back")), g.If(b.Problem != "", ui.Badge(ui.Bad, "Problem")),
		),
	)
}

func starters(r *page.Request, places []ui.Option) g.Node {
	starter := func(files map[string][]byte, title, text, button, request string, then g.Node) g.Node {
		choices := slices.DeleteFunc(slices.Clone(places), func(place ui.Option) bool {
			return !r.Site.Hub.LacksWorkbenchFiles(r.Context(), r.Caller, place.Value, files)
		})
		if len(choices) == 0 {
			return nil
		}
		where := h.Input(h.Type("hidden"), h.Name("project"), h.Value(choices[0].Value))
		if len(places) > 1 {
			where = ui.Field("Project", "", ui.Select("project", choices[0].Value, choices))
		}
		return ui.Form(request, ui.Key(request), h.Class("card"), then,
			h.Div(h.Class("grow"), h.H2(g.Text(title)), h.Small(h.Class("muted"), g.Text(text))), where, ui.Buttons(h.Button(g.Text(button))))
	}
	return h.Div(h.Class("benches starters"),
		starter(workbench.Example(), "Try a task board", "Hand cards to the agent, and read its answers on them. Its files go to "+workbench.Home+", to read and change.",
			"Add the example", "POST /v1/workbench-example", ui.Then("/workbenches/{id}")),
		starter(workbench.Skill(), "Have the agent write one", "Add the skill, and then say in a session: /workbench a dashboard of our open to-dos. It costs no tokens until then.",
			"Add the skill", "POST /v1/workbench-skill", ui.Done("Added. Begin a prompt with /workbench.")),
	)
}
