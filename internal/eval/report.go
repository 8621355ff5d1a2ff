package eval

import (
	"context"
	"slices"

	"github.com/pawl-runtime/pawl/internal/odds"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/sandbox"
)

// defaultRisk is how often luck may be taken for a difference.
const defaultRisk = 0.05

// Get returns an evaluation with its results so far.
func (e *Evals) Get(ctx context.Context, id string) (resource.Eval, error) {
	p, err := e.plans.Get(ctx, id)
	if err != nil {
		return resource.Eval{}, err
	}
	state := resource.EvalInterrupted
	switch {
	case p.Finished:
		state = resource.EvalFinished
	case e.hub.IsLed(ctx, p.job()):
		state = resource.EvalRunning
	case p.Paused != "":
		state = resource.EvalPaused
	case p.Served:
		state = resource.EvalQueued
	}
	runs, err := e.RunsOf(ctx, id)
	report := p.report(runs)
	report.State = state
	return report, err
}

func (p plan) isExposed() bool {
	s := p.Variants[0].Settings
	return !sandbox.Policy{Writes: sandbox.Writes(s.Sandbox)}.LimitsWrites()
}

func (p plan) report(runs []resource.EvalRun) resource.Eval {
	out := resource.Eval{
		ID: p.ID, Name: p.Name, Problem: p.Paused, Retry: p.Retry, Owner: p.Owner, Created: p.Created,
		Runs: p.Runs, Total: len(p.slots()), Judge: p.Judge.Model, Exposed: p.isExposed(), Cases: p.Cases,
	}
	if p.Improve != nil {
		out.Improvement, out.Overhead = &p.Improve.Improvement, p.Improve.Usage
	}
	for _, v := range p.Variants {
		judged := slices.ContainsFunc(p.Cases, func(c resource.EvalCase) bool { return c.ModelJudged && v.Set.Has(c) })
		out.Results = append(out.Results, resource.EvalResult{Variant: v.Variant, ModelJudged: judged, ByCase: make([]resource.Tally, len(p.Cases))})
	}
	places := map[string]int{}
	for i, c := range p.Cases {
		places[c.Name] = i
	}
	for _, run := range runs {
		out.Overhead = out.Overhead.Add(run.Overhead)
		if run.State == resource.RunUnscored {
			out.Overhead = out.Overhead.Add(run.Usage)
		} else if run.Variant < len(out.Results) { // or it was added since the plan was read
			out.Scored++
			add(&out.Results[run.Variant], places[run.Case], run)
		}
	}
	for i := range out.Results {
		r := &out.Results[i]
		rate(r)
		// The best of several drafts is sure to look good on the cases that it was chosen by.
		if first := slices.IndexFunc(out.Results, func(o resource.EvalResult) bool { return o.Set == r.Set }); first < i && r.Set != resource.Practice {
			r.Versus = p.compare(out.Results[first], *r)
		}
	}
	return out
}

func add(r *resource.EvalResult, kase int, run resource.EvalRun) {
	r.Usage, r.Seconds = r.Usage.Add(run.Usage), r.Seconds+run.Seconds
	for _, t := range []*resource.Tally{&r.Tally, &r.ByCase[kase]} {
		t.Scored++
		if run.State == resource.RunPassed {
			t.Passed++
		}
	}
}

// rate weighs each case the same, however many of its runs have a score.
func rate(r *resource.EvalResult) {
	for _, t := range r.ByCase {
		if t.Scored > 0 {
			r.Cases, r.Rate = r.Cases+1, r.Rate+float64(t.Passed)/float64(t.Scored)
		}
	}
	r.Rate /= float64(max(r.Cases, 1))
	r.Low, r.High = odds.Interval(r.Rate, r.Cases)
}

func (p plan) compare(base, other resource.EvalResult) *resource.Comparison {
	var gains, losses []int
	sum := 0
	for c, t := range other.ByCase {
		if gain := t.Passed - base.ByCase[c].Passed; t.Scored == p.Runs && base.ByCase[c].Scored == p.Runs {
			gains, losses, sum = append(gains, gain), append(losses, -gain), sum+gain
		}
	}
	if gains == nil {
		return nil
	}
	c := &resource.Comparison{Cases: len(gains), Gain: float64(sum) / float64(len(gains)*p.Runs), Verdict: resource.Unclear}
	risk := defaultRisk
	if p.Improve != nil {
		c.P, risk = odds.Luck(gains), p.Improve.Risk // only a gain is acted on
	} else {
		c.P = min(2*odds.Luck(gains), 2*odds.Luck(losses), 1)
	}
	if c.P <= risk && sum > 0 {
		c.Verdict = resource.Better
	} else if c.P <= risk && sum < 0 {
		c.Verdict = resource.Worse
	}
	return c
}
