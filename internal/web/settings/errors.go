package settings

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func errorRecords(v *visit) page.Page {
	found := get[resource.Page[resource.ErrorRecord]](v, ui.WithQuery("/v1/errors", "cursor", v.Query("cursor")))
	return body(ui.Section("Errors", "Of turns, schedules, webhooks and settings, the newest first. The server keeps the last 2,000.", nil,
		items(found.Items, "Nothing has gone wrong", "When a turn fails, or something cannot run while nobody is watching, it is listed here.", func(e resource.ErrorRecord) g.Node {
			return h.Li(ui.Key(e.ID), h.Div(h.Class("grow"),
				h.P(h.Class("verbatim"), ui.Text(e.Message)),
				h.Div(h.Class("detail"), dotted(ui.When(e.Time), ui.Line(e.Source), words("", e.Owner.User), g.If(e.Session != "", link("Open the session", ui.Path("/s/%s", e.Session)))))))
		}),
		ui.Buttons(g.If(v.Query("cursor") != "", linkButton("Newest", "/settings/errors")), g.If(found.Next != "", linkButton("Older", ui.WithQuery("/settings/errors", "cursor", found.Next))))))
}
