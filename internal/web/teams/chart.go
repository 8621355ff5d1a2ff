package teams

import (
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/inbox"
	"github.com/pawl-runtime/pawl/internal/web/markdown"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func chart(v view) (page.Page, error) {
	return page.Page{Files: []string{"requests.css", "requests.js"}, Body: g.Group{
		g.Map(v.Proposals(), func(hire crew.Hire) g.Node { return inbox.HireCard(page.Hire{Hire: hire, Team: v.Head}) }),
		ui.Section("Agents", "What each has spent is this month's, with those under it.", nil, v.under("")),
		g.If(v.Handbook != "", ui.Section("Handbook", "", nil, markdown.Render(v.Handbook))),
	}}, nil
}

func (v view) under(manager string) g.Node {
	var items g.Group
	for _, a := range v.Agents {
		if a.Manager == manager {
			items = append(items, h.Li(ui.Key(a.Name), v.agent(a), v.under(a.Name)))
		}
	}
	return g.If(items != nil, h.Ul(h.Class("chart"), items))
}

func (v view) agent(a resource.TeamAgent) g.Node {
	setup := strings.Join(strings.Fields(strings.Join([]string{a.Agent, a.Model, a.Permissions}, " ")), " · ")
	return h.Div(h.Class("card"),
		h.Div(h.Class("row"),
			h.Strong(g.Text(a.Name)), g.If(a.Hired, ui.Badge("", "Hired")), h.Small(h.Class("muted grow"), ui.Line(setup)),
			h.Small(h.Class("muted"), g.Text(a.Spending())),
			g.If(a.Hired, ui.Action("Dismiss", "DELETE "+v.api("/agents/"+a.Name), ui.Confirm("Dismiss "+a.Name+"?"))),
		),
		h.P(h.Class("small verbatim"), ui.Text(a.Role)),
		g.If(a.Sessions != nil, h.Div(h.Class("row small"), g.Map(a.Sessions, func(s resource.TeamSession) g.Node {
			if s.Ticket == 0 {
				return sessionLink("Desk", s)
			}
			return sessionLink("Ticket "+ui.Itoa(s.Ticket), s)
		}))),
	)
}
