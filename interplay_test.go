package pawl_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/files"
)

func TestAFailedAttemptCountsInTheTurnsCost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &modeltest.Model{}
		m.Answer = func(context.Context, *model.Request) (model.Reply, error) {
			if len(m.Requests()) == 1 {
				return model.Reply{Usage: event.Usage{Input: 7, Cost: 0.5}}, fault(model.Transient)
			}
			return costing(done, event.Usage{Input: 7, Cost: 0.25}), nil
		}
		equal(t, start(t, m).run(event.Completed).Usage, event.Usage{Input: 14, Cost: 0.75})
	})
}

func TestASummaryRequestThatOverflowsIsMadeSmaller(t *testing.T) {
	var sizes []int
	m := &modeltest.Model{Answer: func(_ context.Context, req *model.Request) (model.Reply, error) {
		switch size := len(render(req)); {
		case len(req.Tools) > 0 && len(req.Messages) == 1:
			return reply(call("dig", `{"Mark":1,"Size":20000}`)), nil
		case len(req.Tools) > 0:
			return done, nil
		case len(sizes) == 0 || size >= sizes[0]:
			sizes = append(sizes, size)
			return model.Reply{}, fault(model.TooLong)
		}
		return reply(say("It dug.")), nil
	}}
	p := start(t, m, dig)
	p.run(event.Completed)
	_, err := p.session.Compact(ctx, "")
	check(t, err)
	p.run(event.Completed)
	equal(t, len(sizes) > 0, true)
	contains(t, history(m), "It dug.")
}

func TestAMessageTypedDuringASummaryOutlivesItAndTheProcess(t *testing.T) {
	for _, crash := range []bool{false, true} {
		w, g, m := newWorld(t), newGate(), &narrow{window: 100_000}
		agent := pawl.Agent{Model: m, Tools: []tool.Tool{dig}, Reducer: func(ctx context.Context, _ pawl.Reduction) (string, error) { return g.pass(ctx) }}
		p, other := w.start(agent), w.start(agent)
		m.step = func(n int, req *model.Request) model.Reply {
			if n == 2 {
				_, err := other.session.Compact(ctx, "")
				check(t, err)
			}
			return digging(2, 2000)(n, req)
		}
		turn := p.prompt("Go.")
		<-g.reached
		check(t, other.session.Steer(ctx, "Spare the heron."))
		if crash {
			p.crash()
			turn = other.resume()
		}
		close(g.open)
		other.wait(turn, event.Completed)
		contains(t, render(m.last.Load()), "passed")
		equal(t, strings.Count(render(m.last.Load()), "Spare the heron."), 1)
	}
}

func TestTwoEditsOfOneFileInOneStepBothLand(t *testing.T) {
	w := newWorld(t)
	check(t, os.WriteFile(filepath.Join(w.work, "f"), []byte("a\nb\n"), 0o600))
	m := modeltest.Script(reply(call("read", `{"path":"f"}`)),
		reply(call("edit", `{"path":"f","old_string":"a","new_string":"1"}`), call("edit", `{"path":"f","old_string":"b","new_string":"2"}`)), done)
	w.start(pawl.Agent{Model: m, Tools: []tool.Tool{files.Read(), files.Edit()}}).run(event.Completed)
	equal(t, w.text("f"), "1\n2\n")
}

func TestWhatAPersonDeniedIsAskedAgainWhicheverToolTries(t *testing.T) {
	w := newWorld(t)
	check(t, os.WriteFile(filepath.Join(w.work, "f"), []byte("a"), 0o600))
	m := modeltest.Script(reply(call("read", `{"path":"f"}`)), reply(write("f", "b")), reply(call("edit", `{"path":"f","old_string":"a","new_string":"b"}`)),
		reply(call("run", `{}`)), done)
	p := w.start(pawl.Agent{
		Model: m, Tools: []tool.Tool{files.Read(), files.Write(), files.Edit(), redirecting{simple("run", nil)}},
		Mode: policy.All, Rules: policy.Rules{Ask: []string{"write(f)"}},
	})
	turn := p.prompt("Go.")
	for _, name := range []string{"write", "edit", "run"} {
		request := p.wait(turn, event.Waiting).Requests[0]
		equal(t, request.Tool, name)
		check(t, p.Deny(ctx, request.ID, ""))
		turn = p.resume()
	}
	p.wait(turn, event.Completed)
	equal(t, w.text("f"), "a")
}

// redirecting is a tool whose command writes the file f.
type redirecting struct{ tool.Tool }

func (redirecting) Inspect(context.Context, json.RawMessage) tool.Intent {
	return tool.Intent{Command: "echo b > f"}
}
