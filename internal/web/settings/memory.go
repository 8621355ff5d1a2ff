package settings

import (
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func memory(v *visit) page.Page {
	s := scopeOf(v)
	if !s.writable() {
		return body(ui.Empty("Notes belong to a project", "Ask an administrator to add you to one."))
	}
	sections := g.Group{s.picker("/settings/memory"), notes(v, s, "")}
	if v.Caller.MayLoosen() && s.project == "" {
		m := get[resource.MemorySettings](v, "/v1/settings/memory")
		sections = append(sections, ui.Section("What models may do", "For all agents, unless a trusted project's settings say otherwise.", nil, ui.Form("PUT /v1/settings/memory",
			h.Div(ui.Check("off", "Turn memory off: no notes are read or saved", m.Off),
				ui.Check("write_user", "Let a model change the notes that reach every directory", m.WriteUser),
				ui.Check("learn", "After each turn, write down what it learned", m.Learn)),
			modelField(v, "Model that learns", "Empty for the turn's own.", m.Model), save())))
	}
	return body(sections)
}

// notes are those that an agent has in a scope.
func notes(v *visit, s scope, agent string) g.Node {
	if agent == app.AgentName {
		agent = ""
	}
	reach := []ui.Option{option("project", "All agents in this project")}
	if s.project == "" {
		reach = []ui.Option{option("project", "Sessions in the server's directory"), option("user", "All sessions outside projects")}
	}
	if agent != "" {
		reach = slices.Insert(reach, 0, option("agent", "Only this agent"))
	}
	all := list[resource.Note](v, ui.WithQuery(s.api("/notes"), "agent", agent))
	return ui.Section("Notes", "Each turn is shown their descriptions, and reads, saves and forgets them as it works.", ui.Button("New note", ui.Opens("new-note")),
		items(all, "No notes yet", "Tell an agent to remember something, or add a new note.", func(n resource.Note) g.Node {
			scope, name, _ := strings.Cut(n.ID, "/")
			path := ui.WithQuery(s.api("/notes/%s", name), "scope", scope, "agent", agent)
			return h.Li(ui.Key(n.ID), h.Div(h.Class("grow"), ui.Fold(
				g.Group{named(name, "", ui.Badge("", scope)), h.Span(h.Class("grow clip muted"), ui.Line(n.Description))},
				ui.Form("PUT "+path, ui.Done("Saved"), noteFields(n.NoteText),
					ui.Buttons(ui.Submit("Save"), h.Button(h.FormNoValidate(), h.Data("api", "DELETE "+path), ui.Confirm("Forget "+n.ID+"?"), ui.Done("Forgotten"), g.Text("Forget")))))))
		}),
		dialog("new-note", "New note", "PUT "+s.api("/notes/")+"{name}?scope={scope}"+strings.Replace(ui.WithQuery("", "agent", agent), "?", "&", 1), "Save",
			pair(newName("Name", all, func(n resource.Note) string { _, name, _ := strings.Cut(n.ID, "/"); return name }), ui.Field("For", "", ui.Select("scope", "", reach))),
			noteFields(resource.NoteText{})))
}

func noteFields(n resource.NoteText) g.Node {
	if first, _, _ := strings.Cut(n.Text, "\n"); n.Description == first {
		n.Description = "" // so that it goes on following the text
	}
	return g.Group{
		ui.Field("Text", "", ui.TextArea("text", n.Text, h.Required())),
		pair(line("Description", "Empty for the first line.", "description", n.Description, h.MaxLength("150")),
			ui.Field("About", "", ui.Select("type", n.Type, []ui.Option{
				option("project", "The work"), option("user", "Who you are"), option("feedback", "How you want work done"), option("reference", "Where things are"),
			}))),
	}
}
