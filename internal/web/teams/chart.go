package teams

import (
	"cmp"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/markdown"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func chart(v view) (page.Page, error) {
	return page.Page{Body: g.Group{
		g.Map(v.Proposals(), func(hire crew.Hire) g.Node { return Proposal(v.Team, hire) }),
		ui.Section("Agents", "What each has spent is this month's, with those under it.", nil, v.under("")),
		g.If(v.Handbook != "", ui.Section("Handbook", "", nil, markdown.Render(v.Handbook))),
	}}, nil
}

// Proposal is a card on which a person decides a hire.
func Proposal(t resource.Team, hire crew.Hire) g.Node {
	m, request := hire.Member, ui.Path("POST /v1/teams/%s/hires/%s", t.ID, ui.Itoa(hire.ID))
	return ui.Form(request, ui.Key(request), h.Class("card hire"),
		h.H2(h.Class("wait"), g.Textf("%s of the team %s wants to hire %s", m.Manager, t.Name, m.Name)),
		ui.Facts(
			ui.Fact("Role", h.Span(h.Class("verbatim"), ui.Text(m.Role))), ui.Fact("Why", h.Span(h.Class("verbatim"), ui.Text(hire.Why))),
			ui.Fact("Budget", g.Text(cmp.Or(m.Words(), "only that of its managers"))), ui.Fact("Model and rights", g.Text("those of "+m.Manager)),
		),
		ui.Buttons(ui.Submit("Hire", ui.Body(resource.HireDecision{Decision: "approve"})), h.Button(ui.Body(resource.HireDecision{Decision: "deny"}), g.Text("Decline"))),
	)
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
