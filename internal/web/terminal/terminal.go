// Package terminal is the tab of a session that has its user's shells. static/terminal.js draws the screen.
package terminal

import (
	"cmp"
	"slices"
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
	"github.com/pawl-runtime/pawl/sandbox"
)

// Routes adds the tab.
func Routes(s *page.Site) { s.Tab("/terminal", "Terminal", render) }

func render(r *page.Request, s resource.Session) (page.Page, error) {
	if parent := s.Settings.Parent.Session; parent != "" {
		return page.Page{Body: ui.Empty("No terminals here", "A child session has none of its own.",
			h.A(h.Class("button"), h.Href(ui.Path("/s/%s/terminal", parent)), g.Text("Go to its parent's")))}, nil
	}
	api := ui.Path("/v1/sessions/%s/terminals", s.ID)
	here := ui.Path("/s/%s/terminal", s.ID)
	all, err := page.List[resource.Terminal](r, api)
	if err != nil {
		return page.Page{}, err
	}
	open := func(children ...g.Node) g.Node {
		return ui.Form("POST "+api, ui.Then(here+"?t={id}"), g.Group(children))
	}
	i := slices.IndexFunc(all, func(t resource.Terminal) bool { return t.ID == r.Query("t") })
	if all == nil {
		return page.Page{Body: ui.Empty("No terminal is open",
			"A terminal is a shell in the session's directory and sandbox. Only you can see it, and it keeps running when you leave.",
			open(ui.Submit("Open a terminal")))}, nil
	}
	if i < 0 {
		return page.Page{Redirect: ui.WithQuery(here, "t", all[len(all)-1].ID)}, nil
	}

	t := all[i]
	var tabs []ui.Link
	for n, each := range all {
		tabs = append(tabs, ui.Link{Label: "Shell " + strconv.Itoa(n+1), Href: ui.WithQuery(here, "t", each.ID), Current: n == i})
	}
	body := screen(api + "/" + t.ID)
	if t.Locked != "" {
		body = ui.Empty("This terminal is locked", ui.Sentence(t.Locked))
	}
	return page.Page{Wide: true, Files: []string{"terminal.css", "terminal.js"}, Body: g.Group{
		h.Div(h.ID("shells"),
			ui.Tabs("the terminals", tabs),
			open(h.Class("action"), ui.IconButton("plus", "New terminal", h.Type("submit"))),
			h.Span(h.ID("shell-title"), h.Class("grow clip muted"), ui.Keep()),
			ui.Form("DELETE "+api+"/"+t.ID, h.Class("action"), ui.Then(here),
				g.If(t.Code == nil, ui.Confirm("Close this terminal, and end all that runs in it?")),
				ui.IconButton("close", "Close this terminal", h.Type("submit"))),
		),
		body,
		h.Div(h.ID("shell-notes"), bounds(t), h.Span(h.ID("shell-hint"), h.Kbd(g.Text("Ctrl+Shift+M")), g.Text(" leaves the terminal"))),
	}}, nil
}

// bounds says what sandbox holds.
func bounds(t resource.Terminal) g.Node {
	writes := map[sandbox.Writes]string{sandbox.Workspace: "writes only in the workspace", sandbox.ReadOnly: "read-only"}[sandbox.Writes(t.Sandbox)]
	if writes == "" && t.Network == string(sandbox.NetworkOn) {
		return h.Span(h.Class("wait"), g.Text("No sandbox: it can do all that the server can"))
	}
	return h.Span(ui.Line("Sandbox: " + cmp.Or(writes, "writes anywhere") + ", network " + t.Network))
}

func screen(api string) g.Node {
	key := func(label, name string) g.Node {
		return ui.Button(label, h.Data("press", name), h.Aria("label", name))
	}
	return h.Div(h.ID("terminal"), ui.Keep(), h.Data("terminal", api),
		h.P(h.ID("shell-state"), h.Role("status")),
		h.Div(h.ID("glass"), h.TabIndex("-1"),
			h.Div(h.ID("scrollback")),
			h.Div(h.ID("screen"), h.Div(h.ID("rows")), h.Div(h.ID("cursor"), h.Textarea(
				h.Aria("label", "Terminal"), h.Aria("describedby", "shell-hint"),
				h.AutoCapitalize("none"), h.AutoComplete("off"), g.Attr("autocorrect", "off"), h.SpellCheck("false"),
			))),
			h.Span(h.ID("ruler"), h.Aria("hidden", "true")),
		),
		h.Div(h.ID("keys"), h.Role("group"), h.Aria("label", "Keys"),
			key("Esc", "Escape"), key("Tab", "Tab"), ui.Button("Ctrl", h.ID("ctrl"), h.Aria("pressed", "false")),
			key("←", "ArrowLeft"), key("↓", "ArrowDown"), key("↑", "ArrowUp"), key("→", "ArrowRight"), ui.Button("Paste", h.ID("paste")),
		),
	)
}
