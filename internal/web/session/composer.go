package session

import (
	"cmp"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
	"github.com/pawl-runtime/pawl/policy"
)

// composer is where a person writes: see composer.js. With no session it makes one, from the further fields that it is given.
func composer(r *page.Request, session string, s event.Settings, busy bool, further g.Node) g.Node {
	outlook := ui.WithQuery("/v1/outlook", "project", s.Owner.Project, "cwd", s.Dir, "agent", s.Agent)
	if s.Model == "" { // a session gets it with its first turn
		o, _ := page.Get[resource.Outlook](r, outlook)
		s.Model = o.Settings.Model
	}
	mode, _ := policy.ParseMode(s.Mode) // which has a default
	efforts := options("none", "No thinking", "minimal", "Minimal effort", "low", "Low effort", "medium", "Medium effort", "high", "High effort", "xhigh", "Higher effort", "max", "Most effort")
	if s.Effort == "" {
		efforts = slices.Insert(efforts, 0, ui.Option{Label: "Usual effort"})
	}
	choice := func(name, label, current string, options []ui.Option, fixed bool) g.Node {
		title := label + map[bool]string{true: ", which a turn under way keeps"}[fixed]
		return h.Span(ui.Select(name, current, options, h.Aria("label", label), h.Title(title), g.If(fixed, h.Disabled())))
	}
	return h.Form(h.ID("composer"), h.Data("session", session), h.Data("outlook", outlook),
		h.Div(h.Class("box"), h.ID("box"), ui.Keep(),
			h.Ul(h.ID("commands"), h.Role("listbox"), h.Aria("label", "Slash commands"), h.Hidden("")),
			h.Div(h.ID("attached"), h.Class("row")),
			h.Textarea(h.Aria("label", "Message"), h.Placeholder("Ask for anything, or type / for commands"), h.Rows("1")),
			h.Div(h.Class("row"),
				ui.IconButton("clip", "Attach files", h.ID("attach")),
				h.Input(h.Type("file"), h.Multiple(), h.Hidden("")),
				h.Label(h.Class("check muted"), h.Title("Go on until the agent declares the prompt met"), h.Input(h.Type("checkbox"), h.ID("goal")), g.Text("Goal")),
				h.Span(h.Class("grow")),
				h.Button(h.Type("button"), h.ID("stop"), h.Class("busy"), ui.Icon("stop"), g.Text("Stop")),
				h.Button(h.ID("queue"), h.Class("busy"), h.Title("Begin a turn with this when the present one ends (Alt+Enter)"), g.Text("Queue")),
				h.Button(h.ID("steer"), h.Class("busy primary"), h.Title("Tell the agent at its next step (Enter)"), g.Text("Steer")),
				h.Button(h.ID("send"), h.Class("primary"), ui.Icon("up"), g.Text("Send")),
			),
		),
		h.Div(h.ID("choices"),
			ui.Input("model", s.Model, ui.Key("model"), h.Aria("label", "Model"), h.Title("Model"), h.Placeholder(cmp.Or(s.Model, "Default model")), h.List("models"), h.AutoComplete("off")),
			h.DataList(h.ID("models"), ui.Keep()),
			choice("effort", "Effort", s.Effort, efforts, false),
			choice("permissions", "Mode", string(mode), options("plan", "Plan only", "ask", "Ask first", "edit", "Edit freely", "all", "Never ask"), false),
			choice("sandbox", "Sandbox", s.Sandbox, options("read-only", "Read-only", "workspace", "Sandboxed", "off", "No sandbox"), busy),
			choice("network", "Network", s.Network, options("off", "No network", "local", "Local network", "on", "Any network"), busy),
		),
		further,
	)
}

// options takes values and labels in turn.
func options(pairs ...string) (all []ui.Option) {
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, ui.Option{Value: pair[0], Label: pair[1]})
	}
	return all
}
