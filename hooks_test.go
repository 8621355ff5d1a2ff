package pawl_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
)

func echo(name string, traits ...tool.Trait) tool.Tool {
	return tool.New(name, "Echo.", func(_ context.Context, in struct {
		Text string `json:"text"`
	}) (string, error) {
		return "echo " + in.Text, nil
	}, traits...)
}

func hooked(t *testing.T, m model.Model, hooks ...hook.Hook) *process {
	return newWorld(t).start(pawl.Agent{Model: m, Hooks: hooks, Tools: []tool.Tool{echo("echo"), echo("guarded", tool.NeedsApproval)}})
}

func TestAPromptHookKeepsWhatItRefusesOrRewritesOutOfTheLog(t *testing.T) {
	m := modeltest.Script(reply(call("guarded", `{"text":"x"}`)), done)
	p := hooked(t, m, hook.Hook{Name: "guard", Prompt: func(_ context.Context, p *hook.Prompt) error {
		if p.Text, p.Context = strings.ReplaceAll(p.Text, "4111", "[card]"), fmt.Sprint("first: ", p.First); strings.Contains(p.Text, "evil") {
			p.Refuse = "no evil"
		}
		return nil
	}})
	_, err := p.session.Prompt(ctx, "Be evil.")
	is(t, err, pawl.ErrInvalid)
	contains(t, err.Error(), "guard refused the message: no evil")
	_, err = p.session.Info(ctx)
	is(t, err, store.ErrNotFound)

	waiting := p.wait(p.prompt("Charge 4111."), event.Waiting)
	is(t, p.session.Steer(ctx, "Now be evil."), pawl.ErrInvalid)
	check(t, p.session.Steer(ctx, "And 4111 again."))
	check(t, p.Approve(ctx, waiting.Requests[0].ID))
	p.wait(p.resume(), event.Completed)
	contains(t, history(m), "user: Charge [card].\n\nfirst: true\n")
	contains(t, history(m), "user: And [card] again.\n\nfirst: false\n")
	equal(t, strings.Contains(fmt.Sprint(p.log()), "4111"), false)
}

func TestAStepHookNarrowsToolsAndSwapsTheModelForOneStep(t *testing.T) {
	usual, other := modeltest.Script(done), answers("test/other", reply(call("guarded", `{"text":"x"}`)))
	p := hooked(t, usual, hook.Hook{BeforeStep: func(_ context.Context, s *hook.Step) error {
		if s.Number == 1 {
			s.Model, s.Effort, s.Tools, s.Say = other, "high", []string{"echo"}, "Mind the time."
		}
		return nil
	}})
	p.run(event.Completed)
	first := other.Requests()[0]
	equal(t, fmt.Sprintln(len(first.Tools), first.Effort, len(usual.Requests()[0].Tools)), "1 high 2\n")
	contains(t, history(usual), "user: Mind the time.\n")
	contains(t, history(usual), "not on offer in this step")
}

func TestAStopConditionCompletesTheTurnWithoutAnotherStep(t *testing.T) {
	m := modeltest.Script(reply(call("echo", `{}`)), reply(say("Sending."), call("echo", `{"text":"x"}`)))
	outcome := hooked(t, m, hook.StopAfter("echo")).run(event.Completed)
	equal(t, outcome.Text+outcome.Reason, "Sending.echo was called")
	equal(t, len(m.Requests()), 2) // the first call failed
}

func TestARepairedCallIsWhatIsApprovedAndRunEvenAfterARestart(t *testing.T) {
	var screenings atomic.Int64
	m := modeltest.Script(reply(call("garded", `{'text': 'x'`)), done)
	w, agent := newWorld(t), pawl.Agent{Model: m, Tools: []tool.Tool{echo("guarded", tool.NeedsApproval)}}
	agent.Hooks = []hook.Hook{{BeforeTool: func(_ context.Context, c *hook.Call) error {
		c.Name, c.Args, c.Broken = "guarded", fmt.Appendf(nil, `{"text": "repair %d"}`, screenings.Add(1)), ""
		return nil
	}}}
	first := w.start(agent)
	request := first.run(event.Waiting).Requests[0]
	equal(t, request.Tool+string(request.Args), `guarded{"text":"repair 1"}`)
	first.crash()

	second := w.start(agent)
	check(t, second.Approve(ctx, request.ID))
	second.wait(second.resume(), event.Completed)
	contains(t, history(m), "A hook changed the call")
	contains(t, history(m), "echo repair 1")
}

func TestAHooksDecisionNeverOverridesARule(t *testing.T) {
	for _, c := range []struct {
		tool      string
		decisions []policy.Decision
		rules     policy.Rules
		mode      policy.Mode
		want      string
	}{
		{"guarded", []policy.Decision{policy.Allowed}, policy.Rules{}, "", "echo x"},
		{"guarded", []policy.Decision{policy.Allowed}, policy.Rules{Ask: []string{"guarded"}}, "", "asks"},
		{"guarded", []policy.Decision{policy.Allowed}, policy.Rules{Deny: []string{"guarded"}}, "", "Denied"},
		{"guarded", []policy.Decision{policy.Allowed}, policy.Rules{}, policy.Plan, "Denied"},
		{"echo", []policy.Decision{policy.Asked, policy.Allowed}, policy.Rules{}, policy.All, "asks"},
		{"echo", []policy.Decision{policy.Denied, policy.Allowed}, policy.Rules{}, policy.All, "Denied"},
		{"echo", []policy.Decision{"maybe"}, policy.Rules{}, policy.All, "none of allow, ask and deny"},
	} {
		m := modeltest.Script(reply(call(c.tool, `{"text":"x"}`)), done)
		agent := pawl.Agent{Model: m, Rules: c.rules, Mode: c.mode, Tools: []tool.Tool{echo("echo"), echo("guarded", tool.NeedsApproval)}}
		for _, decision := range c.decisions {
			agent.Hooks = append(agent.Hooks, hook.Hook{BeforeTool: func(_ context.Context, c *hook.Call) error { c.Decision = decision; return nil }})
		}
		if p := newWorld(t).start(agent); c.want == "asks" {
			p.run(event.Waiting)
		} else {
			p.run(event.Completed)
			contains(t, history(m), c.want)
		}
	}
}

func TestAHookSeesTheArgumentsThatAPersonEdited(t *testing.T) {
	m := modeltest.Script(reply(call("guarded", `{"text":"x"}`)), done)
	p := hooked(t, m, hook.Hook{BeforeTool: func(_ context.Context, c *hook.Call) error {
		if strings.Contains(string(c.Args), "evil") {
			c.Decision = policy.Denied
		}
		return nil
	}})
	check(t, p.Approve(ctx, p.run(event.Waiting).Requests[0].ID, pawl.WithArgs(json.RawMessage(`{"text":"evil"}`))))
	p.wait(p.resume(), event.Completed)
	contains(t, history(m), "Denied")
}

func TestHooksThatFailFailClosed(t *testing.T) {
	broken := errors.New("broken")
	script := func() *modeltest.Model { return modeltest.Script(reply(call("echo", `{"text":"x"}`)), done) }
	for _, h := range []hook.Hook{
		{BeforeStep: func(context.Context, *hook.Step) error { return broken }},
		{BeforeFinish: func(context.Context, *hook.Answer) error { panic(broken) }},
	} {
		contains(t, hooked(t, script(), h).run(event.Failed).Reason, "broken")
	}
	for _, h := range []hook.Hook{
		{BeforeTool: func(context.Context, *hook.Call) error { panic(broken) }},
		{AfterTool: func(context.Context, *hook.Result) error { return broken }},
	} {
		m := script()
		hooked(t, m, h).run(event.Completed)
		contains(t, history(m), "broken")
		equal(t, strings.Contains(history(m), "echo x"), false)
	}
}

func TestAFinishHookSendsBackRewritesAndPauses(t *testing.T) {
	m := modeltest.Script(reply(say("one")), reply(say("two")), reply(say("three")))
	p := hooked(t, m, hook.Hook{Name: "editor", BeforeFinish: func(ctx context.Context, a *hook.Answer) error {
		pawl.Warn(ctx, "I am strict")
		switch previous := tool.SetNote(ctx, "seen", a.Text); a.SentBack {
		case 0:
			a.Feedback = "Again."
		case 1:
			a.Pause, a.Feedback = "ask the boss", "The boss says again."
		default:
			a.Text = previous + " and " + a.Text
		}
		return nil
	}})
	equal(t, p.run(event.Paused).Paused, event.Blocked)
	equal(t, p.wait(p.resume(), event.Completed).Text, "two and three")
	equal(t, history(m), "user: Go.\nassistant: one\nuser: Again.\nassistant: two\nuser: The boss says again.\n")
	equal(t, len(logged[event.TurnWarned](p)), 1)
}

func TestSteeringCallsOffASlowCheck(t *testing.T) {
	g, m := newGate(), modeltest.Script(reply(say("one")), done)
	p := hooked(t, m, hook.Hook{BeforeFinish: func(ctx context.Context, a *hook.Answer) (err error) {
		if a.Text == "one" {
			_, err = g.pass(ctx)
		}
		return err
	}})
	turn := p.prompt("Go.")
	<-g.reached
	check(t, p.session.Steer(ctx, "Also this."))
	equal(t, p.wait(turn, event.Completed).Text, "Done.")
}

func TestADeferredToolIsOfferedOnceItIsLoaded(t *testing.T) {
	m := modeltest.Script(reply(call("find", "")), done)
	start(t, m, echo("rare", tool.Deferred), simple("find", func(ctx context.Context) (string, error) {
		tool.Load(ctx, "rare")
		return "", nil
	})).run(event.Completed)
	equal(t, fmt.Sprint(len(m.Requests()[0].Tools), len(m.Requests()[1].Tools)), "1 2")
}

func TestAStructuredAnswerIsATypedValue(t *testing.T) {
	type count struct {
		N int `json:"n"`
	}
	m := modeltest.Script(reply(say("Seven.")), reply(say(`{"n": "7"}`)), reply(say("Here:\n```JSON\n{\"n\": 7}\n```\nEnjoy.")))
	p := start(t, m)
	outcome := p.wait(p.prompt("Count.", pawl.WithSchemaOf[count]()), event.Completed)
	var got count
	check(t, outcome.Decode(&got))
	equal(t, fmt.Sprint(got, outcome.Text), `{7}{"n":7}`)

	p = start(t, modeltest.Script(done))
	_, err := p.session.Prompt(ctx, "Count.", pawl.WithSchema(json.RawMessage(`{"$ref":"https://example.com/s"}`)))
	is(t, err, pawl.ErrInvalid)
	outcome = p.wait(p.prompt("Count.", pawl.WithSchemaOf[count]()), event.Failed)
	contains(t, outcome.Decode(&got).Error(), "none of 4 answers")
}

func TestAModelThatLacksToolsOrVisionWarnsOrFailsWhenStrict(t *testing.T) {
	m, picture := modeltest.Script(done), pawl.WithFiles(event.File{Name: "a.png", Type: "image/png", Data: []byte("x")})
	agent := pawl.Agent{Model: model.WithInfo(m, model.Info{NoTools: true, NoVision: true}), Tools: []tool.Tool{echo("echo")}}
	p := newWorld(t).start(agent)
	p.wait(p.prompt("Look.", picture), event.Completed)
	equal(t, len(m.Requests()[0].Tools), 0)
	contains(t, history(m), "a.png is left out")
	equal(t, len(logged[event.TurnWarned](p)), 2)

	agent.Strict, agent.Tools = true, nil
	w := newWorld(t)
	_, err := w.start(agent).session.Prompt(ctx, "Look.", picture)
	is(t, err, pawl.ErrInvalid)

	p = w.start(pawl.Agent{Model: m})
	p.wait(p.prompt("Look.", picture), event.Completed)
	contains(t, w.start(agent).run(event.Failed).Reason, "cannot look at images")
}
