package settings

import (
	"cmp"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

const changePolicy = "PATCH /v1/settings/policy"

func sandbox(v *visit) page.Page {
	p := get[resource.ServerPolicy](v, "/v1/settings/policy")
	host := get[resource.HostSandbox](v, "/v1/sandbox")
	flags := get[resource.ServerFlags](v, "/v1/settings/flags")
	return body(
		ui.Section("Presets", "What a new session's commands can reach. It is also the loosest that anyone but a signed-in administrator can ask for.", nil,
			flagged(overridden, "sandbox", flags.Sandbox, "network", flags.Network),
			g.If(host.InForce.Problem != "", ui.Notice(ui.Bad, ui.Text("Commands cannot run: "+host.InForce.Problem))),
			g.If(host.InForce.ID == "custom", hint(ui.Line("None of these is in force: writes are "+host.InForce.Sandbox+", and the network is "+host.InForce.Network+"."))),
			items(host.Presets, "", "", func(preset resource.SandboxPreset) g.Node {
				return presetRow(preset, p.PolicySettings, host.InForce.ID)
			})),
		ui.Section("In detail", "A trusted project's own settings come on top of these.", nil,
			flagged("Those paths count besides the ones here.", "add-dir", strings.Join(flags.AddDirs, ","), "mask", strings.Join(flags.Mask, ",")),
			ui.Form(changePolicy,
				pair(ui.Field("Commands may write", "", ui.Select("sandbox", p.Sandbox, []ui.Option{
					option("", "Default: in the workspace"), option("workspace", "In the workspace"), option("read-only", "Only temporary files"), option("off", "Anywhere"),
				}, ui.As("text"))),
					line("Network", "off, local, on, or hosts such as example.com,*.example.org:443.", "network", p.Network, ui.As("text"), h.Placeholder("Default"))),
				lines("Hidden paths", "Paths or globs such as **/.env, one to a line. Pawl's home is always hidden, and well-known credentials are in a sandbox.", "mask", p.Mask),
				lines("More directories", "They join every workspace. One to a line.", "add_dirs", p.AddDirs), save())),
		ui.Section("What this machine enforces", "A sandbox goes to the first of these that enforces all of it. If none does, the command does not run.", nil,
			items(host.Backends, "Pawl has no sandbox for this system", "Commands run only with the preset No sandbox.", func(b resource.SandboxBackend) g.Node {
				if !b.Usable {
					return item(b.Name, named(b.Name, "", ui.Badge(ui.Bad, "cannot be used")), ui.Text(ui.Sentence(b.Problem)))
				}
				return item(b.Name, named(b.Name, "", ui.Badge(ui.Good, "works")), ui.Text(strings.Join(b.Enforces, " · ")))
			})))
}

func presetRow(p resource.SandboxPreset, saved resource.PolicySettings, inForce string) g.Node {
	about := map[string][2]string{
		"read-only": {"Read only", "Commands change nothing but temporary files, and have no network."},
		"workspace": {"Workspace", "They write in the session's directory, and have no network. This is the default."},
		"local":     {"Workspace and local services", "They also reach the ports of this machine, such as a database's."},
		"online":    {"Workspace and the internet", "They reach any host, and can send it whatever they can read."},
		"off":       {"No sandbox", "They can do all that the server's user can. Any member can become an administrator."},
	}[p.ID]
	if saved.Network == "" && saved.Sandbox == "off" {
		saved.Network = "on"
	}
	isSaved := strings.EqualFold(p.Sandbox, cmp.Or(saved.Sandbox, "workspace")) && strings.EqualFold(p.Network, cmp.Or(saved.Network, "off"))
	tone := ui.Good
	if p.ID == "off" {
		tone = ui.Wait
	}
	return item(p.ID,
		named(about[0], "", g.If(p.ID == inForce, ui.Badge(tone, "in force")), g.If(isSaved && p.ID != inForce, ui.Badge(ui.Wait, "saved, but overridden")),
			g.If(p.Problem != "", ui.Badge(ui.Bad, "not on this machine"))),
		ui.Text(about[1]),
		g.If(!isSaved && p.Problem == "", ui.Action("Use", changePolicy, ui.Body(resource.PolicyChange{Sandbox: &p.Sandbox, Network: &p.Network}), ui.Done("Saved"),
			g.If(p.ID == "off", ui.Confirm("Turn the sandbox off? "+about[1])))))
}
