package thread

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/web/markdown"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// A note is an event in words. It opens if it has more to say, or a child to show.
type note struct {
	place
	tone              ui.Tone
	text, more, child string
	action            g.Node
}

func (n *note) folded(*Thread) g.Node {
	if n.child != "" {
		return h.Div(h.Class("inside"), childThread(n.child))
	}
	return h.Div(h.Class("inside"), markdown.Render(n.more))
}

func (n *note) render(t *Thread) g.Node {
	line := g.Group{h.Span(h.Class(string(n.tone)), ui.Text(fmt.Sprintf("%.1000s", n.text))), n.action}
	switch {
	case len(n.more) > inline:
		return h.Div(n.attributes("note"), ui.Fold(line, t.lazy(n, n.seq)))
	case n.more != "" || n.child != "":
		return h.Div(n.attributes("note"), ui.Fold(line, n.folded(t)))
	}
	return h.Div(n.attributes("note row"), line)
}

// remark puts into words the events that need nothing more.
func (t *Thread) remark(e event.Event) {
	n := note{text: ui.Sentence(t.keeping.News(e.Data))}
	switch d := e.Data.(type) {
	case event.SessionForked:
		n.text, n.action = "Forked here.", h.A(h.Href(ui.Path("/s/%s", d.Parent)), g.Text("Open the original"))
	case event.SessionImported:
		n.text = "What is above was imported."
	case event.SessionRewound:
		n.text = progress.Rewound(d) + "."
		if slices.Contains(t.undoings, e.Seq) {
			n.text = "A rewind was undone."
		}
	case event.SessionTold:
		n.text, n.more = "Told the model", d.Text
	case event.ModeChanged:
		n.text = "The mode is now " + d.Mode + "."
	case event.ModelChanged:
		n.text = "Going on with " + strings.Trim(d.Model+", effort "+cmp.Or(d.Effort, "as it was"), ", ") + "."
	case event.LimitsChanged:
		n.text = "The limits of this turn were changed."
	case event.ContextCompacted:
		n.text, n.more = "The conversation was "+progress.Compaction(d), d.Summary
	case event.TurnResumed:
		if d.From == event.Interrupted {
			n.text = "Recovered after an interruption."
		}
	case event.TurnPaused:
		n.text = ui.Sentence(strings.TrimSuffix("Paused: "+d.Message, ": "))
		n.tone = ui.Wait
	case event.TurnWarned:
		n.text, n.tone = d.Text, ui.Wait
	case event.TurnFeedback:
		n.text, n.more = "Sent back to the model", d.Text
	case event.TurnChecked:
		if d.Feedback != "" && d.Pause == "" {
			n.text, n.more = "Sent back by "+cmp.Or(d.By, "a hook"), d.Feedback
		} else if d.Text != nil {
			n.text, n.more, n.tone = "A hook rewrote the answer", *d.Text, ui.Wait
		}
	case event.StepFinished:
		n.text, n.tone = d.Warning, ui.Wait
	case event.StepFailed: // the turn's end tells of giving up
		if remedy := progress.Remedy(d.Remedy); remedy != "" {
			n.text = fmt.Sprintf("%s failed: %.400s. %s", d.Model, strings.TrimSuffix(d.Error, "."), ui.Sentence(remedy))
			n.tone = ui.Wait
		}
	}
	if n.text != "" {
		n.place = placeOf(e, 0)
		n.key += "n"
		t.show(new(n))
	}
}

// A footer ends a turn.
type footer struct {
	place
	event.TurnFinished
	began time.Time
}

func (f *footer) render(t *Thread) g.Node {
	var facts []string
	if f.Status != event.Completed {
		facts = append(facts, map[bool]string{true: "Failed", false: "Stopped"}[f.Status == event.Failed])
	}
	if !f.began.IsZero() {
		facts = append(facts, ui.Span(f.time.Sub(f.began)))
	}
	if f.Usage.Tokens() > 0 {
		facts = append(facts, progress.Tokens(f.Usage.Tokens())+" tokens")
	}
	if f.Usage.Cost > 0 {
		facts = append(facts, ui.Cost(f.Usage))
	}
	return h.Div(f.attributes("footer"),
		g.If(f.Error != "", ui.Notice(ui.Bad, ui.Text(fmt.Sprintf("%.4000s", ui.Sentence(f.Error))))),
		g.If(f.Stopped != "", ui.Notice("", ui.Line("Ended early: "+f.Stopped))),
		h.P(g.Text(strings.Join(append(facts, ""), " · ")), h.A(h.Href(ui.WithQuery(ui.Path("/s/%s/trace", t.Session), "turn", f.turn)), g.Text("Trace"))),
	)
}
