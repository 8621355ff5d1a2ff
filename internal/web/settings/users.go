package settings

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

const passwordRule = "Ten characters or more."

func users(v *visit) page.Page {
	all := list[resource.Project](v, "/v1/projects")
	return body(ui.Section("Users", "A member sees only their projects. Add them to one on that project's page.", ui.Button("New user", ui.Opens("new-user")),
		items(list[resource.User](v, "/v1/users"), "", "", func(u resource.User) g.Node {
			var memberships []g.Node
			for _, id := range u.Projects {
				memberships = append(memberships, link(projectName(all, id), ui.Path("/settings/projects/%s", id)))
			}
			return item(u.ID, named(u.ID, "", userBadges(u), g.If(u.ID == v.Caller.User, ui.Badge("", "you"))),
				dotted(append(memberships, g.If(memberships == nil && !u.Admin, g.Text("In no project yet")))...), g.If(u.ID != v.Caller.User, userActions(u)))
		}),
		dialog("new-user", "New user", "POST /v1/users", "Create",
			line("Name", "", "name", "", h.Required(), h.MaxLength("64"), h.AutoComplete("off")),
			secret("Password", passwordRule+" They can change it.", "password", h.Required(), h.MinLength("10")),
			ui.Check("admin", "Administrator", false))))
}

func userBadges(u resource.User) g.Node {
	return g.Group{g.If(u.Admin, ui.Badge("", "administrator")), g.If(u.Disabled, ui.Badge(ui.Wait, "disabled"))}
}

func userActions(u resource.User) g.Node {
	path := ui.Path("/v1/users/%s", u.ID)
	role := "Make an administrator"
	state := "Disable"
	if u.Admin {
		role = "Make a member"
	}
	if u.Disabled {
		state = "Enable"
	}
	return g.Group{
		ui.Menu("Change "+u.ID,
			ui.Button("Set a password", ui.Opens("password-"+u.ID)),
			ui.Action(role, "PATCH "+path, ui.Body(resource.UserChange{Admin: new(!u.Admin)}), ui.Confirm(role+" of "+u.ID+"?")),
			ui.Action(state, "PATCH "+path, ui.Body(resource.UserChange{Disabled: new(!u.Disabled)})),
			ui.Action("Delete", "DELETE "+path, ui.Confirm("Delete "+u.ID+" and their keys? Their sessions stay."))),
		dialog("password-"+u.ID, "A new password for "+u.ID, "PATCH "+path, "Set", ui.Done("Saved"),
			secret("Password", passwordRule+" It ends all their sign-ins.", "password", h.Required(), h.MinLength("10"))),
	}
}
