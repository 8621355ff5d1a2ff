package settings

import (
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func keys(v *visit) page.Page {
	all := list[resource.Project](v, "/v1/projects")
	return body(ui.Section("API keys", "A key acts for its user, with the rights that they have at that moment.", ui.Button("New key", ui.Opens("new-key")),
		items(list[resource.Key](v, "/v1/keys"), "No keys yet", "Make a new key for a script, a bot or pawl --server on another machine.", func(k resource.Key) g.Node {
			return item(k.ID, named(k.Name, "", g.If(!k.Expires.IsZero() && k.Expires.Before(time.Now()), ui.Badge(ui.Wait, "expired"))),
				dotted(ui.Line(k.User), words("in ", projectName(all, k.Project)), words("only the agent ", k.Agent), dated("made ", k.Created), dated("until ", k.Expires)),
				ui.Action("Revoke", ui.Path("DELETE /v1/keys/%s", k.ID), ui.Confirm("Revoke "+k.Name+"? What uses it stops working.")))
		}),
		dialog("new-key", "New API key", "POST /v1/keys", "Create", shows("once"),
			line("Name", "What it is for.", "name", "", h.Required(), h.MaxLength("128"), h.AutoComplete("off")),
			g.If(len(all) > 0, projectField("Keep it to a project", "No: all that you can reach", all)),
			line("Limit it to an agent", "It then sees only the sessions that it began. The built-in agent is pawl.", "agent", ""),
			line("Expires", "Empty for never.", "expires", "", h.Type("datetime-local"), ui.As("time")))),
		once("Your new key", "Send it as Authorization: Bearer KEY."))
}
