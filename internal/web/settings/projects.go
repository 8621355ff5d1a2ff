package settings

import (
	"cmp"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func projects(v *visit) page.Page {
	how := "Ask an administrator to add you to one."
	if v.Caller.Admin {
		how = "Make a new project of a directory, and add the people who work in it."
	}
	return body(ui.Section("Projects", "A project is a directory whose members share its sessions.", g.If(v.Caller.Admin, ui.Button("New project", ui.Opens("new-project"))),
		items(list[resource.Project](v, "/v1/projects"), "No projects yet", how, func(p resource.Project) g.Node {
			return item(p.ID, named(p.Name, ui.Path("/settings/projects/%s", p.ID)), dotted(code(p.Root), words("pool ", p.Pool)))
		}),
		g.If(v.Caller.Admin, dialog("new-project", "New project", "POST /v1/projects", "Create", ui.Then("/settings/projects/{id}"),
			line("Name", "", "name", "", h.Required(), h.MaxLength("128"), h.AutoComplete("off")),
			line("Directory", "An absolute path on the server. Without one it gets a new, empty directory.", "root", ""),
			g.If(v.inCluster(), poolField("Its workers run the project's turns, so the directory is one on their machines.", ""))))))
}

func poolField(hint, current string, attributes ...g.Node) g.Node {
	return line("Pool", hint, "pool", current, h.Placeholder(backend.DefaultPool), h.MaxLength("64"), h.AutoComplete("off"), g.Group(attributes))
}

func project(v *visit) page.Page {
	path, admin := ui.Path("/v1/projects/%s", v.name()), v.Caller.MayLoosen()
	p := get[resource.Project](v, path)
	members := list[resource.User](v, path+"/members")
	var others []ui.Option
	if admin {
		for _, u := range list[resource.User](v, "/v1/users") {
			if !slices.Contains(u.Projects, p.ID) {
				others = append(others, option(u.ID, u.ID))
			}
		}
	}
	s := scope{project: p.ID}
	pool := cmp.Or(p.Pool, backend.DefaultPool)
	moves := admin && v.inCluster()
	return titled(p.Name,
		ui.Section(p.Name, "", g.If(admin, ui.Buttons(g.If(moves, ui.Button("Change pool", ui.Opens("pool"))), ui.Button("Rename", ui.Opens("rename")))),
			ui.Facts(ui.Fact("Directory", code(p.Root)), g.If(v.inCluster(), ui.Fact("Pool", ui.Line(pool))), ui.Fact("Made", ui.When(p.Created)),
				ui.Fact("Its own", dotted(link("Agents", s.link("/settings/agents")), link("Skills", s.link("/settings/skills")), link("Notes", s.link("/settings/memory"))))),
			g.If(moves, dialog("pool", "Change the pool", "PATCH "+path, "Change",
				poolField("Its workers must have the directory at the same path. Queued turns move, and those under way stay.", pool, h.Required()))),
			g.If(admin, dialog("rename", "Rename the project", "PATCH "+path, "Rename", line("Name", "", "name", p.Name, h.Required(), h.MaxLength("128"))))),
		ui.Section("Members", "Each can read, prompt, approve and delete any of its sessions. So can every administrator.", nil,
			items(members, "No members yet", "An administrator adds people here, once they are users.", func(u resource.User) g.Node {
				return item(u.ID, named(u.ID, "", userBadges(u)), nil,
					g.If(admin, ui.Action("Remove", "DELETE "+path+ui.Path("/members/%s", u.ID), ui.Confirm("Take "+u.ID+" out of "+p.Name+"?"))))
			}),
			g.If(others != nil, ui.Form("PUT "+path+"/members/{user}", ui.Key("join"), ui.Buttons(ui.Select("user", "", others, h.Aria("label", "User")), h.Button(g.Text("Add as a member")))))),
		g.If(admin, removal("Delete the project", "Its keys are revoked. Its files and sessions stay.", "DELETE "+path, "/settings/projects")))
}
