// Package evals is the pages that list evaluations, begin one and show its results.
package evals

import (
	"cmp"
	"fmt"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// Routes adds them.
func Routes(site *page.Site) {
	site.Page("/evals", list)
	site.Page("/evals/{id}", show)
}

func newPage(title string, evals ...resource.Eval) page.Page {
	p := page.Page{Title: title, Files: []string{"evals.css", "evals.js"}}
	if slices.ContainsFunc(evals, func(e resource.Eval) bool { return goesOn(e) || !e.Retry.IsZero() }) {
		p.Header = h.Span(h.ID("going"), g.Attr("hidden"))
	}
	return p
}

func goesOn(e resource.Eval) bool {
	return e.State == resource.EvalQueued || e.State == resource.EvalRunning
}

func state(e resource.Eval) g.Node {
	tone := ui.Wait
	if goesOn(e) {
		tone = ui.Run
	} else if e.State == resource.EvalFinished {
		tone = ""
	}
	return ui.Badge(tone, string(e.State))
}

func judged(is bool) g.Node { return g.If(is, g.Group{g.Text(" "), ui.Badge("", "model-judged")}) }

func list(r *page.Request) (page.Page, error) {
	evals, err := page.Get[resource.Page[resource.Eval]](r, ui.WithQuery("/v1/evals", "cursor", r.Query("cursor"), "limit", "25"))
	projects, projectsErr := page.List[resource.Project](r, "/v1/projects")
	var places []ui.Option
	if r.Caller.Admin {
		places = append(places, ui.Option{Label: "No project"})
	}
	for _, p := range projects {
		places = append(places, ui.Option{Value: p.ID, Label: p.Name})
	}

	const what = "An evaluation runs a folder of cases several times over agents and models, and shows how often each passes."
	p, begin := newPage("Evaluations", evals.Items...), g.If(places != nil, ui.Button("New evaluation", ui.Opens("new")))
	if len(evals.Items) == 0 {
		p.Body = g.Group{ui.Empty("No evaluations yet", what, begin), form(places)}
		return p, cmp.Or(err, projectsErr)
	}
	p.Body = g.Group{
		ui.Section("Evaluations", what, begin, ui.Table("Evaluations", []string{"Name", "State", "Pass rates", "Runs#", "Begun"}, g.Map(evals.Items, row)),
			g.If(evals.Next != "", h.A(h.Href(ui.WithQuery("/evals", "cursor", evals.Next)), g.Text("Older ones")))),
		form(places),
	}
	return p, projectsErr
}

func row(e resource.Eval) g.Node {
	return h.Tr(ui.Key(e.ID),
		h.Td(h.A(h.Href(ui.Path("/evals/%s", e.ID)), ui.Line(e.Name))), h.Td(state(e)),
		h.Td(g.Map(e.Results, func(r resource.EvalResult) g.Node {
			return g.If(r.Scored > 0 && r.Set != resource.Practice,
				h.Div(ui.Line(r.Label()+": "+r.Percent()), g.Text(" "), h.Small(h.Class("muted"), ui.Line(r.Interval()+" · "+r.Model)), judged(r.ModelJudged)))
		})),
		h.Td(h.Class("number"), g.Text(fmt.Sprintf("%d/%d", e.Scored, e.Total))), h.Td(ui.Ago(e.Created)))
}

func form(places []ui.Option) g.Node {
	return g.If(places != nil, ui.Dialog("new", "New evaluation", ui.Form("POST /v1/evals?project={project}", ui.Then("/evals/{id}"),
		ui.Field("Project", "", ui.Select("project", "", places)),
		ui.Field("Folder", "In the project. Each directory in it is a case, with a case.toml.", ui.Input("folder", "", h.Required(), h.Placeholder("evals"))),
		ui.Field("Agents", "Names, or NAME@VERSION, with spaces between. The others are compared with the first.", ui.Input("agents", "", ui.As("words"), h.Placeholder("pawl"))),
		ui.Field("Models", "Empty for each agent's own.", ui.Input("models", "", ui.As("words"))),
		ui.Field("Runs of each case", "", ui.Input("runs", "3", h.Type("number"), h.Min("1"), h.Max("100"), ui.As("number"))),
		ui.Field("Drafts to try", "Empty only to measure. With a number, one agent's instructions are rewritten, and kept if they win on held-out cases.",
			ui.Input("improve.tries", "", h.Type("number"), h.Min("1"), h.Max("20"), ui.As("number"))),
		ui.Buttons(ui.Submit("Begin"), ui.Cancel()))))
}
