package ui

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
)

// A Tone is a state, which is all that colour is used for. The zero value is none.
type Tone string

// The tones.
const (
	Run  Tone = "run"
	Wait Tone = "wait"
	Good Tone = "good"
	Bad  Tone = "bad"
)

// ToneOf returns that of a turn.
func ToneOf(s event.Status) Tone {
	switch s {
	case event.Queued, event.Running:
		return Run
	case event.Waiting, event.Paused, event.Interrupted:
		return Wait
	case event.Failed:
		return Bad
	}
	return ""
}

// Mark is a dot for a turn that needs notice. Its shape tells the states apart too.
func Mark(s event.Status) g.Node {
	return g.If(ToneOf(s) != "", h.Span(h.Class("mark "+string(ToneOf(s))), h.Role("img"), h.Aria("label", string(s)), h.Title(string(s))))
}

// Badge is a short label.
func Badge(t Tone, text string) g.Node { return h.Span(h.Class("badge "+string(t)), Line(text)) }

// Notice is a message that stands out.
func Notice(t Tone, children ...g.Node) g.Node {
	return h.Div(h.Class("notice "+string(t)), g.Group(children))
}

// Empty fills a place that has nothing yet, and says how it gets something.
func Empty(title, text string, actions ...g.Node) g.Node {
	return h.Div(h.Class("empty"), h.H2(Text(title)), h.P(Text(text)), g.If(actions != nil, Buttons(actions...)))
}

// Section is a part of a page. Its hint and its action, which stands beside the title, may be left out.
func Section(title, hint string, action g.Node, children ...g.Node) g.Node {
	return h.Section(h.Class("section"),
		h.Div(h.Class("heading"), h.Div(h.Class("grow"), h.H2(Text(title)), g.If(hint != "", h.P(Text(hint)))), action),
		g.Group(children))
}

// Table scrolls sideways where it does not fit. A heading that ends in # is of numbers, and one that is empty of actions.
func Table(label string, headings []string, rows ...g.Node) g.Node {
	return h.Div(h.Class("table"), h.Role("region"), h.Aria("label", label), h.TabIndex("0"), h.Table(
		h.THead(h.Tr(g.Map(headings, func(text string) g.Node {
			if text == "" {
				return h.Th(h.Span(h.Class("unseen"), g.Text("Actions")))
			}
			if last := len(text) - 1; text[last] == '#' {
				return h.Th(h.Class("number"), g.Text(text[:last]))
			}
			return h.Th(g.Text(text))
		}))),
		h.TBody(rows...)))
}

// Facts is a list of [Fact].
func Facts(facts ...g.Node) g.Node { return h.Dl(h.Class("facts"), g.Group(facts)) }

// Fact is a name with its value.
func Fact(name string, value ...g.Node) g.Node { return g.Group{h.Dt(Text(name)), h.Dd(value...)} }

// A Link is a tab.
type Link struct {
	Label, Href string
	Current     bool
}

// Tabs is a row of links.
func Tabs(label string, links []Link) g.Node {
	return h.Nav(h.Class("tabs"), h.Aria("label", "Parts of "+label), g.Map(links, func(l Link) g.Node {
		return h.A(h.Href(l.Href), Current(l.Current), Line(l.Label))
	}))
}

// Current marks the link to the page that is open.
func Current(is bool) g.Node { return g.If(is, h.Aria("current", "page")) }

// Key tells an element from its siblings when a page is brought up to date, so that it keeps its focus and what was typed in it.
func Key(key string) g.Node { return h.Data("key", key) }

// Keep leaves an element alone when a page is brought up to date. It needs an id or a [Key].
func Keep() g.Node { return g.Attr("data-keep") }

// Fold shows its body when it is opened.
func Fold(summary g.Node, body ...g.Node) g.Node {
	return h.Details(h.Class("fold"), h.Summary(summary), g.Group(body))
}

// Lazy is the body of a [Fold] that is fetched from a part when it is first opened, and again if its address changes.
func Lazy(part string) g.Node { return h.Div(Key("lazy"), Keep(), h.Data("src", part)) }

// Menu is buttons, links and actions behind one button.
func Menu(label string, items ...g.Node) g.Node {
	return h.Details(h.Class("menu"), h.Summary(h.Class("icon"), h.Aria("label", label), h.Title(label), Icon("more")), h.Div(items...))
}

// Dialog is opened by a button with [Opens], and closes when a form in it has succeeded.
func Dialog(id, title string, children ...g.Node) g.Node {
	return h.Dialog(h.ID(id), h.Aria("label", title), h.H2(Text(title)), g.Group(children))
}

// Opens makes a button open a [Dialog].
func Opens(id string) g.Node { return h.Data("opens", id) }

// Cancel closes the dialog that it is in.
func Cancel() g.Node { return Button("Cancel", g.Attr("data-closes")) }

// Copy is a button that copies the text of the nearest element around it with the class "copyable", or of the .copied in that.
func Copy() g.Node { return IconButton("copy", "Copy", g.Attr("data-copy")) }
