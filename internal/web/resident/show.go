package resident

import (
	"cmp"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/diary"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/inbox"
	"github.com/pawl-runtime/pawl/internal/web/markdown"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func show(r *page.Request) (page.Page, error) {
	res, err := find(r)
	if err != nil {
		return page.Page{}, err
	}
	steps, err := page.Get[resource.Page[diary.Entry]](r, ui.WithQuery(ui.Path("/v1/residents/%s/history", res.ID), "cursor", r.Query("cursor"), "limit", "20"))
	if s := res.Step; s != nil && r.Query("cursor") == "" && (len(steps.Items) == 0 || steps.Items[0].Number != s.Number) {
		steps.Items = append([]diary.Entry{*s}, steps.Items...)
	}
	post := ui.Path("POST /v1/residents/%s", res.ID)
	held := res.State == resource.ResidentPaused || res.State == resource.ResidentStopped
	stop := g.If(res.Step != nil && res.State != resource.ResidentStopped, ui.Action("Stop", post+"/stop"))
	return page.Page{Title: nameOf(res), Tabs: tabs(res, false), Watch: page.Everything, Files: files("requests.css", "requests.js"), Body: h.Div(h.Class("resident"),
		h.Div(h.Class("stack"), ui.Key("state"),
			h.Div(h.Class("row"), h.Div(h.Class("row grow"), state(res)), ui.Buttons(hold(res), stop)),
			need(r, res),
			facts(res),
			g.If(!held && res.Request == "", ui.Form(post+"/wake", ui.Key("wake"), ui.Done("Woken"), h.Div(h.Class("wake"),
				h.Input(h.Name("message"), h.Placeholder("Tell it something, or nothing"), h.Aria("label", "A message"), h.MaxLength("4000"), h.AutoComplete("off")),
				h.Button(g.Text("Wake")))))),
		ui.Section("Objective", "", nil, h.P(h.Class("verbatim"), ui.Text(res.Objective))),
		g.If(res.Summary != "", ui.Section("Where it stands", "", nil, markdown.Render(res.Summary))),
		ui.Section("Steps", "", nil,
			g.If(len(steps.Items) == 0, ui.Empty("None yet", "Each step is a session of its own, and leaves its report here.")),
			g.If(len(steps.Items) > 0, h.Ul(h.Class("items"), g.Map(steps.Items, step))),
			g.If(steps.Next != "", ui.Buttons(h.A(h.Class("button"), h.Href(ui.WithQuery(r.URL.Path, "cursor", steps.Next)), g.Text("Older steps"))))),
	)}, err
}

// need shows what holds a resident up, with the means to end that.
func need(r *page.Request, res resource.Resident) g.Node {
	if res.Request != "" {
		if request, _, err := r.Site.Hub.Request(r.Context(), r.Caller, res.Request); err == nil {
			return inbox.Card(r, request, nil)
		}
	} else if res.State == resource.ResidentBlocked {
		return inbox.StuckCard(res)
	}
	return g.If(res.Note != "", ui.Notice(ui.Wait, ui.Text(ui.Sentence(res.Note))))
}

func facts(r resource.Resident) g.Node {
	fact := func(name, value string) g.Node { return g.If(value != "", ui.Fact(name, ui.Line(value))) }
	var schedule string
	if r.Cron != "" || r.Every != "" {
		schedule = calendar.When{Cron: r.Cron, Every: r.Every, Zone: r.Zone}.Times()
	}
	return ui.Facts(
		fact("Today", r.Today.Of(r.Budget)), fact("Schedule", schedule), fact("Mode", r.Permissions),
		g.If(r.Check != "", ui.Fact("Check", h.Code(ui.Line(r.Check)))), fact("Judge", r.Judge),
		fact("Directory", r.Cwd), fact("Acts for", r.Owner.User))
}

func step(e diary.Entry) g.Node {
	title := g.Textf("Step %d", e.Number)
	if e.Session != "" {
		title = h.A(h.Href(ui.Path("/s/%s", e.Session)), title)
	}
	tone := map[diary.Outcome]ui.Tone{"": ui.Run, diary.Complete: ui.Good, diary.Blocked: ui.Wait, diary.Failed: ui.Bad}[e.Outcome]
	text := func(name, value string) g.Node {
		return g.If(value != "", ui.Fact(name, h.Class("verbatim"), ui.Text(value)))
	}
	return h.Li(ui.Key(ui.Itoa(e.Number)), h.Div(h.Class("grow"),
		h.Div(h.Class("row"), h.Strong(title), ui.Badge(tone, cmp.Or(string(e.Outcome), "under way")), h.Span(h.Class("grow")),
			h.Span(h.Class("muted"), g.If(e.Tokens > 0, g.Text(progress.Tokens(e.Tokens)+" tokens · ")), ui.When(e.Started))),
		ui.Fold(h.Span(h.Class("clip muted"), ui.Line(cmp.Or(e.Problem, e.Summary, e.Reason))), ui.Facts(
			text("Woken", e.Reason), text("Summary", e.Summary), text("Findings", e.Findings), text("Problem", e.Problem), text("Answer", e.Answer),
			g.If(!e.Until.IsZero(), ui.Fact("Waits until", ui.When(e.Until)))))))
}
