// Package signin is the pages that strangers get.
package signin

import (
	"net/url"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// Routes adds them.
func Routes(s *page.Site) {
	s.OpenPage("/signin", signIn)
	s.OpenPage("/setup", setUp)
}

func signIn(r *page.Request) (page.Page, error) {
	next := here(r.Query("next"))
	if r.Caller.User != "" {
		return page.Page{Redirect: next}, nil
	}
	// A link from another site comes without the cookie, which a step that this site takes itself has.
	if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
		return page.Page{Title: "Opening", Bare: true, Onward: next, Body: h.H1(h.A(h.Href(next), g.Text("Opening…")))}, nil
	}
	hint := g.Group{g.Text("Lost your password? On the server's machine, run "), h.Code(g.Text("pawl users set NAME --password")), g.Text(".")}
	if used, err := r.Site.Hub.Access.HasUsers(r.Context()); err == nil && !used {
		hint = g.Group{g.Text("This server has no users yet. Open the link that "), h.Code(g.Text("pawl serve")), g.Text(" printed to make the first.")}
	}
	return page.Page{Title: "Sign in", Bare: true, Body: g.Group{
		h.H1(g.Text("Sign in")),
		ui.Form("POST /v1/signin", ui.Then(next), credentials("current-password", ""), ui.Buttons(ui.Submit("Sign in"))),
		h.P(h.Class("muted small"), hint),
	}}, nil
}

// here returns a path of this site, whatever it is given.
func here(next string) string {
	u, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(u.Path, "/") || u.Path == "/signin" {
		return "/"
	}
	return (&url.URL{Path: "/" + strings.TrimLeft(u.Path, `/\`), RawQuery: u.Query().Encode()}).String()
}

func setUp(r *page.Request) (page.Page, error) {
	if used, err := r.Site.Hub.Access.HasUsers(r.Context()); used || err != nil {
		return page.Page{Redirect: "/"}, err
	}
	return page.Page{Title: "Welcome", Bare: true, Body: g.Group{
		h.H1(g.Text("Welcome to Pawl")),
		h.P(h.Class("muted"), g.Text("Choose a name and a password for the first administrator. This link works once.")),
		ui.Form("POST /v1/setup", ui.Then("/"),
			// The code is in the fragment, which no proxy or log sees.
			h.Input(h.Type("hidden"), h.Name("code"), ui.As("fragment")),
			credentials("new-password", "Ten characters or more.", h.MinLength("10")), ui.Buttons(ui.Submit("Continue"))),
	}}, nil
}

func credentials(kind, hint string, rules ...g.Node) g.Node {
	return g.Group{
		ui.Field("Name", "", ui.Input("name", "", h.AutoComplete("username"), h.Required(), h.MaxLength("64"), h.AutoFocus())),
		ui.Field("Password", hint, ui.Input("password", "", h.Type("password"), h.AutoComplete(kind), h.Required(), g.Group(rules))),
	}
}
