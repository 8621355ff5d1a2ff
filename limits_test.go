package pawl_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/tool"
)

func costing(r model.Reply, u event.Usage) model.Reply {
	r.Usage = u
	return r
}

func TestEachLimitWarnsPausesSurvivesARestartAndCanBeRaised(t *testing.T) {
	look := call("look", `{"text":""}`)
	step := costing(reply(look, look), event.Usage{Input: 600, CacheRead: 300, Output: 100, Cost: 0.25})
	for reason, limits := range map[string]event.Limits{
		"4 steps": {Steps: 4}, "4000 tokens": {Tokens: 4000}, "$1": {Cost: 1}, "6 tool calls": {Calls: 6},
	} {
		w, m := newWorld(t), modeltest.Script(step, step, step, step, step, done)
		agent := pawl.Agent{Model: m, Limits: limits, Tools: []tool.Tool{echo("look", tool.ReadOnly)}}
		p := w.start(agent)
		equal(t, p.run(event.Paused).Reason, "the limit of "+reason+" is reached")
		equal(t, strings.Count(history(m), "Wrap up"), 1)
		p.crash()

		p = w.start(agent)
		equal(t, p.wait(p.resume(), event.Paused).Paused, event.Limit)
		equal(t, len(m.Requests()), 4)
		is(t, p.session.SetLimits(ctx, event.Limits{Steps: -1}), pawl.ErrInvalid)
		check(t, p.session.SetLimits(ctx, event.Limits{Steps: 50}))
		p.wait(p.resume(), event.Completed)
		equal(t, len(logged[event.ToolStarted](p)), 10)
		contains(t, history(m), "no need to wrap up")
	}
}

func TestALimitThatCannotBeCountedIsNotIgnored(t *testing.T) {
	for limits, reason := range map[event.Limits]string{{Cost: 5}: "no known price", {Tokens: 300}: "300 tokens"} {
		m := modeltest.Script(costing(reply(call("echo", `{"text":""}`)), event.Usage{Unpriced: true}))
		p := newWorld(t).start(pawl.Agent{Model: m, Limits: limits, Tools: []tool.Tool{echo("echo")}})
		contains(t, p.run(event.Paused).Reason, reason)
	}
}

func TestTimeCountsOnlyWhileTheTurnRunsAndCutsOffOnlyWhatCanGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finished := 0
		slow := func(ctx context.Context) (string, error) {
			select {
			case <-time.After(40 * time.Second):
				finished++
				return "finished", nil
			case <-ctx.Done():
				return "", ctx.Err()
			}
		}
		m := modeltest.Script(reply(call("plain", "")), reply(call("again", "")), reply(call("plain", "")), done)
		p := newWorld(t).start(pawl.Agent{Model: m, Limits: event.Limits{Seconds: 60}, Tools: []tool.Tool{
			simple("plain", slow), simple("again", slow, tool.Idempotent, tool.NeedsApproval),
		}})
		request := p.run(event.Waiting).Requests[0]
		time.Sleep(24 * time.Hour)
		check(t, p.Approve(ctx, request.ID))

		began := time.Now()
		contains(t, p.wait(p.resume(), event.Paused).Reason, "1m0s")
		equal(t, time.Since(began), 20*time.Second)
		check(t, p.session.SetLimits(ctx, event.Limits{Seconds: 110}))
		p.wait(p.resume(), event.Paused)
		equal(t, finished, 3) // the last ran over, since it could not have run again
	})
}

func TestAPauseWaitsForTheCallUnderWay(t *testing.T) {
	g, m := newGate(), modeltest.Script(reply(call("work", "")), done)
	p := start(t, m, simple("work", g.pass))
	turn := p.prompt("Go.")
	<-g.reached
	check(t, p.session.Pause(ctx))
	check(t, p.session.SetModel(ctx, event.ModelChanged{Effort: "High"}))
	close(g.open)
	equal(t, p.wait(turn, event.Paused).Paused, event.Asked)
	is(t, p.session.Pause(ctx), pawl.ErrNoTurn)
	p.wait(p.resume(), event.Completed)
	contains(t, history(m), "result: passed")
	equal(t, m.Requests()[1].Effort, "high")
}
