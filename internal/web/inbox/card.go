package inbox

import (
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/markdown"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// Card shows a request whole, with the buttons below it: what a person approves is never cut short or folded.
// where says whose it is, and may be nil. A page with cards needs requests.css and requests.js.
func Card(r *page.Request, request store.Request, where g.Node) g.Node {
	title := "Allow " + request.Tool + "?"
	body := approval(request)
	choices := g.Group{choice("y", "Approve", resource.Decision{Decision: event.Approve})}
	words := reply{"reason", "Or deny, and say what to do instead", "Deny", resource.Decision{Decision: event.Deny}}
	switch {
	case request.Kind == event.Question:
		title, body, choices = "A question", h.P(h.Class("verbatim"), ui.Text(request.Question)), nil
		words = reply{"answer", "Your answer", "Answer", resource.Decision{}}
		for i, option := range request.Options {
			key := ""
			if i < 9 {
				key = ui.Itoa(i + 1)
			}
			choices = append(choices, choice(key, option, resource.Decision{Answer: option}))
		}
		choices = append(choices, choice("d", "Decline", resource.Decision{Decision: event.Deny}))
	case request.Plan:
		title, body, words.hint, words.button = "Carry out this plan?", markdown.Render(request.Subject), "Or say what to change", "Plan on"
		choices = g.Group{
			choice("y", "Carry it out", resource.Decision{Decision: event.Approve, Mode: string(policy.Edit)}),
			choice("a", "Carry it out, asking first", resource.Decision{Decision: event.Approve, Mode: string(policy.Ask)}),
		}
	default:
		if len(request.Remember) > 0 {
			choices = append(choices, choice("a", "Always in this session", resource.Decision{Decision: event.Approve, Always: "session"}),
				g.If(r.Caller.Admin, choice("", "Always in this project", resource.Decision{Decision: event.Approve, Always: "project"})))
		}
	}
	decide := "POST " + ui.Path("/v1/requests/%s", request.ID)
	return h.Article(h.Class("request card stack"), ui.Key(request.ID), h.TabIndex("-1"), h.Aria("label", title),
		h.Div(
			h.Div(h.Class("row"), ui.Mark(event.Waiting), h.H2(h.Class("grow"), ui.Line(title)), g.If(request.Child != "", ui.Badge("", "From a child")), ui.Ago(request.Opened)),
			where),
		body,
		screen(r, request),
		ui.Form(decide, ui.Buttons(choices)),
		words.form(decide),
	)
}

func approval(r store.Request) g.Node {
	language := ""
	if r.Tool == "bash" {
		language = "sh"
	}
	rest := progress.OtherArgs(r.RequestOpened)
	subject := plain.Visible(r.Subject) // with its carriage returns, which change what a shell makes of a line
	// A link can lead a path elsewhere than it seems to.
	var elsewhere []string
	for _, path := range r.Paths {
		if !strings.HasSuffix(path, strings.TrimPrefix(r.Subject, "./")) {
			elsewhere = append(elsewhere, path)
		}
	}
	return g.Group{
		g.If(r.Subject != "" && !strings.Contains(r.Preview, "\n+++ b/"+r.Subject+"\n"), ui.Code(language, subject)),
		g.If(r.Preview != "", ui.Diff(r.Preview)), g.If(rest != "", ui.Code("", rest)),
		g.If(r.By == "sandbox", ui.Notice(ui.Wait, ui.Text(ui.Sentence(r.Why)))),
		ui.Facts(
			g.If(r.By != "sandbox" && r.Why != "", ui.Fact("Why", ui.Text(ui.Sentence(r.Why)))),
			g.If(elsewhere != nil, ui.Fact("Reaches", h.Code(ui.Text(strings.Join(elsewhere, ", "))))),
			g.If(r.Remember != nil, ui.Fact("“Always” allows", h.Code(ui.Text(strings.Join(r.Remember, ", "))))),
		),
	}
}

// choice is a button, and a key that presses it while its card has the focus.
func choice(key, label string, d resource.Decision) g.Node {
	return h.Button(g.If(key == "y", h.Class("primary")), ui.Body(d), ui.Text(label), shortcut(key))
}

func shortcut(key string) g.Node {
	return g.If(key != "", g.Group{h.Aria("keyshortcuts", key), h.Kbd(h.Aria("hidden", "true"), g.Text(key))})
}

// A reply is a decision with words.
type reply struct {
	field, hint, button string
	decision            resource.Decision
}

func (r reply) form(decide string) g.Node {
	denial := r.decision.Decision == event.Deny
	return ui.Form(decide, ui.Body(r.decision), h.Div(h.Class("words"),
		h.Input(h.Name(r.field), h.Placeholder(r.hint), h.Aria("label", r.hint), h.Aria("keyshortcuts", "w"), h.AutoComplete("off"), g.If(!denial, h.Required())),
		h.Button(g.Text(r.button), g.If(denial, shortcut("d"))),
	))
}
