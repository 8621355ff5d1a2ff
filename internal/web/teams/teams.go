// Package teams is the pages of teams of agents: their boards, charts, channels and calendars.
package teams

import (
	"cmp"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/team"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// Routes adds them.
func Routes(site *page.Site) {
	site.Page("/teams", list)
	tab := func(suffix, label string, render func(view) (page.Page, error)) {
		site.Page("/teams/{id}"+suffix, func(r *page.Request) (page.Page, error) {
			t, err := page.Get[resource.Team](r, ui.Path("/v1/teams/%s", r.PathValue("id")))
			if err != nil {
				return page.Page{}, err
			}
			v := view{r, t}
			p, err := render(v)
			return v.frame(label, p), err
		})
	}
	tab("", "Board", board)
	tab("/tickets/{ticket}", "Board", ticket)
	tab("/channels/{channel}", "Channels", channel)
	tab("/chart", "Chart", chart)
	tab("/calendar", "Calendar", week)
	tab("/file", "File", file)
	site.Socket("/teams/{id}/follow", follow)
}

// A view is a request for a page of a team.
type view struct {
	r *page.Request
	resource.Team
}

func (v view) href(rest string) string { return ui.Path("/teams/%s", v.ID) + rest }

func (v view) api(rest string) string { return "/v1" + v.href(rest) }

func (v view) frame(current string, p page.Page) page.Page {
	for _, tab := range [][2]string{{"Board", ""}, {"Channels", "/channels/" + v.Channels[0]}, {"Chart", "/chart"}, {"Calendar", "/calendar"}, {"File", "/file"}} {
		p.Tabs = append(p.Tabs, ui.Link{Label: tab[0], Href: v.href(tab[1]), Current: tab[0] == current})
	}
	pause := ui.Action("Pause", "POST "+v.api("/pause"))
	if v.Paused {
		pause = ui.Action("Resume", "POST "+v.api("/resume"))
	}
	p.Title, p.Files = v.Name, append(p.Files, "teams.css", "teams.js")
	p.Header = h.Div(h.ID("team"), h.Class("row"), h.Data("follow", v.href("/follow")), h.Data("seq", ui.Itoa(v.Seq)),
		g.If(v.Paused, ui.Badge(ui.Wait, "Paused")),
		g.If(v.Proposals() != nil, h.A(h.Class("badge wait"), h.Href(v.href("/chart")), g.Text(plain.Count(len(v.Proposals()), "hire", "hires")+" to decide"))),
		pause,
	)
	return p
}

// follow sends the team's seq whenever that has grown.
func follow(r *page.Request, send func(any) error) error {
	ctx, sent := r.Context(), int64(0)
	for {
		l, err := team.Of(r.Site.Hub).Find(ctx, r.Caller, r.PathValue("id"))
		if err != nil {
			return err
		}
		seq, err := crew.Read(ctx, l, func(s *crew.State) (int64, error) { return s.Seq, nil })
		if err == nil && seq != sent {
			sent, err = seq, send(seq)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func list(r *page.Request) (page.Page, error) {
	teams, err := page.List[resource.Team](r, "/v1/teams")
	projects, errProjects := page.List[resource.Project](r, "/v1/projects")
	var places []ui.Option
	names := map[string]string{}
	for _, p := range projects {
		places, names[p.ID] = append(places, ui.Option{Value: p.ID, Label: p.Name}), p.Name
	}
	if r.Caller.Admin {
		places = append(places, ui.Option{Label: "No project"})
	}

	const what = "A team is a chart of agents with roles and managers. They work through tickets and talk in channels, while nobody watches."
	p, add := page.Page{Title: "Teams", Files: []string{"teams.css"}}, ui.Button("New team", ui.Opens("new-team"))
	if places == nil {
		p.Body = ui.Empty("No teams yet", what+" Teams belong to projects: ask an administrator to add you to one.")
		return p, cmp.Or(err, errProjects)
	}
	all := ui.Empty("No teams yet", what, add)
	if teams != nil {
		p.Header, all = add, ui.Table("Teams", []string{"Team", "Project", "State", "Agents#", "Open tickets#"}, g.Map(teams, func(t resource.Team) g.Node {
			return h.Tr(
				h.Td(h.A(h.Href(ui.Path("/teams/%s", t.ID)), ui.Line(t.Name))), h.Td(ui.Line(names[t.Project])), h.Td(g.Text(t.State())),
				h.Td(h.Class("number"), g.Text(ui.Itoa(len(t.Agents)))), h.Td(h.Class("number"), g.Text(ui.Itoa(t.Open))),
			)
		}))
	}
	p.Body = g.Group{all, ui.Dialog("new-team", "New team", ui.Form("POST /v1/teams", ui.Then("/teams/{id}"),
		ui.Field("Project", "", ui.Select("project", places[0].Value, places)),
		ui.Field("File", "If the project has a team of this name, that is changed.", fileField(crew.Example)),
		ui.Buttons(ui.Submit("Create"), ui.Cancel()),
	))}
	return p, cmp.Or(err, errProjects)
}

func fileField(text string) g.Node {
	return ui.TextArea("file", text, h.Class("mono"), h.Required(), h.SpellCheck("false"))
}

func file(v view) (page.Page, error) {
	return page.Page{Body: g.Group{
		ui.Form("POST /v1/teams", ui.Body(struct {
			Project string `json:"project,omitempty"`
		}{v.Project}), ui.Then("/teams/{id}/chart"),
			ui.Field("File", "It holds from each agent's next wake. Another name makes another team.", fileField(v.File)),
			ui.Field("Directory", "", ui.Input("cwd", v.Cwd)),
			h.P(h.Class("small muted"), ui.Text("The agents have the rights of "+v.Owner.User+". Once you apply the file, they have yours.")),
			ui.Buttons(ui.Submit("Apply")),
		),
		ui.Section("Delete this team", "Its tickets and channels go, and its turns are cancelled. Its sessions stay.",
			ui.Action("Delete", "DELETE "+v.api(""), ui.Then("/teams"), ui.Confirm("Delete the team "+v.Name+", with its tickets and channels?"))),
	}}, nil
}
