package evals

import (
	"fmt"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func show(r *page.Request) (page.Page, error) {
	path := ui.Path("/v1/evals/%s", r.PathValue("id"))
	e, err := page.Get[resource.Eval](r, path)
	if err != nil {
		return page.Page{}, err
	}
	var chosen g.Node
	if name := r.Query("case"); name != "" {
		var runs []resource.EvalRun
		runs, err = page.List[resource.EvalRun](r, path+"/runs")
		chosen = runsOf(e, name, runs)
	}
	p := newPage(e.Name, e)
	p.Header = g.Group{p.Header, state(e), h.Span(h.Class("grow")),
		g.If(goesOn(e) && e.Problem == "", ui.Action("Pause", "POST "+path+"/pause")),
		g.If(e.State == resource.EvalPaused || e.State == resource.EvalInterrupted, ui.Action("Resume", "POST "+path+"/resume")),
		g.If(e.State != resource.EvalRunning, ui.Action("Delete", "DELETE "+path, ui.Confirm("Delete the evaluation, with its sessions?"), ui.Then("/evals"))),
	}
	p.Body = g.Group{notices(e), improvement(e.Improvement), results(e), cases(e), chosen}
	return p, err
}

func notices(e resource.Eval) g.Node {
	return g.Group{
		g.If(e.Problem != "", ui.Notice(ui.Wait, ui.Text(ui.Sentence(e.Problem)+" A run without a score counts neither way."),
			g.If(!e.Retry.IsZero(), g.Text(" The server tries again each minute.")))),
		g.If(e.State == resource.EvalInterrupted, ui.Notice(ui.Wait, g.Text("The command that ran it is gone. If you resume it here, the server goes on with it."))),
		g.If(e.Exposed, ui.Notice(ui.Wait, g.Text("There is no sandbox, so an agent's commands could read the checks."))),
	}
}

func improvement(m *resource.Improvement) g.Node {
	if m == nil {
		return nil
	}
	var tone ui.Tone
	if m.Kept > 0 {
		tone = ui.Good
	}
	return ui.Section("Improvement", "Drafts are tried on the practice cases. The best is kept if it also wins on those that the improver could not see.",
		nil, g.If(m.Verdict != "", ui.Notice(tone, ui.Text(m.Verdict))), g.If(m.Diff != "", ui.Diff(m.Diff)),
		h.P(h.Class("small"), sessionLink("The improver's session", m.Session)))
}

func sessionLink(label, id string) g.Node {
	return g.If(id != "", h.A(h.Href(ui.Path("/s/%s", id)), g.Text(label)))
}

func results(e resource.Eval) g.Node {
	var rows g.Group
	var total event.Usage
	for i, r := range e.Results {
		rows, total = append(rows, result(i, r)), total.Add(r.Usage)
	}
	hint := fmt.Sprintf("%d of %d runs are scored. The bars are 95%% intervals, which count cases and not runs.", e.Scored, e.Total)
	if e.Judge != "" {
		hint += " Model-judged scores are the opinion of " + e.Judge + "."
	}
	return ui.Section("Results", hint, nil,
		ui.Table("Results", []string{"Variant", "Pass rate", "Against the first", "Cost a run#", "Time a run#"}, rows),
		h.P(h.Class("muted small"), g.Text("All runs: "+ui.Cost(total)+"."),
			g.If(e.Overhead != event.Usage{}, g.Text(" Judging, improving and attempts without a score: "+ui.Cost(e.Overhead)+"."))))
}

func result(i int, r resource.EvalResult) g.Node {
	name := h.Td(h.Strong(ui.Line(fmt.Sprintf("%d. %s", i+1, r.Label()))), g.If(r.Set != "", g.Group{g.Text(" "), ui.Badge("", string(r.Set))}), h.Div(h.Class("muted small"), ui.Line(r.Model)))
	if r.Scored == 0 {
		return h.Tr(name, h.Td(h.ColSpan("4"), h.Class("muted"), g.Text("No run has a score yet.")))
	}
	var versus g.Node
	if c := r.Versus; c != nil {
		versus = g.Group{ui.Badge(map[string]ui.Tone{resource.Better: ui.Good, resource.Worse: ui.Bad}[c.Verdict], c.Verdict), h.Div(h.Class("muted small"), g.Text(c.Figures()))}
	}
	return h.Tr(name,
		h.Td(h.Class("rate"), h.Strong(g.Text(r.Percent())), h.Small(h.Class("muted"), g.Text(" "+r.Interval())), judged(r.ModelJudged), bar(r)),
		h.Td(versus), h.Td(h.Class("number"), g.Text(ui.Cost(r.CostPerRun()))), h.Td(h.Class("number"), ui.Duration(r.TimePerRun())))
}

func bar(r resource.EvalResult) g.Node {
	percent := func(name string, share float64) g.Node { return g.Attr(name, fmt.Sprintf("%.1f%%", 100*share)) }
	line := func(class string, from, to float64) g.Node {
		return g.El("line", h.Class(class), percent("x1", from), percent("x2", to), percent("y1", 0.5), percent("y2", 0.5))
	}
	return h.SVG(h.Aria("hidden", "true"), line("all", 0, 1), line("likely", r.Low, r.High), g.El("circle", percent("cx", r.Rate), percent("cy", 0.5), g.Attr("r", "4")))
}

func cases(e resource.Eval) g.Node {
	headings := []string{"Case"}
	for i, r := range e.Results {
		headings = append(headings, fmt.Sprintf("%d. %s#", i+1, r.Label()))
	}
	var rows g.Group
	for i, c := range e.Cases {
		rows = append(rows, h.Tr(ui.Key(c.Name),
			h.Td(h.A(h.Href(ui.WithQuery(ui.Path("/evals/%s", e.ID), "case", c.Name)+"#runs"), ui.Line(c.Name)), judged(c.ModelJudged),
				g.If(c.HeldOut && e.Improvement != nil, g.Group{g.Text(" "), ui.Badge("", string(resource.HeldOut))})),
			g.Map(e.Results, func(r resource.EvalResult) g.Node { return tally(r.ByCase[i]) })))
	}
	return ui.Section("Cases", "Runs passed, of those scored. Open a case for its runs.", nil, ui.Table("Cases", headings, rows))
}

func tally(t resource.Tally) g.Node {
	tone := ui.Wait
	switch t.Passed {
	case t.Scored:
		tone = ui.Good
	case 0:
		tone = ui.Bad
	}
	return h.Td(h.Class("number"), g.If(t.Scored > 0, ui.Badge(tone, fmt.Sprintf("%d/%d", t.Passed, t.Scored))))
}

func runsOf(e resource.Eval, name string, runs []resource.EvalRun) g.Node {
	runs = slices.DeleteFunc(runs, func(run resource.EvalRun) bool { return run.Case != name || run.Variant >= len(e.Results) })
	tones := map[resource.RunState]ui.Tone{resource.RunPassed: ui.Good, resource.RunFailed: ui.Bad, resource.RunUnscored: ui.Wait}
	return h.Div(h.ID("runs"), ui.Section("Runs of "+name, "", nil, g.If(len(runs) == 0, h.P(h.Class("muted"), g.Text("None has ended yet."))),
		g.Map(runs, func(run resource.EvalRun) g.Node {
			return h.Div(h.Class("trial"), ui.Key(run.ID),
				h.Div(h.Class("row"), ui.Badge(tones[run.State], string(run.State)), judged(run.ModelJudged),
					h.Span(h.Class("grow"), ui.Line(fmt.Sprintf("%d. %s, run %d", run.Variant+1, e.Results[run.Variant].Label(), run.Number))),
					sessionLink("Session", run.Session), sessionLink("Check", run.CheckSession), sessionLink("Judging", run.JudgeSession)),
				g.If(run.Reason != "", ui.Code("", run.Reason)))
		})))
}
