package teams

import (
	"slices"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// An appointment is an entry of a calendar on one day.
type appointment struct {
	crew.Due
	at    time.Time
	again bool // later that day
}

func week(v view) (page.Page, error) {
	zone, err := calendar.Zone(v.Zone)
	if err != nil {
		return page.Page{}, err
	}
	var rows, days g.Group
	for _, a := range v.Agents {
		for i, d := range a.Calendar {
			rows = append(rows, h.Tr(h.Td(g.Text(a.Name)), h.Td(ui.Line(d.About)), h.Td(ui.Line(d.Times())), h.Td(g.If(!a.Next[i].IsZero(), ui.When(a.Next[i])))))
		}
	}
	if rows == nil {
		return page.Page{Body: ui.Empty("No calendars", "Give an agent a calendar in the team's file, and it is woken at those times.",
			h.A(h.Class("button"), h.Href(v.href("/file")), g.Text("Edit the file")))}, nil
	}
	now := time.Now().In(zone)
	for i := range 7 {
		day := time.Date(now.Year(), now.Month(), now.Day()+i, 0, 0, 0, 0, zone)
		days = append(days, h.Section(h.H2(g.Text(day.Format("Mon 2 Jan"))), g.Map(v.appointments(day), func(a appointment) g.Node {
			return h.Div(h.Class("card"),
				h.Small(h.Class("row muted"), g.Text(a.at.In(zone).Format("15:04")), g.If(a.again, g.Text(" and later")), ui.Badge("", a.Member)),
				h.Span(ui.Line(a.About)),
			)
		})))
	}
	return page.Page{Wide: true, Body: h.Div(h.Class("spread"),
		ui.Section("The next seven days", "In the team's zone, "+v.Zone+".", nil, h.Div(h.Class("board week"), days)),
		ui.Table("Calendars", []string{"Agent", "About", "When", "Next"}, rows),
	)}, nil
}

func (v view) appointments(day time.Time) (found []appointment) {
	end := day.AddDate(0, 0, 1)
	for _, a := range v.Agents {
		for i, d := range a.Calendar {
			when, first := d.When(v.Zone), a.Next[i]
			if !first.IsZero() && first.Before(day) {
				first, _ = when.Next(a.Next[i], day.Add(-time.Second)) // it was checked with its file
			}
			if !first.IsZero() && first.Before(end) {
				second, _ := when.Next(a.Next[i], first)
				found = append(found, appointment{crew.Due{Member: a.Name, Date: d}, first, !second.IsZero() && second.Before(end)})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b appointment) int { return a.at.Compare(b.at) })
	return found
}
