package page

import (
	"cmp"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/ui"
	"github.com/pawl-runtime/pawl/store"
)

// Title is what pages call a session.
func Title(s store.Session) string { return cmp.Or(s.Title, s.Name, "New session") }

// Session returns the one that the path names as {id}, if the caller can see it.
func (r *Request) Session() (resource.Session, error) {
	s, err := r.Site.Hub.Find(r.Context(), r.Caller, r.PathValue("id"))
	return r.Site.Hub.View(s), err
}

// Tab adds one that every session has, at /s/{id} and a suffix.
func (s *Site) Tab(suffix, label string, render func(*Request, resource.Session) (Page, error)) {
	s.Tabs = append(s.Tabs, func(_ *Request, session resource.Session) []ui.Link {
		return []ui.Link{{Label: label, Href: ui.Path("/s/%s", session.ID) + suffix}}
	})
	s.SessionPage(suffix, render)
}

// SessionPage adds a page at /s/{id} and a suffix, under the session's title, figures and tabs.
func (s *Site) SessionPage(suffix string, render func(*Request, resource.Session) (Page, error)) {
	s.Page("/s/{id}"+suffix, func(r *Request) (Page, error) {
		session, err := r.Session()
		if err != nil {
			return Page{}, err
		}
		base := ui.Path("/s/%s", session.ID)
		if session.ID != r.PathValue("id") { // which is its name
			_, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/s/"), "/")
			return Page{Redirect: strings.TrimSuffix(base+"/"+rest, "/")}, nil
		}
		p, err := render(r, session)
		if err != nil {
			return p, err
		}
		if p.Header == nil {
			tally, err := r.Tally(session.Session)
			if err != nil {
				return p, err
			}
			p.Header = tally.Figures()
		}
		p.Title, p.Header = Title(session.Session), g.Group{marks(session), p.Header, sessionMenu(session)}
		for _, tabs := range s.Tabs {
			for _, tab := range tabs(r, session) {
				tab.Current = r.URL.Path == tab.Href || tab.Href != base && strings.HasPrefix(r.URL.Path, tab.Href+"/")
				p.Tabs = append(p.Tabs, tab)
			}
		}
		return p, nil
	})
}

func marks(s resource.Session) g.Node {
	return h.Span(h.Class("marks"),
		g.If(s.Settings.Parent.Session != "", h.A(h.Class("badge"), h.Href(ui.Path("/s/%s", s.Settings.Parent.Session)), g.Text("Parent"))),
		g.If(s.Archived, ui.Badge("", "Archived")),
	)
}

func sessionMenu(s resource.Session) g.Node {
	api := ui.Path("/v1/sessions/%s", s.ID)
	mark := func(name string, on bool, set, unset string) g.Node {
		if on {
			set = unset
		}
		return ui.Action(set, "PATCH "+api, h.Data("body", `{"`+name+`":`+strconv.FormatBool(!on)+`}`))
	}
	return g.Group{
		ui.Menu("This session",
			ui.Button("Rename…", ui.Opens("rename")),
			ui.Action("Fork", "POST "+api+"/fork", ui.Then("/s/{id}")),
			ui.Action("Summarise to free context", "POST "+api+"/compact"),
			h.A(h.Href(api+"/export"), h.Download(s.ID+".jsonl"), g.Text("Export")),
			mark("kept", s.Kept, "Keep for good", "Stop keeping"),
			mark("archived", s.Archived, "Archive", "Take out of the archive"),
			ui.Action("Delete…", "DELETE "+api, ui.Then("/"), ui.Confirm("Delete this session and its children? Its files stay. This cannot be undone.")),
		),
		ui.Dialog("rename", "Rename the session", ui.Form("PATCH "+api,
			ui.Field("Title", "", ui.Input("title", Title(s.Session), h.Required(), h.MaxLength("1000"))),
			ui.Buttons(ui.Submit("Rename"), ui.Cancel()),
		)),
	}
}
