package resident

import (
	"fmt"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func create(r *page.Request) (page.Page, error) {
	projects, err := page.List[resource.Project](r, "/v1/projects")
	var places []ui.Option
	if r.Caller.Admin {
		places = append(places, ui.Option{Label: "None: the server's directory"})
	}
	for _, p := range projects {
		places = append(places, ui.Option{Value: p.ID, Label: p.Name})
	}
	return page.Page{Title: "New resident", Files: files(), Body: ui.Section("New resident", "It acts with your rights, and takes its first step at once.", nil,
		ui.Form("POST /v1/residents", ui.Then("/residents/{id}"),
			g.If(len(projects) > 0, ui.Field("Project", "", ui.Select("project", "", places))),
			fields(resource.NewResident{Choices: resource.Choices{Permissions: "plan"}}, g.Attr("data-zone")),
			ui.Buttons(ui.Submit("Create"))))}, err
}

func edit(r *page.Request) (page.Page, error) {
	res, err := find(r)
	// What fields does not show is sent back as it is.
	unshown := resource.NewResident{Limits: res.Limits, Choices: res.Choices}
	unshown.Agent, unshown.Model, unshown.Permissions = "", "", ""
	path := ui.Path("/v1/residents/%s", res.ID)
	const consequence = "Its step is cancelled and its memory erased. Its sessions stay."
	return page.Page{Title: nameOf(res), Tabs: tabs(res, true), Files: files(), Body: h.Div(h.Class("resident"),
		ui.Section("Settings", "They hold from its next step on. Whoever saves them becomes its owner.", nil,
			ui.Form("PUT "+path, ui.Body(unshown), ui.Done("Saved"), fields(res.NewResident, nil), ui.Buttons(ui.Submit("Save")))),
		h.Div(h.Class("removal"), h.P(h.Class("muted small"), g.Text(consequence)),
			ui.Form("DELETE "+path, h.Class("action"), ui.Confirm("Remove the resident? "+consequence), ui.Then("/residents"),
				h.Button(h.Class("bad"), g.Text("Remove the resident")))),
	)}, err
}

func fields(w resource.NewResident, zone g.Node) g.Node {
	line := func(label, hint, name, value, placeholder string, attributes ...g.Node) g.Node {
		return ui.Field(label, hint, ui.Input(name, value, h.Placeholder(placeholder), h.AutoComplete("off"), g.Group(attributes)))
	}
	number := func(label, name string, value any, placeholder, step string) g.Node {
		text := fmt.Sprint(value)
		if text == "0" {
			text = ""
		}
		return line(label, "", name, text, placeholder, h.Type("number"), h.Min("0"), h.Step(step), ui.As("number"))
	}
	pair := func(fields ...g.Node) g.Node { return h.Div(h.Class("pair"), g.Group(fields)) }
	return g.Group{
		line("Name", "", "name", w.Name, "", h.MaxLength("64")),
		ui.Field("Objective", "What to achieve, or to keep watch over.", ui.TextArea("objective", w.Objective, h.Required())),
		pair(
			ui.Field("Mode", "What would need your approval is denied.", ui.Select("permissions", w.Permissions, []ui.Option{
				{Value: "plan", Label: "Plan: change nothing"}, {Value: "edit", Label: "Edit: work freely in the sandbox"}, {Value: "all", Label: "All: use any tool"},
			})),
			ui.Field("Check", "A command that must succeed for it to be complete. Without one, a model reviews the claim.",
				ui.TextArea("check", w.Check, h.Class("mono"), h.Rows("2"), h.SpellCheck("false")))),
		pair(
			number("Steps a day", "daily.steps", w.Daily.Steps, "48", "1"),
			number("Tokens a day", "daily.tokens", w.Daily.Tokens, "2000000", "1"),
			number("Dollars a day", "daily.cost", w.Daily.Cost, "", "any")),
		ui.Fold(g.Text("Schedule, agent and models"), h.Div(h.Class("stack"),
			pair(
				line("Also wake it at", "Minute, hour, day, month and weekday.", "cron", w.Cron, "0 9 * * mon-fri", h.Class("mono")),
				line("Or every", "Such as 6h.", "every", w.Every, "")),
			pair(
				line("Time zone", "Of those times, and of the budget's day.", "zone", w.Zone, "UTC", zone),
				line("Rest", "The least time between two steps.", "rest", w.Rest, "1m")),
			pair(
				line("Agent", "", "agent", w.Agent, "pawl"),
				line("Model", "", "model", w.Model, "provider/model"),
				line("Judge", "", "judge", w.Judge, "provider/model")))),
	}
}
