package page

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// Everything is the Watch of a page that shows many sessions.
const Everything = "*"

// A Page is what goes into the frame.
type Page struct {
	Title string
	// Header follows the title in the bar at the top, and Tabs make a row below that.
	Header g.Node
	Tabs   []ui.Link
	Body   g.Node
	// Files are the modules and styles that it needs besides the frame's.
	Files []string
	// Watch has the page fetched again when the session with this id changes, or any with [Everything].
	Watch string
	// Wide gives the body the whole pane, and leaves scrolling to it. Otherwise it is a column.
	Wide bool
	// Bare leaves out the sidebar and the bar.
	Bare bool

	// Redirect, if set, is where the browser goes instead. With Onward it goes there from the page, as this site's own request.
	Redirect, Onward string
}

func failure(p *resource.Problem) Page {
	title := map[int]string{http.StatusNotFound: "Not found", http.StatusForbidden: "Not for you"}[p.Status]
	title = cmp.Or(title, "That did not work")
	return Page{Title: title, Body: ui.Empty(title, ui.Sentence(p.Detail), h.A(h.Class("button"), h.Href("/"), g.Text("Start a session")))}
}

func (p Page) document(r *Request, nonce string, change int64) g.Node {
	files := &r.Site.Files
	var theme g.Node
	if c, err := r.Cookie("pawl_theme"); err == nil {
		theme = h.Data("theme", c.Value)
	}
	return h.Doctype(h.HTML(h.Lang("en"), theme,
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1, interactive-widget=resizes-content")),
			g.If(p.Onward != "", h.Meta(g.Attr("http-equiv", "refresh"), h.Content("0; url="+p.Onward))),
			h.TitleEl(ui.Line(p.Title), g.Text(" · Pawl")),
			h.Link(h.Rel("icon"), h.Href(files.URL("icon.svg"))),
			g.Map(slices.Concat([]string{"base.css", "frame.css", "frame.js"}, p.Files), func(name string) g.Node {
				if strings.HasSuffix(name, ".css") {
					return h.Link(h.Rel("stylesheet"), h.Href(files.URL(name)))
				}
				return h.Script(h.Type("module"), h.Nonce(nonce), g.Attr("blocking", "render"), h.Src(files.URL(name)))
			}),
		),
		h.Body(h.Data("version", files.Version()), h.Data("user", r.Caller.User), h.Data("change", ui.Itoa(change)), h.Data("watch", p.Watch),
			p.frame(r), h.Div(h.ID("toast"), h.Role("status")),
		),
	))
}

func (p Page) frame(r *Request) g.Node {
	if p.Bare || r.Caller.User == "" {
		return h.Main(h.ID("main"), h.Class("bare"), h.Div(brand(), p.Body))
	}
	body := p.Body
	if !p.Wide {
		body = h.Div(h.Class("column"), body)
	}
	return g.Group{
		h.A(h.Class("skip"), h.Href("#main"), g.Text("Skip to the content")),
		sidebar(r),
		h.Div(h.ID("pane"),
			h.Header(h.ID("top"),
				h.Div(h.Class("bar"),
					ui.IconButton("menu", "Sessions and places", h.ID("drawer"), h.Aria("controls", "side")),
					h.H1(ui.Line(p.Title)), p.Header,
				),
				g.If(p.Tabs != nil, ui.Tabs(p.Title, p.Tabs)),
			),
			h.P(h.ID("offline"), h.Role("status")),
			h.Main(h.ID("main"), g.If(p.Wide, h.Class("wide")), h.TabIndex("-1"), body),
		),
	}
}

func brand() g.Node { return h.A(h.Class("brand"), h.Href("/"), ui.Icon("pawl"), g.Text("Pawl")) }
