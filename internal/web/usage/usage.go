// Package usage charts what was spent.
package usage

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// Routes adds the page.
func Routes(s *page.Site) { s.Page("/usage", usage) }

func usage(r *page.Request) (page.Page, error) {
	p := page.Page{Title: "Usage", Files: []string{"usage.css", "usage.js"}}
	days, _ := strconv.Atoi(r.Query("days"))
	days = min(max(cmp.Or(days, 30), 1), 366)
	zone := zoneOf(r)
	year, month, day := time.Now().In(zone).Date()
	first := time.Date(year, month, day-days+1, 0, 0, 0, 0, zone)

	sums := map[string][]resource.Sum{}
	for _, by := range []string{"day", "model", "agent", "user", "project"} {
		var err error
		sums[by], err = page.List[resource.Sum](r,
			ui.WithQuery("/v1/usage", "by", by, "since", first.Format(time.RFC3339), "zone", zone.String(), "project", r.Query("project"), "limit", "500"))
		if err != nil {
			return p, err
		}
	}
	var total resource.Sum
	for _, s := range sums["day"] {
		total.Calls, total.Usage = total.Calls+s.Calls, total.Usage.Add(s.Usage)
	}
	m := measure(cmp.Or(r.Query("measure"), map[bool]string{true: "cost", false: "tokens"}[total.Usage.Cost > 0]))

	projects, _ := page.List[resource.Project](r, "/v1/projects") // which a limited key may not
	choices := []ui.Option{{Label: "All projects"}}
	names := map[string]string{"": "No project"}
	for _, project := range projects {
		choices = append(choices, ui.Option{Value: project.ID, Label: project.Name})
		names[project.ID] = project.Name
	}
	view := h.Form(h.ID("view"), h.Class("row"),
		ui.Select("days", ui.Itoa(days), []ui.Option{{Value: "7", Label: "7 days"}, {Value: "30", Label: "30 days"}, {Value: "90", Label: "90 days"}, {Value: "365", Label: "A year"}}, h.Aria("label", "Period")),
		ui.Select("measure", string(m), []ui.Option{{Value: "cost", Label: "Cost"}, {Value: "tokens", Label: "Tokens"}}, h.Aria("label", "Measure")),
		g.If(projects != nil, ui.Select("project", r.Query("project"), choices, h.Aria("label", "Project"))),
	)
	if total.Calls == 0 {
		p.Body = g.Group{view, ui.Empty("Nothing spent", "No model was called in this period. Tokens and cost will be here by day, model, agent and user.")}
		return p, nil
	}
	p.Body = g.Group{
		view, totals(total),
		ui.Section("By day", "Days end in "+zone.String()+".", nil, m.columns(sums["day"], first, days), ui.Fold(g.Text("As a table"), m.table("Day", sums["day"], nil))),
		ui.Section("By model", "", nil, m.table("Model", m.sorted(sums["model"]), nil)),
		ui.Section("By agent", "", nil, m.table("Agent", m.sorted(sums["agent"]), map[string]string{"": "pawl"})),
		ui.Section("By user", "A session counts for whoever began it.", nil, m.table("User", m.sorted(sums["user"]), map[string]string{"": "The command line"})),
		g.If(projects != nil, ui.Section("By project", "", nil, m.table("Project", m.sorted(sums["project"]), names))),
	}
	return p, nil
}

// zoneOf returns the browser's, which time.js leaves in a cookie, if this machine knows it.
func zoneOf(r *page.Request) *time.Location {
	if c, err := r.Cookie("pawl_zone"); err == nil {
		name, _ := url.QueryUnescape(c.Value)
		if zone, err := time.LoadLocation(name); err == nil {
			return zone
		}
	}
	return time.UTC
}

func inputOf(u event.Usage) int64 { return u.Input + u.CacheRead + u.CacheWrite }

func totals(t resource.Sum) g.Node {
	figure := func(name, value string) g.Node { return h.Div(h.Dt(g.Text(name)), h.Dd(g.Text(value))) }
	return h.Dl(h.Class("totals"),
		figure("Cost", ui.Cost(t.Usage)), figure("Tokens", progress.Tokens(t.Usage.Tokens())),
		figure("Input from the cache", ui.Share(t.Usage.CacheRead, inputOf(t.Usage))), figure("Model calls", ui.Itoa(t.Calls)))
}

// A measure is what the bars stand for: cost, or else tokens.
type measure string

func (m measure) of(s resource.Sum) float64 {
	if m == "cost" {
		return s.Usage.Cost
	}
	return float64(s.Usage.Tokens())
}

func (m measure) words(value float64) string {
	if m == "cost" {
		return ui.Cost(event.Usage{Cost: value})
	}
	return progress.Tokens(int64(value))
}

func (m measure) sorted(sums []resource.Sum) []resource.Sum {
	slices.SortStableFunc(sums, func(a, b resource.Sum) int { return cmp.Compare(m.of(b), m.of(a)) })
	return sums
}
