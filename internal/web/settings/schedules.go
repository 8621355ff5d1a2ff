package settings

import (
	"cmp"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/timetable"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func schedules(v *visit) page.Page {
	all := list[resource.Schedule](v, "/v1/schedules")
	return page.Page{Watch: page.Everything, Body: ui.Section("Schedules", "Each queues a prompt at set times, while the server runs.", linkButton("New schedule", "/settings/new/schedules"),
		items(all, "No schedules yet", "Make a new schedule, or ask an agent in a session to do something every morning.", func(s resource.Schedule) g.Node {
			var last g.Node
			if len(s.Runs) > 0 {
				last = g.Group{g.Text("last "), runTime(s.Runs[0]), g.If(s.Runs[0].Outcome != timetable.Started, g.Textf(" (%s)", s.Runs[0].Outcome))}
			}
			return item(s.ID, named(scheduleName(s), ui.Path("/settings/schedules/%s", s.ID), scheduleState(s)), dotted(times(s), dated("next ", s.Next), last), scheduleActions(s))
		}))}
}

func scheduleName(s resource.Schedule) string { return cmp.Or(s.Name, plain.Line(s.Prompt.Prompt, 60)) }

func times(s resource.Schedule) g.Node {
	if s.Cron != "" {
		return code(s.Times())
	}
	return ui.Line(s.Times())
}

func scheduleState(s resource.Schedule) g.Node {
	if s.Pending {
		return g.Group{ui.Badge(ui.Run, "starting"), soon(1)}
	}
	return ui.Badge(map[string]ui.Tone{"active": ui.Good, "paused": ui.Wait}[s.State], s.State)
}

func scheduleActions(s resource.Schedule) g.Node {
	post := ui.Path("POST /v1/schedules/%s", s.ID)
	return g.Group{ui.Action("Run now", post+"/run"), map[string]g.Node{"active": ui.Action("Pause", post+"/pause"), "paused": ui.Action("Resume", post+"/resume")}[s.State]}
}

// runTime leads to the run's session, if it has one.
func runTime(r timetable.Run) g.Node {
	if r.Session == "" {
		return ui.When(r.Time)
	}
	return h.A(h.Href(ui.Path("/s/%s", r.Session)), ui.When(r.Time))
}

func newSchedule(v *visit) page.Page {
	all, none := list[resource.Project](v, "/v1/projects"), ""
	if v.Caller.Admin {
		none = "None: the server's directory"
	}
	return titled("New schedule", ui.Section("New schedule", "It acts with your rights.", nil, ui.Form("POST /v1/schedules", ui.Then("/settings/schedules/{id}"),
		g.If(len(all) > 0, projectField("Project", none, all)), scheduleFields(v, resource.NewSchedule{}), ui.Buttons(ui.Submit("Create")))))
}

func schedule(v *visit) page.Page {
	path := ui.Path("/v1/schedules/%s", v.name())
	s := get[resource.Schedule](v, path)
	rest := s.NewSchedule // less what scheduleFields shows
	rest.Name = ""
	rest.When = calendar.When{}
	rest.Session = ""
	rest.Prompt.Prompt = ""
	rest.Agent = ""
	rest.Model = ""
	rest.Effort = ""
	rest.Permissions = ""
	rest.Unattended = nil
	return page.Page{Title: scheduleName(s), Watch: page.Everything, Body: g.Group{
		ui.Section("Runs", "", ui.Buttons(scheduleActions(s)),
			h.Div(h.Class("row small"), scheduleState(s), h.Span(h.Class("muted grow"), dotted(times(s), dated("next ", s.Next), words("as ", s.Owner.User),
				words("in ", projectName(list[resource.Project](v, "/v1/projects"), s.Project)), g.If(s.MadeIn != "", link("made in a session", ui.Path("/s/%s", s.MadeIn)))))),
			items(s.Runs, "It has not run yet", "Run it now to see what it does.", runRow)),
		ui.Section("Edit", "Whoever saves it becomes its owner.", nil, ui.Form("PUT "+path, ui.Body(rest), scheduleFields(v, s.NewSchedule), save())),
		removal("Delete the schedule", "Its sessions stay.", "DELETE "+path, "/settings/schedules"),
	}}
}

func runRow(r timetable.Run) g.Node {
	state := ui.Badge(map[timetable.Outcome]ui.Tone{timetable.Failed: ui.Bad, timetable.Skipped: ui.Wait}[r.Outcome], string(r.Outcome))
	if r.Status != "" {
		state = ui.Badge(ui.ToneOf(r.Status), string(r.Status))
	}
	return item(r.Time.String(), g.Group{runTime(r), state, g.If(r.Manual, ui.Badge("", "by hand"))},
		dotted(words("", r.Reason), g.If(r.Repeats > 0, g.Text(plain.Count(r.Repeats, "more time", "more times")+" just before"))))
}

func scheduleFields(v *visit, s resource.NewSchedule) g.Node {
	kind := "cron"
	at := ui.Field("At", "In this browser's time zone.", ui.Input("at", "", h.Type("datetime-local"), ui.As("time"), h.Required()))
	if s.Every != "" {
		kind = "every"
	} else if !s.At.IsZero() {
		kind, at = "at", g.Group{
			h.Input(h.Type("hidden"), h.Name("at"), h.Value(s.At.Format(time.RFC3339Nano))), hint(dated("It is set for ", s.At), g.Text(".")),
			ui.Field("Another time", "In this browser's time zone.", ui.Input("at", "", h.Type("datetime-local"), ui.As("time"))),
		}
	}
	return g.Group{
		line("Name", "Also the title of its sessions.", "name", s.Name, h.MaxLength("128"), h.AutoComplete("off")),
		ui.Field("Prompt", "", ui.TextArea("prompt", s.Prompt.Prompt, h.Required())),
		choice("when", "It runs", kind, option("cron", "At set times"), option("every", "At an interval"), option("at", "Once")),
		inCase("when", "cron", pair(
			line("Times", "Minute, hour, day, month and weekday; or @daily.", "cron", s.Cron, h.Class("mono"), h.Placeholder("0 9 * * mon-fri"), h.Required()),
			line("Time zone", "Such as Europe/Berlin.", "zone", s.Zone, h.Placeholder("UTC"), g.If(s.Cron == "", g.Attr("data-zone"))))),
		inCase("when", "every", line("Every", "Such as 15m or 24h.", "every", s.Every, h.Required())),
		inCase("when", "at", at),
		more("Session, agent and model",
			pair(line("Standing session", "Its name or id. Empty for a new one each run.", "session", s.Session), line("Agent", "", "agent", s.Agent, h.Placeholder("pawl"))),
			pair(modelField(v, "Model", "", s.Model), effortField(s.Effort, "The server's")),
			pair(modeField("Mode", "", s.Permissions, "The server's"), yesOrNo("Unattended", "Deny what would wait for a person.", "unattended", "As the session is", s.Unattended))),
	}
}
