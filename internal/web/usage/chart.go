package usage

import (
	"cmp"
	"fmt"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// Charts are SVG with shares for sizes, so they need no script and no style of their own.

func percent(name string, share float64) g.Node {
	return g.Attr(name, fmt.Sprintf("%.3f%%", 100*share))
}

// most is never 0.
func (m measure) most(sums []resource.Sum) (most float64) {
	for _, s := range sums {
		most = max(most, m.of(s))
	}
	return cmp.Or(most, 1)
}

// columns has one for each of some days, also for those with nothing.
func (m measure) columns(sums []resource.Sum, first time.Time, days int) g.Node {
	byDay := map[string]resource.Sum{}
	for _, s := range sums {
		byDay[s.ID] = s
	}
	most, width := m.most(sums), 1/float64(days)
	var columns g.Group
	for i := range days {
		day := first.AddDate(0, 0, i)
		s := byDay[day.Format(time.DateOnly)]
		height := m.of(s) / most
		columns = append(columns, g.El("g",
			g.El("title", g.Textf("%s: %s, %s tokens, %s", day.Format("Mon 2 Jan"), ui.Cost(s.Usage), progress.Tokens(s.Usage.Tokens()), plain.Count(s.Calls, "call", "calls"))),
			g.El("rect", h.Class("lane"), percent("x", float64(i)*width), percent("width", width), percent("height", 1)),
			g.El("rect", percent("x", (float64(i)+0.15)*width), percent("width", 0.7*width), percent("y", 1-height), percent("height", height)),
		))
	}
	label := func(day int) g.Node { return h.Span(g.Text(first.AddDate(0, 0, day).Format("2 Jan"))) }
	return h.Figure(h.Class("chart"),
		h.Div(h.Class("values"), h.Span(g.Text(m.words(most))), h.Span(g.Text(m.words(most/2))), h.Span(g.Text("0"))),
		h.SVG(h.Role("img"), h.Aria("label", "A column for each day. The table below has the figures."),
			g.El("line", percent("x2", 1)), g.El("line", percent("x2", 1), percent("y1", 0.5), percent("y2", 0.5)), columns),
		h.Div(h.Class("days"), label(0), label(days/2), label(days-1)),
	)
}

// table has a bar in each row. An id is shown by its name, if it has one.
func (m measure) table(heading string, sums []resource.Sum, names map[string]string) g.Node {
	most := m.most(sums)
	number := func(text string) g.Node { return h.Td(h.Class("number"), g.Text(text)) }
	return ui.Table("Usage by "+heading, []string{heading, "Calls#", "In#", "Cached#", "Out#", "Cost#"}, g.Map(sums, func(s resource.Sum) g.Node {
		u := s.Usage
		return h.Tr(
			h.Td(h.Class("share"), ui.Line(cmp.Or(names[s.ID], s.ID)), h.SVG(h.Aria("hidden", "true"), g.El("rect", percent("width", m.of(s)/most), percent("height", 1)))),
			number(ui.Itoa(s.Calls)), number(progress.Tokens(inputOf(u))), number(ui.Share(u.CacheRead, inputOf(u))), number(progress.Tokens(u.Output)), number(ui.Cost(u)),
		)
	}))
}
