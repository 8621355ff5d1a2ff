package settings

import (
	"cmp"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func webhooks(v *visit) page.Page {
	all := list[resource.Project](v, "/v1/projects")
	return body(ui.Section("Webhooks", "Each gets a signed request when a turn waits, pauses or finishes.", ui.Button("New webhook", ui.Opens("new-webhook")),
		items(list[resource.Webhook](v, "/v1/webhooks"), "No webhooks yet", "Make a new webhook to hear in your chat or your CI that an agent needs you.", func(w resource.Webhook) g.Node {
			path := ui.Path("/v1/webhooks/%s", w.ID)
			return item(w.ID, named(provider.Shown(w.URL), "", ui.Badge(map[string]ui.Tone{"active": ui.Good, "retrying": ui.Wait, "disabled": ui.Bad}[w.State], w.State)),
				g.Group{
					dotted(ui.Line(cmp.Or(strings.Join(w.Events, ", "), "all events")), words("in ", projectName(all, w.Project)), dated("last delivered ", w.Delivered),
						g.If(w.Backlog > 0, g.Textf("%d waiting", w.Backlog)), g.If(w.Dropped > 0, g.Textf("%d given up", w.Dropped)), dated("next try ", w.RetryAt)),
					g.If(w.LastError != "", h.P(h.Class("bad"), dotted(dated("", w.Failed), ui.Line(w.LastError)))),
				},
				ui.Action("Test", "POST "+path+"/test", shows("webhook")), ui.Action("Delete", "DELETE "+path, ui.Confirm("Delete the webhook, with the events that wait for it?")))
		}),
		dialog("new-webhook", "New webhook", "POST /v1/webhooks", "Create", shows("once"),
			line("Address", "", "url", "", h.Type("url"), h.Placeholder("https://ci.example.com/pawl"), h.Required()),
			ui.Field("When a turn", "", ui.Select("events", "", []ui.Option{
				option("turn.waiting turn.paused turn.finished", "Waits, pauses or finishes"), option("turn.waiting turn.paused", "Waits or pauses"),
				option("turn.waiting", "Waits for a person"), option("turn.paused", "Pauses"), option("turn.finished", "Finishes"),
			}, ui.As("words"))),
			g.If(len(all) > 0, projectField("Project", "All sessions", all)))),
		once("The webhook's secret", "The receiver checks signatures with it, as Standard Webhooks says."))
}
