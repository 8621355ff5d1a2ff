package workbench

import (
	"cmp"
	"fmt"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
	"github.com/pawl-runtime/pawl/internal/workbench"
)

func tabs(r *page.Request, s resource.Session) (links []ui.Link) {
	benches, _ := page.List[resource.Workbench](r, ui.Path("/v1/sessions/%s/workbenches", s.ID)) // the session opens without them
	for _, b := range benches {
		links = append(links, ui.Link{Label: b.Title, Href: ui.Path("/s/%s/workbenches/%s", s.ID, b.ID)})
	}
	return links
}

func alone(r *page.Request) (page.Page, error) { return show(r, "") }

func asTab(r *page.Request, s resource.Session) (page.Page, error) { return show(r, s.ID) }

// show leaves the stage empty: workbench.js puts the frame there, once it has a token for it.
func show(r *page.Request, session string) (page.Page, error) {
	api := ui.Path("/v1/workbenches/%s", r.PathValue("bench"))
	b, err := page.Get[resource.Workbench](r, api)
	versions, versionsErr := page.List[workbench.Version](r, api+"/versions")
	output, outputErr := page.Get[resource.WorkbenchOutput](r, api+"/output")
	project := resource.Project{Name: noProject}
	if b.Project != "" && err == nil {
		project, err = page.Get[resource.Project](r, ui.Path("/v1/projects/%s", b.Project))
	}

	origin := "A workbench of " + b.Agent
	if b.Plugin != "" {
		origin = "From the plugin " + b.Plugin
	}
	stage := h.Div(h.ID("stage"), ui.Keep(), h.Data("bench", b.ID), h.Data("session", session))
	if b.Show == workbench.Tab && session == "" {
		stage = g.Group{h.P(h.Class("notice muted"), ui.Line("This is a tab of the sessions of "+b.Agent+". Here it has no session to show.")), stage}
	}
	return page.Page{Title: b.Title, Wide: true, Files: []string{"workbench.css", "workbench.js"}, Body: g.Group{
		problem(b, api),
		h.P(h.ID("mishap"), ui.Keep(), h.Class("notice bad"), h.Role("status")),
		stage,
		h.Div(h.ID("plate"),
			h.Span(h.Class("grow clip muted"), ui.Line(origin+" · "+project.Name)),
			g.If(b.RolledBack, ui.Badge(ui.Wait, "Rolled back")),
			g.If(b.Run != "", ui.Button("Output", h.Class("quiet"), ui.Opens("output"))),
			g.If(b.Live != 0, ui.Button("Version "+ui.Itoa(b.Live), h.Class("quiet"), ui.Opens("versions"))),
			g.If(b.Live == 0 && versions != nil, ui.Button("Versions", h.Class("quiet"), ui.Opens("versions"))),
		),
		ui.Dialog("versions", "Versions", h.Div(h.Class("stack"),
			h.Small(h.Class("muted"), g.Text("A change to "), h.Code(ui.Line(b.Folder)),
				g.Text(" makes a new one. Going back leaves the files and the stored state as they are, and holds until the files change.")),
			ui.Table("Versions", []string{"Version", "Age", ""}, g.Map(versions, func(v workbench.Version) g.Node { return row(b, v, api) })),
			ui.Buttons(closer()),
		)),
		ui.Dialog("output", "Output", h.Div(h.Class("stack"),
			h.Small(h.Class("muted"), g.Text("What "), h.Code(ui.Line(b.Run)), g.Text(" last printed, besides its answers.")),
			ui.Code("", cmp.Or(output.Text, "Nothing so far.")),
			ui.Buttons(closer()),
		)),
	}}, cmp.Or(err, versionsErr, outputErr)
}

func closer() g.Node { return ui.Button("Close", g.Attr("data-closes"), h.AutoFocus()) }

func problem(b resource.Workbench, api string) g.Node {
	outcome := "It cannot be shown."
	if b.Live != 0 {
		outcome = fmt.Sprintf("The latest change was refused, so this is version %d.", b.Live)
	}
	return g.If(b.Problem != "", h.Div(h.ID("refusal"), h.Class("notice bad"), h.Role("status"),
		h.Div(h.Class("grow"), h.Strong(g.Text(outcome)), h.Pre(h.Class("verbatim"), h.TabIndex("0"), ui.Text(b.Problem))),
		ui.Action("Check again", "POST "+api+"/check"),
	))
}

func row(b resource.Workbench, v workbench.Version, api string) g.Node {
	act := ui.Action("Use this", "POST "+api+"/rollback", ui.Body(resource.WorkbenchRollback{Version: v.ID}))
	if v.ID == b.Live {
		act = ui.Badge(ui.Good, "Live")
	}
	return h.Tr(ui.Key(ui.Itoa(v.ID)),
		h.Td(g.Text(ui.Itoa(v.ID)+" "), g.If(v.Problem != "", ui.Badge(ui.Bad, "Did not load"))),
		h.Td(ui.Ago(v.Created)),
		h.Td(ui.Buttons(act)),
	)
}
