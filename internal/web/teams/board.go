package teams

import (
	"cmp"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/markdown"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// closedShown is how many done or dropped tickets a board has, unless it is asked for all.
const closedShown = 20

func (v view) ticketHref(id int) string { return v.href("/tickets/" + ui.Itoa(id)) }

func board(v view) (page.Page, error) {
	tickets, err := page.List[resource.Ticket](v.r, v.api("/tickets"))
	add := ui.Button("New ticket", ui.Opens("new-ticket"))
	all := ui.Empty("No tickets yet", "Open one, or mention an agent in a channel and let it plan.", add)
	if tickets != nil {
		all = g.Group{ui.Buttons(add), h.Div(h.Class("board"), g.Map(crew.States(), func(state string) g.Node {
			return v.column(state, slices.DeleteFunc(slices.Clone(tickets), func(t resource.Ticket) bool { return t.State != state }))
		}))}
	}
	return page.Page{Wide: true, Body: h.Div(h.Class("spread"), all, ui.Dialog("new-ticket", "New ticket", ui.Form("POST "+v.api("/tickets"),
		ui.Field("Title", "", ui.Input("title", "", h.Required(), h.MaxLength("200"))),
		ui.Field("What is wanted", "", ui.TextArea("body", "")),
		h.Div(h.Class("pair"),
			ui.Field("Assignee", "", ui.Select("assignee", "-", v.assignees())),
			ui.Field("Part of ticket", "", ui.Input("parent", "", h.Type("number"), h.Min("1"), ui.As("number"))),
		),
		ui.Buttons(ui.Submit("Open"), h.Button(ui.Body(crew.Edit{State: crew.Doing}), g.Text("Open and begin")), ui.Cancel()),
	)))}, err
}

func (v view) assignees() []ui.Option {
	options := []ui.Option{{Value: "-", Label: "Nobody"}}
	for _, a := range v.Agents {
		options = append(options, ui.Option{Value: a.Name})
	}
	return options
}

func (v view) column(state string, tickets []resource.Ticket) g.Node {
	count := len(tickets)
	if count == 0 && state == crew.Dropped {
		return nil
	} else if count > 0 && !tickets[0].IsOpen() {
		if slices.SortFunc(tickets, func(a, b resource.Ticket) int { return b.Updated.Compare(a.Updated) }); v.r.Query("all") == "" {
			tickets = tickets[:min(count, closedShown)]
		}
	}
	return h.Section(ui.Key(state), h.Data("state", state),
		h.H2(g.Text(strings.ToUpper(state[:1])+state[1:]), h.Span(h.Class("muted"), g.Text(ui.Itoa(count)))),
		g.Map(tickets, func(t resource.Ticket) g.Node {
			return h.A(ui.Key(ui.Itoa(t.ID)), h.Class("card"), h.Href(v.ticketHref(t.ID)),
				h.Span(ui.Line(t.Title)),
				h.Small(h.Class("row muted"),
					g.Text("#"+ui.Itoa(t.ID)), g.If(t.Parent > 0, g.Text(" of #"+ui.Itoa(t.Parent))), g.If(t.Assignee != "", ui.Badge("", t.Assignee)),
					g.Map(t.Sessions, func(s resource.TeamSession) g.Node {
						return g.Group{ui.Mark(s.Status), g.If(s.Held != "", ui.Badge(ui.Wait, "Held"))}
					}),
				),
			)
		}),
		g.If(len(tickets) < count, h.A(h.Class("small"), h.Href("?all=1"), g.Text("Show all"))),
	)
}

func ticket(v view) (page.Page, error) {
	path := v.api(ui.Path("/tickets/%s", v.r.PathValue("ticket")))
	t, err := page.Get[resource.Ticket](v.r, path)
	link := func(id int) g.Node {
		return g.Group{h.A(h.Href(v.ticketHref(id)), g.Text("#"+ui.Itoa(id))), g.Text(" ")}
	}
	var history g.Group
	for i, u := range t.History {
		history = append(history, said(u.Seq, u.By, u.Time, g.Text(u.Deeds(i == 0)), u.Comment))
	}
	states := []ui.Option{{Label: "Leave it in " + t.State}}
	for _, state := range crew.States() {
		states = append(states, ui.Option{Value: state})
	}
	return page.Page{Body: g.Group{
		ui.Section("#"+ui.Itoa(t.ID)+" "+t.Title, "", ui.Button("Edit", ui.Opens("edit-ticket")),
			ui.Facts(
				ui.Fact("State", g.Text(t.State)), ui.Fact("Assignee", g.Text(cmp.Or(t.Assignee, "nobody"))),
				g.If(t.Parent > 0, ui.Fact("Part of", link(t.Parent))), g.If(t.Parts != nil, ui.Fact("Parts", g.Map(t.Parts, link))),
				g.Map(t.Sessions, func(s resource.TeamSession) g.Node { return ui.Fact("Session", sessionLink(s.Member, s)) }),
			),
			g.If(t.Body != "", markdown.Render(t.Body)),
		),
		ui.Section("History", "", nil, h.Ol(h.Class("talk"), history)),
		ui.Form("PATCH "+path, h.ID("comment"),
			ui.Field("Comment", "", ui.TextArea("comment", "")),
			h.Div(h.Class("pair"),
				ui.Field("State", "Set to doing, the assignee works on it now. Other changes wait for its next wake.", ui.Select("state", "", states)),
				ui.Field("Assignee", "", ui.Select("assignee", "", append([]ui.Option{{Label: "Leave it with " + cmp.Or(t.Assignee, "nobody")}}, v.assignees()...))),
			),
			ui.Buttons(ui.Submit("Save")),
		),
		ui.Dialog("edit-ticket", "Edit the ticket", ui.Form("PATCH "+path,
			ui.Field("Title", "", ui.Input("title", t.Title, h.Required(), h.MaxLength("200"))),
			ui.Field("What is wanted", "", ui.TextArea("body", t.Body, g.If(t.Body != "", h.Required()))), // an empty one would mean no change
			ui.Field("Part of ticket", "-1 takes it from its parent.", ui.Input("parent", strings.TrimPrefix(ui.Itoa(t.Parent), "0"), h.Type("number"), h.Min("-1"), ui.As("number"))),
			ui.Buttons(ui.Submit("Save"), ui.Cancel()),
		)),
	}}, err
}

func sessionLink(label string, s resource.TeamSession) g.Node {
	name := g.Text(label)
	if s.Session != "" {
		name = h.A(h.Href(ui.Path("/s/%s", s.Session)), name)
	}
	return h.Span(h.Class("row"), name, ui.Mark(s.Status), g.If(s.Held != "", h.Span(h.Class("wait"), ui.Text(ui.Sentence(s.Held)))))
}
