package inbox

import (
	"cmp"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// StuckCard shows a resident that is blocked with no request open: its steps keep failing, or its question was declined.
func StuckCard(r resource.Resident) g.Node {
	name, post := cmp.Or(r.Name, r.ID), ui.Path("POST /v1/residents/%s", r.ID)
	return h.Article(h.Class("request card stack"), ui.Key(r.ID), h.TabIndex("-1"), h.Aria("label", name+" is blocked"),
		h.Div(h.Class("row"), ui.Mark(event.Waiting),
			h.H2(h.Class("grow"), g.Text("The resident "), h.A(h.Href(ui.Path("/residents/%s", r.ID)), ui.Line(name)), g.Text(" is blocked"))),
		h.P(h.Class("verbatim"), ui.Text(r.Note)),
		ui.Buttons(ui.Action("Try again", post+"/resume"), ui.Action("Stop it", post+"/stop")),
	)
}
