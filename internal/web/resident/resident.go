// Package resident is the pages that list residents, show one with its steps, and make or change one.
package resident

import (
	"cmp"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// Routes adds them.
func Routes(site *page.Site) {
	site.Page("/residents", list)
	site.Page("/new/resident", create)
	site.Page("/residents/{id}", show)
	site.Page("/residents/{id}/settings", edit)
}

// files are those of the settings, whose lists and forms these pages share.
func files(more ...string) []string {
	return append(more, "settings.css", "settings.js", "residents.css")
}

func list(r *page.Request) (page.Page, error) {
	all, err := page.List[resource.Resident](r, "/v1/residents")
	const what = "A resident works on a standing objective in short steps, decides when to look again, and tells you when it needs you."
	add := h.A(h.Class("button"), h.Href("/new/resident"), g.Text("New resident"))
	p := page.Page{Title: "Residents", Files: files(), Watch: page.Everything, Body: ui.Empty("No residents yet", what, add)}
	if len(all) > 0 {
		p.Body = ui.Section("Residents", what, add, h.Ul(h.Class("items"), g.Map(all, row)))
	}
	return p, err
}

func row(r resource.Resident) g.Node {
	return h.Li(ui.Key(r.ID),
		h.Div(h.Class("grow"),
			h.Div(h.Class("row"), h.A(h.Class("whole"), h.Href(ui.Path("/residents/%s", r.ID)), h.Strong(ui.Line(nameOf(r)))), state(r)),
			h.Div(h.Class("detail"), ui.Line(plain.Line(cmp.Or(r.Note, r.Summary, r.Objective), 200))),
		),
		ui.Buttons(hold(r)))
}

func nameOf(r resource.Resident) string { return cmp.Or(r.Name, plain.Line(r.Objective, 60)) }

// state also keeps the page fresh: a step is recorded a moment after its session has changed.
func state(r resource.Resident) g.Node {
	tone := map[resource.ResidentState]ui.Tone{resource.ResidentWorking: ui.Run, resource.ResidentBlocked: ui.Wait, resource.ResidentComplete: ui.Good}[r.State]
	return g.Group{
		ui.Badge(tone, string(r.State)),
		g.If(!r.Next.IsZero(), h.Span(h.Class("muted small"), g.Text("next step "), ui.When(r.Next))),
		g.If(r.Step != nil && r.Request == "" || !r.Next.IsZero() && r.Steps == 0, h.Span(g.Attr("hidden"), h.Data("soon", "1"))),
	}
}

// hold is the button that keeps a resident from its next step, or lets it go on.
func hold(r resource.Resident) g.Node {
	post := ui.Path("POST /v1/residents/%s", r.ID)
	switch r.State {
	case resource.ResidentPaused, resource.ResidentStopped:
		return ui.Action("Resume", post+"/resume")
	case resource.ResidentComplete:
		return nil
	}
	return ui.Action("Pause", post+"/pause")
}

func find(r *page.Request) (resource.Resident, error) {
	return page.Get[resource.Resident](r, ui.Path("/v1/residents/%s", r.PathValue("id")))
}

func tabs(r resource.Resident, settings bool) []ui.Link {
	path := ui.Path("/residents/%s", r.ID)
	return []ui.Link{{Label: "Steps", Href: path, Current: !settings}, {Label: "Settings", Href: path + "/settings", Current: settings}}
}
