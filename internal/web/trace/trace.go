// Package trace shows a turn as a timeline, and what its model was sent at each step.
package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// pageOfRows is how many spans one page lists.
const pageOfRows = 500

// Routes adds a session's tab.
func Routes(s *page.Site) {
	s.Tab("/trace", "Trace", trace)
	s.Part("/s/{id}/trace/{seq}", sent)
}

func trace(r *page.Request, s resource.Session) (page.Page, error) {
	p := page.Page{Watch: s.ID, Files: []string{"trace.css", "trace.js"}}
	turns, err := r.Site.Hub.Turns(r.Context(), s.ID)
	turns = slices.DeleteFunc(turns, func(t resource.Turn) bool { return t.Started.IsZero() && t.ID != r.Query("turn") })
	if err != nil || len(turns) == 0 {
		p.Body = ui.Empty("No turn yet", "Each turn gets a timeline here: its model calls, tools and waits, with what they cost.")
		return p, err
	}
	id := cmp.Or(r.Query("turn"), turns[len(turns)-1].ID)
	turn, err := r.Site.Hub.Trace(r.Context(), s.Session, id)
	if err != nil {
		return p, err
	}
	var choices []ui.Option
	for i, t := range slices.Backward(turns) {
		choices = append(choices, ui.Option{Value: t.ID, Label: fmt.Sprintf("%d. %s", i+1, plain.Line(t.Prompt, 60))})
	}

	all := rowsOf(turn, 0, nil)
	from, _ := strconv.Atoi(r.Query("from"))
	from = min(max(from, 0), len(all)-1)
	rows := all[from:min(from+pageOfRows, len(all))]
	scale := newScale(turn, all, time.Now(), r.Query("waits") == "")
	cuts, _ := json.Marshal(scale.cuts)
	other := func(label string, from int) g.Node {
		return h.A(h.Class("button"), h.Href(ui.WithQuery(r.URL.RequestURI(), "from", ui.Itoa(from))), g.Text(label))
	}
	p.Wide, p.Body = true, h.Div(h.ID("trace"), g.If(turn.End.IsZero(), g.Attr("data-open")),
		h.Form(h.ID("view"), h.Class("row"),
			ui.Select("turn", id, choices, h.Aria("label", "Turn")),
			g.If(scale.cuts != nil || r.Query("waits") != "", ui.Check("waits", "Waits to scale", r.Query("waits") != "")),
			h.Span(h.Class("grow")),
			ui.IconButton("minus", "Zoom out (−)", h.Data("zoom", "-")), ui.IconButton("plus", "Zoom in (+)", h.Data("zoom", "+")),
			ui.Button("Fit", h.Class("quiet"), h.Data("zoom", "0"), h.Title("Show the whole turn (0)")),
		),
		h.Div(h.ID("timeline"), ui.Key(id+r.Query("waits")), h.Class("scroller"), h.TabIndex("0"), h.Role("region"), h.Aria("label", "Timeline: plus and minus zoom, and the arrows move it"),
			h.Data("length", ui.Itoa(scale.at(time.Time{}))), h.Data("cuts", string(cuts)),
			h.Div(h.Class("span head"), h.Span(), h.Div(h.ID("axis"), h.Class("track"), ui.Keep(), h.Aria("hidden", "true")),
				figures("Time", "In", "Cached", "Out", "Cost")),
			g.Map(rows, func(one row) g.Node { return one.render(scale) }),
			ui.Buttons(g.If(from > 0, other("Earlier steps", max(from-pageOfRows, 0))), g.If(from+pageOfRows < len(all), other("Later steps", from+pageOfRows))),
		),
	)
	return p, nil
}

// A row is a span, as deep as it lies in others.
type row struct {
	*resource.Span
	depth int
}

func rowsOf(s *resource.Span, depth int, rows []row) []row {
	rows = append(rows, row{s, depth})
	for _, inner := range s.Spans {
		rows = rowsOf(inner, depth+1, rows)
	}
	return rows
}

func (r row) label() (kind, name string) {
	switch r.Kind {
	case resource.ModelSpan:
		return "Model", r.Name
	case resource.ToolSpan:
		return r.Name, r.Detail
	case resource.TurnSpan:
		return map[bool]string{true: "Child", false: "Turn"}[r.depth > 0], r.Detail
	}
	return ui.Sentence(string(r.Kind))[:len(r.Kind)], r.Name
}

func (r row) render(s scale) g.Node {
	kind, name := r.label()
	state, took := "", ui.Span(cmp.Or(r.End, s.now).Sub(r.Start))
	if r.Failed {
		state = " failed"
	} else if r.End.IsZero() {
		state = " open"
	}
	u := r.Usage
	in, cached, out, cost := "", "", "", ""
	if u.Tokens() > 0 {
		input := u.Input + u.CacheRead + u.CacheWrite
		in, cached, out, cost = progress.Tokens(input), ui.Share(u.CacheRead, input), progress.Tokens(u.Output), ui.Cost(u)
	}
	return h.Details(ui.Key(r.Session+"-"+ui.Itoa(r.Seq)+string(r.Kind)), h.Data("from", ui.Itoa(s.at(r.Start))), h.Data("to", ui.Itoa(s.at(r.End))),
		h.Summary(h.Class("span"),
			h.Span(h.Class("clip"), h.Data("depth", ui.Itoa(min(r.depth, 6))), h.B(g.If(r.Failed, h.Class("bad")), ui.Line(kind)), g.Text(" "), ui.Line(name)),
			h.Span(h.Class("track"), h.Span(h.Class("length "+string(r.Kind)+state))),
			figures(took, in, cached, out, cost),
		),
		h.Div(h.Class("about"), r.facts(took), ui.Buttons(
			ui.Button("Zoom to this", g.Attr("data-focus")),
			h.A(h.Class("button"), h.Href(ui.Path("/s/%s?at=%s", r.Session, ui.Itoa(r.Seq))), g.Text("Show in the conversation")))),
		g.If(r.Step, ui.Lazy(ui.Path("/s/%s/trace/%s", r.Session, ui.Itoa(r.Seq)))),
	)
}

func figures(texts ...string) g.Node {
	return g.Map(texts, func(text string) g.Node { return h.Span(h.Class("number"), g.Text(text)) })
}

func (r row) facts(took string) g.Node {
	if r.End.IsZero() {
		took += " so far"
	}
	u := r.Usage
	count := func(name string, n int64) g.Node { return g.If(n > 0, ui.Fact(name, g.Text(ui.Itoa(n)+" tokens"))) }
	return ui.Facts(
		g.If(r.Detail != "", ui.Fact(map[bool]string{true: "Failed", false: "What"}[r.Failed], h.Span(h.Class("verbatim"), ui.Text(r.Detail)))),
		ui.Fact("Began", ui.When(r.Start), g.Text(", and took "+took)),
		count("New input", u.Input), count("Read from the cache", u.CacheRead), count("Written to the cache", u.CacheWrite),
		count("Output", u.Output), count("Of that, reasoning", u.Reasoning),
		g.If(u != event.Usage{}, ui.Fact("Cost", g.Text(ui.Cost(u)))),
	)
}
