package ui

import (
	"encoding/json"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// Form makes a request of the public API, such as "PUT /v1/agents/{name}", when it is submitted.
//
// Its fields are the JSON body. A dot in a name nests, a field that is empty is left out, and one that the path names
// in braces goes there instead. A problem is shown in the form. After a success the page is brought up to date, unless
// there is a [Then] or a module cancels the form's "answered" event. forms.js does all this.
func Form(request string, children ...g.Node) g.Node {
	return h.Form(h.Data("api", request), h.Method("dialog"), g.Group(children))
}

// Action is a [Form] that is just a button.
func Action(label, request string, options ...g.Node) g.Node {
	return Form(request, h.Class("action"), g.Group(options), h.Button(g.Text(label)))
}

// Then has a form go to a page when it has succeeded. A name in braces stands for that field of the answer.
func Then(path string) g.Node { return h.Data("then", path) }

// Done has a form say that it has succeeded.
func Done(text string) g.Node { return h.Data("done", text) }

// Confirm has a form ask first.
func Confirm(question string) g.Node { return h.Data("confirm", question) }

// Body gives a form, or the button that submits it, JSON that the fields are added to.
func Body(v any) g.Node {
	text, _ := json.Marshal(v) // of a struct
	return h.Data("body", string(text))
}

// As says how a field's text becomes JSON: as a "number", as "json", as a list of its "lines" or "words",
// as the "time" that it is in the browser's zone, or as "text" that is sent even if it is empty. An empty list is sent too.
// "some" are lines that are left out if there are none, and "pairs" an object with a NAME=value to a line.
// A field that is a "fragment" sends that of the page's address.
func As(kind string) g.Node { return h.Data("as", kind) }

// Field labels a control. The hint may be empty.
func Field(label, hint string, control g.Node) g.Node {
	return h.Label(h.Class("field"), h.Span(Text(label)), control, g.If(hint != "", h.Small(Text(hint))))
}

// Input is a line of text.
func Input(name, value string, attributes ...g.Node) g.Node {
	return h.Input(h.Name(name), h.Value(value), g.Group(attributes), h.AutoCapitalize("none"), h.SpellCheck("false"))
}

// TextArea grows with its text.
func TextArea(name, value string, attributes ...g.Node) g.Node {
	return h.Textarea(h.Name(name), g.Group(attributes), g.Text("\n"+value)) // a parser drops the first line feed
}

// Check is true or false.
func Check(name, label string, checked bool, attributes ...g.Node) g.Node {
	return h.Label(h.Class("check"), h.Input(h.Type("checkbox"), h.Name(name), g.If(checked, h.Checked()), g.Group(attributes)), Text(label))
}

// An Option is a choice. With no label it shows its value.
type Option struct{ Value, Label string }

// Options makes some of values.
func Options(values ...string) (options []Option) {
	for _, v := range values {
		options = append(options, Option{Value: v})
	}
	return options
}

// Select adds the current value to the options if they lack it.
func Select(name, current string, options []Option, attributes ...g.Node) g.Node {
	if current != "" && !slices.ContainsFunc(options, func(o Option) bool { return o.Value == current }) {
		options = append([]Option{{Value: current}}, options...)
	}
	return h.Select(h.Name(name), g.Group(attributes), g.Map(options, func(o Option) g.Node {
		if o.Label == "" {
			o.Label = o.Value
		}
		return h.Option(h.Value(o.Value), g.If(o.Value == current, h.Selected()), Line(o.Label))
	}))
}

// Buttons is a row of them.
func Buttons(children ...g.Node) g.Node { return h.Div(h.Class("buttons"), g.Group(children)) }

// Button submits nothing.
func Button(label string, attributes ...g.Node) g.Node {
	return h.Button(h.Type("button"), g.Group(attributes), Line(label))
}

// Submit is a form's main button.
func Submit(label string, attributes ...g.Node) g.Node {
	return h.Button(h.Class("primary"), g.Group(attributes), Line(label))
}

// IconButton submits nothing, unless it is given another type.
func IconButton(icon, label string, attributes ...g.Node) g.Node {
	return h.Button(g.Group(attributes), h.Type("button"), h.Class("icon"), h.Aria("label", label), h.Title(label), Icon(icon))
}
