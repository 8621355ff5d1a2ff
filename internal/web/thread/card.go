package thread

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/web/markdown"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// render gives one row, which opens.
func (c *call) render(t *Thread) g.Node {
	icon, tone, outcome := c.state()
	sign, took := ui.Icon(icon), g.Node(nil)
	if icon == "" {
		sign, took = ui.Mark(event.Running), ui.Clock(c.began)
	} else if !c.began.IsZero() && c.ended.Sub(c.began) >= time.Second {
		took = ui.Duration(c.ended.Sub(c.began))
	}
	var body, stat g.Node
	if r := c.result; r != nil && r.Diff != "" {
		stat = ui.DiffStat(r.Diff)
	}
	if r := c.result; r != nil && c.children == nil && len(c.args)+len(r.Text)+len(r.Diff) > inline {
		body = t.lazy(c, c.finished)
	} else {
		body = c.folded(t)
	}
	latest := lastLine(plain.Output(c.output[max(len(c.output)-inline, 0):]))
	if _, doing, ok := strings.Cut(latest, ": "); ok && c.children != nil { // which follows the child's id
		latest = doing
	}
	return h.Div(c.attributes("call"),
		h.Details(
			h.Summary(
				h.Span(h.Class("sign "+string(tone)), sign), h.B(ui.Line(c.name)), h.Span(h.Class("grow clip mono"), ui.Line(c.title())),
				stat, g.If(outcome != "", h.Span(h.Class("outcome clip "+string(tone)), ui.Line(outcome))), g.If(took != nil, h.Span(h.Class("took"), took)),
			),
			body,
		),
		g.If(latest != "" && !c.cut, h.P(h.Class("latest clip mono"), ui.Line(latest))),
	)
}

// state has no icon for a call that is running.
func (c *call) state() (icon string, _ ui.Tone, outcome string) {
	r := c.result
	switch {
	case c.cut:
		return "denied", "", "did not finish"
	case c.asking, r == nil && slices.ContainsFunc(c.children, func(k *child) bool { return k.status == event.Waiting }) && c.output == "":
		return "circle", ui.Wait, "waiting for you"
	case r == nil && c.began.IsZero():
		return "circle", "", ""
	case r == nil:
		return "", ui.Run, ""
	case r.DeniedBy != "", strings.HasPrefix(c.decision, "Denied"):
		return "denied", ui.Wait, "denied"
	case r.Lost:
		return "alert", ui.Wait, "outcome unknown"
	case r.Failed && c.began.IsZero():
		return "denied", ui.Wait, "not run"
	}
	switch _, ended, ok := progress.CommandState(r.Text); {
	case ok && (c.name == "bash" || c.name == "job"):
		outcome = ended
	case c.name == "ask":
		outcome = firstLine(r.Text)
	case c.name == "tasks" && !r.Failed:
		done := strings.Count(r.Text, "[x] ")
		all := strings.Count(r.Text, "[x] ") + strings.Count(r.Text, "[>] ") + strings.Count(r.Text, "[ ] ")
		outcome = fmt.Sprintf("%d of %d done", done, all)
	case len(r.Files) > 0:
		outcome = r.Files[0].Type
	}
	if r.Failed {
		return "close", ui.Bad, cmp.Or(outcome, "failed")
	}
	return "check", "", outcome
}

// title stands in for the subject of a call that never began, or whose tool names none.
func (c *call) title() string {
	if c.subject != "" {
		return c.subject
	}
	for _, a := range progress.Arguments(c.args) {
		if a.Text {
			return a.Value
		}
	}
	return ""
}

func (c *call) folded(t *Thread) g.Node {
	r := cmp.Or(c.result, &event.ToolFinished{Text: plain.Output(c.output)})
	var parts g.Group
	switch {
	case c.children != nil:
		parts = g.Map(c.children, func(k *child) g.Node { return childThread(k.id) })
		if r.Failed {
			parts = append(parts, ui.Notice(ui.Bad, ui.Text(r.Text)))
		}
	case r.Diff != "" && len(r.Diff) <= maxShown:
		parts = g.Group{ui.Diff(r.Diff), g.If(r.Failed || strings.Contains(strings.TrimSpace(r.Text), "\n"), clipped("", r.Text))}
	default:
		language := ""
		if c.name == "read" && !r.Failed {
			language = c.subject
		}
		parts = g.Group{c.arguments(), g.If(r.Text != "", h.Div(h.Class("output"), ui.Key("output"), h.TabIndex("0"), h.Div(clipped(language, r.Text))))}
	}
	return h.Div(h.Class("inside"), parts, t.files(c.finished, r.Files), g.If(c.decision != "", h.P(h.Class("muted small"), ui.Line(c.decision))))
}

func childThread(id string) g.Node {
	return g.Group{Holder(id, 0), h.A(h.Class("muted small"), h.Href(ui.Path("/s/%s", id)), g.Text("Open the child's session"))}
}

// arguments shows long texts as blocks, and the rest as a list.
func (c *call) arguments() g.Node {
	all := progress.Arguments(c.args)
	if all == nil && c.args != "{}" {
		return clipped("", c.args)
	}
	var blocks, facts g.Group
	for _, a := range all {
		var indented bytes.Buffer
		switch long := len(a.Value) > 100 || strings.Contains(a.Value, "\n"); {
		case c.name == "bash" && a.Name == "command":
			blocks = append(blocks, clipped("sh", a.Value))
		case c.name == "plan" && a.Text:
			blocks = append(blocks, markdown.Render(a.Value))
		case long && a.Text:
			facts = append(facts, ui.Fact(a.Name, clipped(c.subject, a.Value)))
		case long && json.Indent(&indented, []byte(a.Value), "", "  ") == nil:
			facts = append(facts, ui.Fact(a.Name, clipped("json", indented.String())))
		default:
			facts = append(facts, ui.Fact(a.Name, h.Code(ui.Text(a.Value))))
		}
	}
	return g.Group{blocks, g.If(facts != nil, ui.Facts(facts))}
}
