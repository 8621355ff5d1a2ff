package teams

import (
	"cmp"
	"slices"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/markdown"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func channel(v view) (page.Page, error) {
	name, cursor := crew.Name(v.r.PathValue("channel")), v.r.Query("cursor")
	path := ui.Path("/channels/%s", name)
	found, err := page.Get[resource.Page[crew.Message]](v.r, ui.WithQuery(v.api(path), "cursor", cursor))
	slices.Reverse(found.Items)
	var links []ui.Link
	for _, other := range v.Channels {
		links = append(links, ui.Link{Label: "#" + other, Href: v.href("/channels/" + other), Current: other == name})
	}
	var mentions g.Group
	for _, a := range v.Agents {
		mentions = append(mentions, h.Button(h.Type("button"), h.Class("quiet"), h.Data("mention", a.Name), h.Title(a.Doing()), g.Text("@"+a.Name), ui.Mark(a.Status())))
	}
	return page.Page{Wide: true, Body: h.Div(h.Class("channel"),
		ui.Tabs("Channels", links),
		h.Div(h.ID("messages"), h.TabIndex("0"), h.Role("log"), h.Aria("label", "Messages"), h.Div(h.Class("stack"),
			g.If(found.Next != "", h.A(h.Class("button"), h.Href(ui.WithQuery(v.href(path), "cursor", found.Next)), g.Text("Earlier messages"))),
			g.If(len(found.Items) == 0, ui.Empty("Nothing has been said", "Mention an agent, as in @"+v.Agents[0].Name+", and it wakes and answers here.")),
			h.Ol(h.Class("talk"), g.Map(found.Items, func(m crew.Message) g.Node {
				return said(m.ID, m.By, m.Time, g.If(m.Muted, ui.Badge(ui.Wait, "Woke nobody: too many hops from a person")), m.Text)
			})),
			g.If(cursor != "", h.A(h.Class("button"), h.Href(v.href(path)), g.Text("The latest messages"))),
		)),
		ui.Form("POST "+v.api(path), h.ID("say"),
			ui.TextArea("text", "", h.Required(), h.Aria("label", "Message to #"+name), h.Placeholder("Message to #"+name)),
			h.Div(h.Class("row"), h.Div(h.Class("row grow"), mentions), ui.Submit("Send")),
		),
	)}, err
}

// said is an item of a channel or of a ticket's history.
func said(seq int64, by crew.Author, at time.Time, note g.Node, text string) g.Node {
	return h.Li(ui.Key(ui.Itoa(seq)),
		h.Div(h.Class("row small"),
			h.Strong(ui.Line(cmp.Or(by.Member, by.User, "Notice"))), g.If(by.Member != "", ui.Badge("", "agent")),
			h.Span(h.Class("row muted"), note, h.Span(ui.When(at))),
		),
		g.If(text != "", markdown.Render(text)),
	)
}
