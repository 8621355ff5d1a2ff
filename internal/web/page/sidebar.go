package page

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

const (
	sidebarPage = 50
	sidebarMost = 500
)

// A shelf is which sessions the sidebar lists.
type shelf struct {
	at, search string // at is the path of the page that is open
	archived   bool
	limit      int
}

func sidebar(r *Request) g.Node {
	s := shelf{at: r.URL.Path, limit: sidebarPage}
	return h.Nav(h.ID("side"), h.Aria("label", "Sessions and places"),
		h.Div(h.Class("bar"), brand(), ui.IconButton("close", "Close", h.ID("undrawer"))),
		s.places(r),
		h.Form(h.ID("shelf"), h.Role("search"),
			ui.Icon("search"),
			h.Input(h.Type("search"), h.Name("q"), h.Placeholder("Search"), h.Aria("label", "Search sessions"), h.MaxLength("1000"), h.AutoComplete("off")),
			h.Label(h.Class("toggle"), h.Title("Show the archive"),
				h.Input(h.Type("checkbox"), h.Name("archived"), h.Value("true"), h.Aria("label", "Show the archive")), ui.Icon("archive")),
		),
		s.sessions(r),
		h.Div(h.Class("bar"),
			h.Span(h.Class("grow clip muted"), ui.Line(r.Caller.User)),
			ui.IconButton("theme", "Switch between light and dark", h.ID("theme")),
			g.If(r.Caller.SignedIn, ui.Form("POST /v1/signout", ui.Then("/signin"), h.ID("signout"), ui.IconButton("leave", "Sign out", h.Type("submit")))),
		),
	)
}

// sidebarParts are those that change while a page is open.
func sidebarParts(r *Request) (g.Node, error) {
	limit, _ := strconv.Atoi(r.Query("limit"))
	s := shelf{r.Query("at"), strings.TrimSpace(r.Query("q")), r.Query("archived") != "", min(max(limit, sidebarPage), sidebarMost)}
	return g.Group{s.places(r), s.sessions(r)}, nil
}

func (s shelf) isAt(path string) bool { return s.at == path || strings.HasPrefix(s.at, path+"/") }

func (s shelf) places(r *Request) g.Node {
	place := func(path, icon, label string, more ...g.Node) g.Node {
		return h.A(h.Href(path), ui.Current(s.isAt(path)), ui.Icon(icon), h.Span(h.Class("grow"), g.Text(label)), g.Group(more))
	}
	open, _ := Get[resource.Page[struct{}]](r, "/v1/requests?limit=99") // the list below reports a store that fails
	waiting := len(open.Items) + len(r.Stuck()) + len(r.Hires())
	count := strconv.Itoa(waiting)
	if open.Next != "" {
		count += "+"
	}
	return h.Div(h.ID("places"),
		place("/", "plus", "New session"),
		place("/inbox", "inbox", "Inbox", g.If(waiting > 0, h.Span(h.ID("waiting"), h.Class("badge wait"), g.Text(count)))),
		place("/teams", "team", "Teams"),
		place("/residents", "house", "Residents"),
		place("/workbenches", "bench", "Workbenches"),
		place("/evals", "check", "Evaluations"),
		place("/usage", "chart", "Usage"),
		place("/settings", "sliders", "Settings"),
	)
}

func (s shelf) sessions(r *Request) g.Node {
	list := func(children ...g.Node) g.Node { return h.Div(h.ID("sessions"), g.Group(children)) }
	found, err := Get[resource.Page[resource.Session]](r,
		ui.WithQuery("/v1/sessions", "q", s.search, "archived", strconv.FormatBool(s.archived), "limit", strconv.Itoa(s.limit)))
	switch {
	case err != nil:
		return list(ui.Notice(ui.Bad, ui.Text(ui.Sentence(resource.ProblemOf(err).Detail))))
	case len(found.Items) > 0:
	case s.search != "":
		return list(h.P(g.Text("No session has those words.")))
	case s.archived:
		return list(h.P(g.Text("The archive is empty.")))
	default:
		return list(h.P(g.Text("Your sessions will be here.")))
	}

	// A session with no project is listed under its directory.
	var order []string
	groups := map[string][]resource.Session{}
	for _, session := range found.Items {
		key := cmp.Or(session.Settings.Owner.Project, session.Settings.Origin, session.Settings.Dir)
		if groups[key] = append(groups[key], session); len(groups[key]) == 1 {
			order = append(order, key)
		}
	}
	projects, _ := List[resource.Project](r, "/v1/projects") // which a limited key may not
	return list(
		g.Map(order, func(key string) g.Node {
			name := filepath.Base(cmp.Or(key, "Elsewhere"))
			if i := slices.IndexFunc(projects, func(p resource.Project) bool { return p.ID == key }); i >= 0 {
				name = projects[i].Name
			}
			return h.Section(ui.Key(key), h.H2(ui.Line(name)), h.Ul(g.Map(groups[key], s.session)))
		}),
		g.If(found.Next != "" && s.limit < sidebarMost,
			ui.Button("Show more", h.Class("quiet"), h.Data("limit", strconv.Itoa(s.limit+2*sidebarPage)))),
		g.If(found.Next != "" && s.limit >= sidebarMost, h.P(g.Text("Search to find older ones."))),
	)
}

func (s shelf) session(session resource.Session) g.Node {
	path := ui.Path("/s/%s", session.ID)
	href := path
	if session.Event > 0 {
		href += "?at=" + strconv.FormatInt(session.Event, 10)
	}
	return h.Li(ui.Key(session.ID), h.A(h.Href(href), ui.Current(s.isAt(path)),
		h.Span(h.Class("grow clip"), ui.Line(Title(session.Session))),
		ui.Mark(session.Status), ui.Ago(session.Updated),
		g.If(session.Snippet != "", h.Small(ui.Line(session.Snippet))),
	))
}
