package settings

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func rules(v *visit) page.Page {
	p := get[resource.ServerPolicy](v, "/v1/settings/policy")
	all := list[resource.Project](v, "/v1/projects")
	return body(
		ui.Section("Rules", "Deny wins over ask, and ask over allow. The mode decides the rest. A rule is a tool's name, or bash(…), read(…), write(…) or host(…).", nil,
			flagged(overridden, "permissions", get[resource.ServerFlags](v, "/v1/settings/flags").Permissions),
			ui.Form(changePolicy, // with no placeholders, which would pass for rules that are in force
				lines("Deny", "One to a line, such as bash(git push *) or read(**/.env). Any part of a command is enough.", "deny", p.Deny),
				lines("Ask", "Such as write(migrations/**).", "ask", p.Ask),
				lines("Allow", "Such as bash(go test *). Every part of a command needs one.", "allow", p.Allow),
				modeField("Mode of a new session", "", p.Permissions, "Default: edit", ui.As("text")), save())),
		ui.Section("Try a call", "See what the saved rules would make of it. Nothing runs.", nil,
			ui.Form("POST /v1/settings/policy/explain", shows("verdict"),
				line("Command, path or address", "", "argument", "", h.Class("mono"), h.Placeholder("git status && git push"), h.Required(), h.AutoComplete("off")),
				pair(ui.Field("Tool", "", ui.Select("tool", "", ui.Options("bash", "read", "write", "fetch"))), modeField("Mode", "", "", "The server's"),
					g.If(len(all) > 0, projectField("Project", "None", all))),
				ui.Buttons(h.Button(g.Text("Try"))), result())))
}
