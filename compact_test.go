package pawl_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/pin"
)

// A narrow is a model with a window, which counts a token for three bytes and refuses what does not fit.
type narrow struct {
	window, stated int
	// countsTools has it count the schemas too, as a provider does. That matters while the conversation is short.
	countsTools bool
	step        func(n int, req *model.Request) model.Reply

	steps, summaries, refusals atomic.Int64
	last                       atomic.Pointer[model.Request]
}

func (*narrow) Name() string       { return "test/narrow" }
func (m *narrow) Info() model.Info { return model.Info{Window: m.stated} }

func (m *narrow) Generate(ctx context.Context, req *model.Request, emit func(model.Delta)) (model.Reply, error) {
	tokens := (len(req.Instructions) + len(render(req))) / 3
	for _, t := range req.Tools {
		if m.countsTools {
			tokens += (len(t.Name) + len(t.Description) + len(t.Schema)) / 3
		}
	}
	if tokens > m.window {
		m.refusals.Add(1)
		return model.Reply{}, &model.Error{Fault: model.TooLong, Message: "too long"}
	}
	strict := modeltest.Model{Answer: func(context.Context, *model.Request) (r model.Reply, _ error) {
		if len(req.Tools) == 0 {
			r = reply(say(fmt.Sprint("Summary ", m.summaries.Add(1))))
		} else {
			m.last.Store(req)
			r = m.step(int(m.steps.Add(1)), req)
		}
		r.Usage = event.Usage{Input: int64(tokens), Output: 10}
		return r, nil
	}}
	return strict.Generate(ctx, req, emit)
}

// digging makes calls that each return size bytes, and then says that it is done.
func digging(steps, size int) func(int, *model.Request) model.Reply {
	return func(n int, _ *model.Request) model.Reply {
		if n > steps {
			return done
		}
		return reply(say(strings.Repeat("Hmm. ", 40)), call("dig", fmt.Sprintf(`{"Mark":%d,"Size":%d}`, n, size)))
	}
}

var dig = tool.New("dig", "Dig.", func(_ context.Context, in struct{ Mark, Size int }) (string, error) {
	return fmt.Sprintf("find-%d %s", in.Mark, strings.Repeat("x", in.Size)), nil
}, tool.ReadOnly)

func TestALongTurnKeepsItsTaskItsPinsAndWhatTheUserSaid(t *testing.T) {
	m := &narrow{window: 8000, stated: 8000}
	p := start(t, m, dig, pin.New(), pin.Tasks())
	m.step = func(n int, req *model.Request) model.Reply {
		switch n {
		case 1:
			return reply(call("pin", `{"text":"The port is 8123."}`), call("tasks", `{"tasks":[{"text":"Dig","status":"in_progress"}]}`))
		case 5:
			check(t, p.session.Steer(ctx, "Spare the heron."))
		case 150:
			return reply(call("session_history", `{"query":"FIND-77"}`))
		case 151:
			var seq int
			_, _ = fmt.Sscanf(strings.Split(req.Messages[len(req.Messages)-1].Parts[0].Text, "\n")[1], "event %d", &seq)
			return reply(call("session_history", fmt.Sprintf(`{"event":%d}`, seq)))
		}
		return digging(151, 2000)(n, req)
	}
	outcome := p.wait(p.prompt("Dig the garden."), event.Completed)
	for _, kept := range []string{"user: Dig the garden.", "user: Spare the heron.", "The port is 8123.", "[>] Dig", "]\nfind-77 xxxxx"} {
		contains(t, render(m.last.Load()), kept)
	}
	compactions := logged[event.ContextCompacted](p)
	equal(t, compactions[0].Keep == 0 && compactions[0].Cleared > 0, true) // clearing comes first
	equal(t, m.refusals.Load(), 0)
	equal(t, m.summaries.Load() > 1 && len(compactions) < 151/3, true)

	var billed event.Usage
	var fill event.Fill
	for _, step := range logged[event.StepFinished](p) {
		billed, fill = billed.Add(step.Usage), step.Fill
	}
	equal(t, fill.Measured && fill.Window == 8000, true)
	equal(t, outcome.Usage.Output, billed.Output+10*m.summaries.Load())
}

func TestAnyWindowAndAnyResultLetTheTurnFinish(t *testing.T) {
	for _, c := range []struct{ window, stated, size, refusals int }{
		{2000, 2000, 100, 0},
		{2000, 2000, 40_000, 0}, // one result is larger than the window
		{32_000, 32_000, 45_000, 0},
		{8000, 0, 2000, 3},
		{8000, 1_000_000, 2000, 3},
		{1500, 1_000_000, 45_000, 12},
	} {
		m := &narrow{window: c.window, stated: c.stated, step: digging(60, c.size)}
		start(t, m, dig).run(event.Completed)
		if m.steps.Load() != 61 || m.refusals.Load() > int64(c.refusals) || m.summaries.Load() > 30 {
			t.Errorf("%+v: %d steps, %d refusals, %d summaries", c, m.steps.Load(), m.refusals.Load(), m.summaries.Load())
		}
	}
}

func TestAPromptThatCannotFitFailsItsOwnTurnOnly(t *testing.T) {
	m := &narrow{window: 2000, step: digging(0, 0)}
	p := start(t, m, dig)
	contains(t, p.wait(p.prompt(strings.Repeat("word ", 9000)), event.Failed).Reason, "shorter prompt")
	equal(t, m.refusals.Load(), 1)
	p.run(event.Completed)
}

func TestCompactingOnDemandUsesTheProgramsReducerAndCanBeRewound(t *testing.T) {
	m := &narrow{window: 100_000, step: digging(3, 2000)}
	p := newWorld(t).start(pawl.Agent{Model: m, Tools: []tool.Tool{dig}, Reducer: func(_ context.Context, r pawl.Reduction) (string, error) {
		return fmt.Sprintf("%d messages on %s", len(r.Messages), r.Focus), nil
	}})
	p.run(event.Completed)
	p.wait(p.prompt("More."), event.Completed)
	compacted, err := p.session.Compact(ctx, "roots")
	check(t, err)
	equal(t, compacted.Summarised == 8 && compacted.After < compacted.Before/4, true)
	_, err = p.session.Compact(ctx, "")
	is(t, err, pawl.ErrInvalid)

	p.wait(p.prompt("Last."), event.Completed)
	contains(t, render(m.last.Load()), "user: Go.\nuser: More.\n")
	contains(t, render(m.last.Load()), "10 messages on roots\nuser: Last.\n")

	_, err = p.session.Rewind(ctx, pawl.Rewind{Turn: "2"})
	check(t, err)
	p.run(event.Completed)
	contains(t, render(m.last.Load()), "find-1 xxx")
}

func TestAWishToCompactDuringATurnIsMetBeforeItsNextStep(t *testing.T) {
	m := &narrow{window: 100_000}
	p := start(t, m, dig)
	m.step = func(n int, req *model.Request) model.Reply {
		if n == 2 {
			_, err := p.session.Compact(ctx, "")
			check(t, err)
		}
		return digging(2, 2000)(n, req)
	}
	p.run(event.Completed)
	equal(t, len(m.last.Load().Messages), 2)
	contains(t, render(m.last.Load()), "Summary 1")
}

// BenchmarkLongTurn reports the live heap after 2,000 steps in a 32,000-token window, over that after 500.
func BenchmarkLongTurn(b *testing.B) {
	for b.Loop() {
		var early, late uint64
		m := &narrow{window: 32_000, stated: 32_000}
		m.step = func(n int, req *model.Request) model.Reply {
			// The heap rises and falls with each compaction, so this takes the peak of a stretch.
			if peak := map[int]*uint64{4: &early, 19: &late}[(n-1)/100]; peak != nil && n%4 == 0 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				*peak = max(*peak, stats.HeapAlloc)
			}
			return digging(2000, 4000)(n, req)
		}
		start(b, m, dig).run(event.Completed)
		b.ReportMetric(float64(late)/float64(early), "late/early-heap")
		b.ReportMetric(float64(late)/(1<<20), "late-MB")
	}
}

func TestASummaryThatIsRefusedOnDemandChangesNothing(t *testing.T) {
	m := answers("", reply(call("dig", `{"Mark":1,"Size":5000}`)), done, &model.Error{Fault: model.Invalid, Message: "no"}, done)
	p := start(t, m, dig)
	p.run(event.Completed)
	_, err := p.session.Compact(ctx, "")
	contains(t, fmt.Sprint(err), "stays as it is")
	p.run(event.Completed)
	contains(t, history(m), "find-1 xxx")
}
