package inbox

import (
	"cmp"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// HireCard is where a person decides on an agent that a team's manager has proposed.
func HireCard(hire page.Hire) g.Node {
	m := hire.Member
	request := ui.Path("POST /v1/teams/%s/hires/%s", hire.Team.ID, ui.Itoa(hire.ID))
	return ui.Form(request, ui.Key(request), h.Class("request card hire"), h.TabIndex("-1"), h.Aria("label", "Hire "+m.Name+"?"),
		h.H2(h.Class("wait"), g.Textf("%s of the team %s wants to hire %s", m.Manager, hire.Team.Name, m.Name)),
		ui.Facts(
			ui.Fact("Role", h.Span(h.Class("verbatim"), ui.Text(m.Role))), ui.Fact("Why", h.Span(h.Class("verbatim"), ui.Text(hire.Why))),
			ui.Fact("Budget", g.Text(cmp.Or(m.Words(), "only that of its managers"))), ui.Fact("Model and rights", g.Text("those of "+m.Manager)),
		),
		ui.Buttons(
			ui.Submit("Hire", ui.Body(resource.HireDecision{Decision: "approve"}), shortcut("y")),
			h.Button(ui.Body(resource.HireDecision{Decision: "deny"}), g.Text("Decline"), shortcut("d"))),
	)
}
