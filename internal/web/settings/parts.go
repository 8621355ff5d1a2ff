package settings

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// items lists things, or says how to get the first.
func items[T any](all []T, none, how string, row func(T) g.Node) g.Node {
	if len(all) == 0 {
		return ui.Empty(none, how)
	}
	return h.Ul(h.Class("items"), g.Map(all, row))
}

// item is a row of [items]. What comes of a test in it is shown below it.
func item(key string, title, detail g.Node, actions ...g.Node) g.Node {
	return h.Li(ui.Key(key), h.Div(h.Class("grow"), h.Div(h.Class("row"), title), h.Div(h.Class("detail"), detail)), ui.Buttons(actions...), result())
}

// named is the title of an [item], with its badges. With an href the whole row leads there.
func named(name, href string, badges ...g.Node) g.Node {
	if href == "" {
		return g.Group{h.Strong(ui.Line(name)), g.Group(badges)}
	}
	return g.Group{h.A(h.Class("whole"), h.Href(href), h.Strong(ui.Line(name))), g.Group(badges)}
}

// dotted puts dots between the parts that are not nil.
func dotted(parts ...g.Node) g.Node {
	var line g.Group
	for _, part := range parts {
		if part != nil {
			line = append(line, g.If(line != nil, g.Text(" · ")), part)
		}
	}
	return line
}

// words is nil for an empty text, and otherwise the text after its lead.
func words(lead, text string) g.Node { return g.If(text != "", ui.Line(lead+text)) }

func code(text string) g.Node { return g.If(text != "", h.Code(ui.Text(text))) }

func dated(lead string, t time.Time) g.Node {
	return g.If(!t.IsZero(), g.Group{g.Text(lead), ui.When(t)})
}

func link(label, href string) g.Node { return h.A(h.Href(href), ui.Line(label)) }

func linkButton(label, href string) g.Node {
	return h.A(h.Class("button"), h.Href(href), g.Text(label))
}

func hint(children ...g.Node) g.Node { return h.P(h.Class("muted small"), g.Group(children)) }

func pair(fields ...g.Node) g.Node { return h.Div(h.Class("pair"), g.Group(fields)) }

func more(title string, fields ...g.Node) g.Node {
	return ui.Fold(g.Text(title), h.Div(h.Class("stack"), g.Group(fields)))
}

func save() g.Node { return g.Group{ui.Done("Saved"), ui.Buttons(ui.Submit("Save"))} }

// dialog is a form in a dialog, which a button with [ui.Opens] shows.
func dialog(id, title, request, submit string, children ...g.Node) g.Node {
	return ui.Dialog(id, title, ui.Form(request, g.Group(children), ui.Buttons(ui.Submit(submit), ui.Cancel())))
}

// removal ends the page of a thing.
func removal(label, consequence, request, then string) g.Node {
	return h.Div(h.Class("removal"), hint(g.Text(consequence)),
		ui.Form(request, h.Class("action"), ui.Confirm(label+"? "+consequence), ui.Then(then), h.Button(h.Class("bad"), g.Text(label))))
}

// shows has settings.js put a form's answer in the nearest [result], in the way that it has by this name.
func shows(way string) g.Node { return h.Data("shows", way) }

func result() g.Node { return h.Output(ui.Key("result"), ui.Keep()) }

// once is where settings.js shows a secret that an answer has, for a form that [shows] "once".
func once(title, use string) g.Node {
	return h.Dialog(h.ID("once"), ui.Keep(), h.Aria("label", title), h.H2(g.Text(title)),
		h.Div(h.Class("stack"), hint(g.Text(use+" Copy it now: it is not shown again.")), ui.Code("", ""), ui.Buttons(ui.Button("Done", g.Attr("data-closes")))))
}

// soon has the page fetched again in so many seconds.
func soon(seconds int) g.Node { return h.Span(g.Attr("hidden"), h.Data("soon", strconv.Itoa(seconds))) }

// choice is a select that is not sent. It decides which of the cases in its form are shown and sent.
func choice(id, label, current string, options ...ui.Option) g.Node {
	return ui.Field(label, "", h.Select(h.Data("choice", id), g.Map(options, func(o ui.Option) g.Node {
		return h.Option(h.Value(o.Value), g.If(o.Value == current, h.Selected()), g.Text(o.Label))
	})))
}

// inCase holds the fields for one value of a [choice].
func inCase(id, value string, fields ...g.Node) g.Node {
	return h.FieldSet(h.Class("stack"), h.Data("case", id+"="+value), g.Attr("hidden"), h.Disabled(), g.Group(fields))
}

func option(value, label string) ui.Option { return ui.Option{Value: value, Label: label} }

func line(label, hint, name, value string, attributes ...g.Node) g.Node {
	return ui.Field(label, hint, ui.Input(name, value, attributes...))
}

// secret is never filled in, by the server or by the browser.
func secret(label, hint, name string, attributes ...g.Node) g.Node {
	return line(label, hint, name, "", h.Type("password"), h.AutoComplete("new-password"), g.Group(attributes))
}

func number[N int | float64](label, hint, name string, value *N, attributes ...g.Node) g.Node {
	text := ""
	if value != nil {
		text = fmt.Sprint(*value)
	}
	return line(label, hint, name, text, h.Type("number"), h.Step("any"), ui.As("number"), g.Group(attributes))
}

func nonZero(n int) *int {
	if n == 0 {
		return nil
	}
	return &n
}

func mono() g.Node { return g.Group{h.Class("mono"), h.SpellCheck("false"), h.AutoCapitalize("none")} }

// lines is a list with an entry to a line, or in JSON if lines would change it.
func lines(label, hint, name string, values []string, attributes ...g.Node) g.Node {
	if slices.ContainsFunc(values, func(v string) bool { return v == "" || v != strings.TrimSpace(v) || strings.ContainsAny(v, "\r\n") }) {
		return ui.Field(label, "A list in JSON.", ui.TextArea(name, indented(values), mono(), ui.As("json"), h.Required()))
	}
	return ui.Field(label, hint, ui.TextArea(name, strings.Join(values, "\n"), mono(), g.Group(attributes), ui.As("lines")))
}

// pairs is for a table whose values the API does not show.
func pairs(label, name string, table map[string]string) g.Node {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(table)) {
		text.WriteString(key + "=\n")
	}
	return ui.Field(label, "NAME=value, one to a line. Saved values are not shown, and one that is left empty stays.", ui.TextArea(name, text.String(), mono(), ui.As("pairs")))
}

func indented(v any) string {
	text, _ := json.MarshalIndent(v, "", "  ") // of what came as JSON
	return string(text)
}

// yesOrNo is a switch that can be left open.
func yesOrNo(label, hint, name, open string, value *bool) g.Node {
	current := ""
	if value != nil {
		current = strconv.FormatBool(*value)
	}
	return ui.Field(label, hint, ui.Select(name, current, []ui.Option{option("", open), option("true", "Yes"), option("false", "No")}, ui.As("json")))
}

// newName is the name of something that a PUT makes. It refuses those that the PUT would replace.
func newName[T any](label string, taken []T, nameOf func(T) string) g.Node {
	names := []string{}
	for _, t := range taken {
		names = append(names, strings.ToLower(nameOf(t)))
	}
	return line(label, "Letters, digits, - and _.", "name", "", h.Required(), h.MaxLength("64"), h.Pattern(`[A-Za-z0-9][\w\-]*`), h.AutoComplete("off"),
		h.Data("taken", strings.Join(names, " ")))
}

func modeField(label, hint, current, open string, attributes ...g.Node) g.Node {
	return ui.Field(label, hint, ui.Select("permissions", current, []ui.Option{
		option("", open), option("plan", "Plan: change nothing"), option("ask", "Ask: before every change"),
		option("edit", "Edit: work freely in the sandbox"), option("all", "All: ask only to leave the sandbox"),
	}, attributes...))
}

func effortField(current, open string) g.Node {
	return ui.Field("Effort", "", ui.Select("effort", current, append([]ui.Option{option("", open)}, ui.Options("none", "minimal", "low", "medium", "high", "xhigh", "max")...)))
}

// modelField suggests the catalog's models of the providers that are ready.
func modelField(v *visit, label, hint, current string) g.Node {
	cards := get[resource.Page[provider.Card]](v, "/v1/models?ready=true&limit=500").Items
	return ui.Field(label, hint, g.Group{
		ui.Input("model", current, h.List("catalog"), h.Placeholder("provider/model"), h.AutoComplete("off")),
		h.DataList(h.ID("catalog"), g.Map(cards, func(c provider.Card) g.Node { return h.Option(h.Value(c.ID)) })),
	})
}

// projectField has an option for none, if that has a label.
func projectField(label, none string, all []resource.Project) g.Node {
	var options []ui.Option
	if none != "" {
		options = append(options, option("", none))
	}
	for _, p := range all {
		options = append(options, option(p.ID, p.Name))
	}
	return ui.Field(label, "", ui.Select("project", "", options))
}

func projectName(all []resource.Project, id string) string {
	if i := slices.IndexFunc(all, func(p resource.Project) bool { return p.ID == id }); i >= 0 {
		return all[i].Name
	}
	return id
}

// flagged says which flags of the server, given as names and values in turn, win over what a page saves.
func flagged(effect string, flags ...string) g.Node {
	var given []string
	for i := 0; i+1 < len(flags); i += 2 {
		if flags[i+1] != "" {
			given = append(given, "--"+flags[i]+" "+flags[i+1])
		}
	}
	return g.If(given != nil, ui.Notice(ui.Wait, g.Text("This server was started with "), code(strings.Join(given, " ")),
		g.Text(", as flags or as PAWL_ variables. "+effect)))
}

const overridden = "That wins over what is saved here, until it is started without."
