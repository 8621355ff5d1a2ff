// Package inbox shows the approvals and questions that wait for a person.
package inbox

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
	"github.com/pawl-runtime/pawl/store"
)

// Routes adds the page.
func Routes(s *page.Site) { s.Page("/inbox", inbox) }

func inbox(r *page.Request) (page.Page, error) {
	p := page.Page{Title: "Inbox", Watch: page.Everything, Files: []string{"requests.css", "requests.js"}}
	open, err := page.Get[resource.Page[store.Request]](r, ui.WithQuery("/v1/requests", "cursor", r.Query("cursor")))
	stuck, hires := r.Stuck(), r.Hires()
	switch {
	case err != nil:
		return p, err
	case len(open.Items) == 0 && r.Query("cursor") != "":
		return page.Page{Redirect: "/inbox"}, nil
	case len(open.Items)+len(stuck)+len(hires) == 0:
		p.Body = ui.Empty("Nothing needs you", "When an agent asks a question or wants something approved, it waits here for as long as it takes.")
		return p, nil
	}
	p.Header = h.P(h.Class("keys"), h.Kbd(g.Text("j")), h.Kbd(g.Text("k")), g.Text("to move"))
	p.Body = h.Div(h.Class("stack"),
		g.Map(open.Items, func(request store.Request) g.Node {
			s, err := r.Site.Hub.Find(r.Context(), r.Caller, request.Session)
			return g.If(err == nil, Card(r, request, h.P(h.Class("row small muted"), // or it has just been deleted
				h.A(h.Class("clip"), h.Href(ui.Path("/s/%s", s.ID)), ui.Line(page.Title(s))),
				h.Span(h.Class("clip"), ui.Line(s.Settings.Dir)),
			)))
		}),
		g.Map(stuck, StuckCard), g.Map(hires, HireCard),
		g.If(open.Next != "", h.A(h.Class("button"), h.Href(ui.WithQuery("/inbox", "cursor", open.Next)), g.Text("Newer requests"))),
	)
	return p, nil
}
