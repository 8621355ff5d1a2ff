package settings

import (
	"cmp"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func (a agentView) versions() g.Node {
	path := a.api("/agents/%s/versions", a.ID)
	all := list[resource.AgentVersion](a.visit, path)
	shown := get[resource.AgentVersion](a.visit, ui.WithQuery(path+ui.Path("/%s", cmp.Or(a.Query("version"), "current")), "from", a.Query("from")))
	editable := a.Editable && a.writable()
	at := func(version, from string) string {
		return ui.WithQuery(a.path(), "project", a.project, "tab", "versions", "version", version, "from", from)
	}
	against := "the one before"
	if from := a.Query("from"); from != "" {
		against = "version " + from
	}
	change := ui.Diff(shown.Diff)
	if shown.Diff == "" {
		change = hint(g.Text("Their exports are the same."))
	}
	return g.Group{
		ui.Section("Version "+ui.Itoa(shown.Number), "How it differs from "+against+".", nil, change,
			ui.Fold(g.Text("Export"), hint(g.Text("The whole file, without secrets.")), ui.Code("", shown.Text))),
		ui.Section("All versions", "Each change of the agent's file is one, whether it was made here or by hand.", g.If(editable, ui.Button("Import", ui.Opens("import"))),
			items(all, "", "", func(v resource.AgentVersion) g.Node {
				number := ui.Itoa(v.Number)
				return item(number, named("Version "+number, at(number, ""), g.If(v.Current, ui.Badge("", "current"))),
					dotted(words("", v.Note), words("by ", v.By), dated("", v.Created)),
					g.If(!v.Current, linkButton("Changes since", at("", number))),
					g.If(!v.Current && editable, ui.Action("Roll back", "POST "+path+"/"+number+"/rollback",
						ui.Confirm("Go back to version "+number+"? The present one stays in the list."), ui.Then(at("", "")))))
			})),
		g.If(editable, dialog("import", "Import a version", "POST "+path, "Import", ui.Then(at("", "")),
			ui.Field("An agent's file", "It replaces this agent's, and keeps its name.", ui.TextArea("text", "", mono(), h.Required(), h.Rows("10"))))),
	}
}
