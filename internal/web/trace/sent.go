package trace

import (
	"cmp"
	"fmt"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// maxShown is how many characters of one message a page is given.
const maxShown = 64 << 10

// sent shows a request message by message, with the last one open.
func sent(r *page.Request) (g.Node, error) {
	api := ui.Path("/v1/sessions/%s/steps/%s", r.PathValue("id"), r.PathValue("seq"))
	step, err := page.Get[resource.Step](r, api)
	fold := func(label, text string, attributes ...g.Node) g.Node {
		shown := fmt.Sprintf("%.*s", maxShown, text)
		return ui.Fold(g.Group{h.B(ui.Line(label)), h.Span(h.Class("grow clip muted"), ui.Line(text)), h.Span(h.Class("stat muted"), g.Text(ui.Size(int64(len(text)))))},
			g.Group(attributes), ui.Code("", shown), g.If(len(shown) < len(text), h.P(h.Class("muted"), g.Text("The rest is in the JSON."))))
	}
	messages := g.Group{fold("Instructions", step.Instructions)}
	for i, m := range step.Messages {
		label := map[string]string{"user": "User", "assistant": "Assistant", "result": "Result of " + m.Tool}[m.Role]
		messages = append(messages, fold(label, textOf(m), g.If(i == len(step.Messages)-1, h.Open())))
	}
	return h.Div(h.Class("sent"),
		h.Div(h.Class("row"), h.H2(h.Class("grow"), g.Text("What the model was sent")), h.A(h.Href(api), h.Download("step.json"), g.Text("As JSON"))),
		ui.Facts(
			ui.Fact("Effort", ui.Line(cmp.Or(step.Effort, "the model's own"))),
			g.If(step.Tools != nil, ui.Fact("Tools", ui.Text(strings.Join(step.Tools, ", ")))),
		),
		messages,
	), err
}

func textOf(m resource.StepMessage) string {
	var blocks []string
	for _, p := range m.Parts {
		switch {
		case p.Call != nil:
			blocks = append(blocks, fmt.Sprintf("→ %s %s", p.Call.Name, p.Call.Args))
		case p.File != nil:
			blocks = append(blocks, fmt.Sprintf("[%s %s]", p.File.Type, p.File.Name))
		case p.Reasoning != "":
			blocks = append(blocks, "[reasoning] "+p.Reasoning)
		case p.Text != "":
			blocks = append(blocks, p.Text)
		}
	}
	return strings.Join(blocks, "\n\n")
}
