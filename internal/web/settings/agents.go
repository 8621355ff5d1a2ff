package settings

import (
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func agents(v *visit) page.Page {
	s := scopeOf(v)
	return body(s.picker("/settings/agents"), ui.Section("Agents", "A session runs as one of these, and can hand work to the others.",
		g.If(s.writable(), linkButton("New agent", s.link("/settings/new/agents"))),
		items(list[resource.AgentEntry](v, s.api("/agents")), "", "", func(a resource.AgentEntry) g.Node {
			return item(a.ID, named(a.ID, s.link("/settings/agents/%s", a.ID), origin(a.Source)), dotted(words("", a.Description), code(a.Model)))
		})))
}

func newAgent(v *visit) page.Page {
	s := scopeOf(v)
	taken := slices.DeleteFunc(list[resource.AgentEntry](v, s.api("/agents")), func(a resource.AgentEntry) bool { return !a.Editable })
	return titled("New agent", ui.Section("New agent", "It starts with all the tools. You can take some away next.", nil,
		ui.Form("PUT "+s.api("/agents/")+"{name}", ui.Then(ui.WithQuery("/settings/agents/{id}", "project", s.project)),
			newName("Name", taken, func(a resource.AgentEntry) string { return a.ID }), agentFields(v, resource.AgentFile{}), ui.Buttons(ui.Submit("Create")))))
}

func agentFields(v *visit, a resource.AgentFile) g.Node {
	return g.Group{
		line("Description", "Other agents read this to decide when to hand it work.", "description", a.Description, h.Required()),
		ui.Field("Instructions", "They replace the built-in ones.", ui.TextArea("instructions", a.Instructions, h.Class("long"))),
		modelField(v, "Model", "Empty for the session's.", a.Model),
		pair(effortField(a.Effort, "The session's"), modeField("Mode", "It counts only where it is stricter.", a.Permissions, "The session's")),
	}
}

// An agentView is an agent in a scope.
type agentView struct {
	*visit
	scope
	resource.AgentEntry
}

func (a agentView) put() string { return "PUT " + a.api("/agents/%s", a.ID) }

func (a agentView) path() string { return ui.Path("/settings/agents/%s", a.ID) }

func agent(v *visit) page.Page {
	s := scopeOf(v)
	a := agentView{v, s, get[resource.AgentEntry](v, s.api("/agents/%s", v.name()))}
	var tabs []ui.Link
	show := a.instructions
	for _, t := range []struct {
		name, label string
		open        bool
		show        func() g.Node
	}{
		{"", "Instructions", true, a.instructions}, {"tools", "Tools", s.writable(), a.tools}, {"skills", "Skills", s.writable(), a.skills},
		{"mcp", "MCP", s.writable(), a.servers}, {"memory", "Memory", s.writable(), a.memory}, {"secrets", "Secrets", s.admin, a.secrets},
		{"versions", "Versions", a.Source != "builtin", a.versions},
	} {
		if current := t.name == v.Query("tab"); t.open {
			tabs = append(tabs, ui.Link{Label: t.label, Href: ui.WithQuery(a.path(), "project", s.project, "tab", t.name), Current: current})
			if current {
				show = t.show
			}
		}
	}
	return titled(a.ID, ui.Tabs(a.ID, tabs), show())
}

func (a agentView) instructions() g.Node {
	switch {
	case a.Editable:
		return g.Group{
			ui.Form(a.put(), ui.Body(resource.AgentFile{Tools: a.Tools, DeniedTools: a.DeniedTools}), agentFields(a.visit, a.AgentFile), save()),
			removal("Delete the agent", "Its file is deleted. Its sessions, notes, secrets and versions stay.", "DELETE "+a.api("/agents/%s", a.ID), a.link("/settings/agents")),
		}
	case a.Source != "builtin":
		return ui.Section("Instructions", a.Description, nil, a.elsewhere(a.Source, a.path()),
			hint(dotted(code(a.Model), words("effort ", a.Effort), words("mode ", a.Permissions))), ui.Code("", a.Instructions))
	}
	builtin := ui.Section("Built-in instructions", "To replace them, make an agent of your own.", nil, ui.Code("", a.Instructions))
	if !a.admin {
		return builtin
	}
	return g.Group{
		ui.Section("Your instructions", "Every agent gets these after its own, in every project.", nil, ui.Form("PUT /v1/settings/instructions",
			ui.Field("The server's AGENTS.md", "", ui.TextArea("text", get[resource.Instructions](a.visit, "/v1/settings/instructions").Text, ui.As("text"), h.Class("long"))), save())),
		builtin,
	}
}

func (a agentView) skills() g.Node {
	has := slices.ContainsFunc(a.offered(), func(t resource.AgentTool) bool { return t.ID == "skill" && t.Allowed })
	all := list[resource.SkillEntry](a.visit, a.api("/skills"))
	return g.Group{
		g.If(!has && len(all) > 0, ui.Notice(ui.Wait, g.Text("This agent lacks the tool skill, so it can use none of these."))),
		skillList(a.scope, "An agent that has the tool skill can use all of these.", all),
	}
}

func (a agentView) memory() g.Node {
	return g.Group{g.If(a.Source != "project", a.picker(a.path()+"?tab=memory")), notes(a.visit, a.scope, a.ID)}
}

func (a agentView) secrets() g.Node {
	if a.Source == "project" {
		return ui.Section("Secrets", "", nil, ui.Empty("It has none of its own", "A project's files can be anyone's, so its agents get only the secrets that all agents do.",
			linkButton("Secrets of all agents", "/settings/agents/pawl?tab=secrets")))
	}
	whose, path := "Its commands get", ui.Path("/v1/agents/%s/secrets", a.ID)
	if a.Source == "builtin" {
		whose = "The commands of every agent get"
	}
	return ui.Section("Secrets", whose+" these as variables. They are kept encrypted, and redacted from what a model sees.", nil,
		items(list[resource.SecretName](a.visit, path), "The vault is empty", "Add a token that commands need, such as DEPLOY_TOKEN.", func(s resource.SecretName) g.Node {
			return item(s.ID, code(s.ID), nil, ui.Action("Delete", "DELETE "+path+ui.Path("/%s", s.ID), ui.Confirm("Delete the secret "+s.ID+"?")))
		}),
		ui.Form("PUT "+path+"/{secret}", ui.Key("secret"), ui.Done("Saved"),
			pair(line("Name", "A name that is there gets the new value.", "secret", "", h.Required(), h.Pattern(`[A-Za-z_]\w*`), h.AutoComplete("off")),
				secret("Value", "Six characters or more. It is never shown.", "value", h.Required())),
			ui.Buttons(ui.Submit("Save the secret"))))
}
