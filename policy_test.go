package pawl_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/ask"
	"github.com/pawl-runtime/pawl/tool/files"
	"github.com/pawl-runtime/pawl/tool/plan"
)

func write(path, content string) event.Part {
	args, _ := json.Marshal(map[string]string{"path": path, "content": content})
	return call("write", string(args))
}

func (w *world) text(name string) string {
	text, err := os.ReadFile(filepath.Join(w.work, name))
	if err != nil {
		return "(none)"
	}
	return string(text)
}

func TestApprovingAPlanChangesTheMode(t *testing.T) {
	w := newWorld(t)
	m := modeltest.Script(reply(write("early", "")), reply(call("plan", `{"plan":"A"}`)), reply(call("plan", `{"plan":"B"}`)), reply(write("late", "x")), done)
	p := w.start(pawl.Agent{Model: m, Tools: []tool.Tool{files.Write(), plan.New()}, Mode: policy.Plan})
	check(t, p.Deny(ctx, p.run(event.Waiting).Requests[0].ID, "think again"))
	second := p.wait(p.resume(), event.Waiting).Requests[0]
	equal(t, second.Subject, "B")
	is(t, p.Approve(ctx, second.ID, pawl.Always()), pawl.ErrInvalid)
	check(t, p.Approve(ctx, second.ID, pawl.By("ada")))
	p.wait(p.resume(), event.Completed)
	equal(t, w.text("early")+w.text("late"), "(none)x")
	contains(t, history(m), "Plan mode is on")
	equal(t, logged[event.ModeChanged](p)[0], event.ModeChanged{Mode: "edit", By: "ada"})

	p.run(event.Completed)
	equal(t, logged[event.TurnQueued](p)[1].Settings.Mode, "edit")
}

func TestAModeChangeAppliesFromTheNextCall(t *testing.T) {
	var runs atomic.Int64
	w, g := newWorld(t), newGate()
	agent := pawl.Agent{Model: modeltest.Script(reply(call("a", ""), call("b", "")), done), Tools: []tool.Tool{simple("a", g.pass), counter("b", &runs)}}
	holder := w.start(agent)
	turn := holder.prompt("Go.")
	<-g.reached
	check(t, w.start(agent).session.SetMode(ctx, policy.Ask, "ada"))
	close(g.open)
	equal(t, holder.wait(turn, event.Waiting).Requests[0].Tool, "b")
	equal(t, runs.Load(), 0)
}

func TestAlwaysAllowCoversTheSameAgainAndNothingElse(t *testing.T) {
	m := modeltest.Script(reply(write("a", "1")), reply(write("a", "2")), reply(write("b", "3")), done)
	w := newWorld(t)
	agent := pawl.Agent{Model: m, Tools: []tool.Tool{files.Write()}, Mode: policy.Ask}
	p := w.start(agent)
	check(t, p.Approve(ctx, p.run(event.Waiting).Requests[0].ID, pawl.Always()))
	p = w.start(agent)
	equal(t, p.wait(p.resume(), event.Waiting).Requests[0].Subject, "b")
	equal(t, w.text("a"), "2")
	contains(t, logged[event.ToolStarted](p)[1].By, "allow")
}

func TestEditedArgumentsRunAndTheModelIsToldButADenyRuleWins(t *testing.T) {
	w, m := newWorld(t), modeltest.Script(reply(write("a", "1"), write("b", "2")), done)
	p := w.start(pawl.Agent{Model: m, Tools: []tool.Tool{files.Write()}, Mode: policy.Ask, Rules: policy.Rules{Deny: []string{"write(secret)"}}})
	first := p.run(event.Waiting).Requests[0].ID
	is(t, p.Approve(ctx, first, pawl.WithArgs([]byte(`{"path": 7}`))), pawl.ErrInvalid)
	check(t, p.Approve(ctx, first, pawl.WithArgs(write("c", "3").Call.Args)))
	check(t, p.Approve(ctx, p.wait(p.resume(), event.Waiting).Requests[0].ID, pawl.WithArgs(write("secret", "4").Call.Args)))
	p.wait(p.resume(), event.Completed)
	equal(t, w.text("a")+w.text("c")+w.text("secret"), "(none)3(none)")
	contains(t, history(m), `The user changed the arguments. The call ran with: {"content":"3","path":"c"}`)
	contains(t, logged[event.ToolFinished](p)[1].DeniedBy, "write(secret)")
}

func TestAnUnattendedSessionNeverWaits(t *testing.T) {
	var runs atomic.Int64
	m := modeltest.Script(reply(call("pay", ""), call("ask", `{"question":"Well?"}`)), done)
	p := start(t, m, counter("pay", &runs, tool.NeedsApproval), ask.New())
	p.wait(p.prompt("Go.", pawl.WithSettings(event.Settings{Unattended: true})), event.Completed)
	equal(t, runs.Load(), 0)
	contains(t, logged[event.ToolFinished](p)[0].DeniedBy, "unattended")
	contains(t, history(m), "nobody can answer")
}

func TestASessionKeepsTheSandboxThatItBeganWith(t *testing.T) {
	w := newWorld(t)
	m := modeltest.Script(done, reply(call("look", "")), done)
	look := simple("look", func(ctx context.Context) (string, error) {
		return string(tool.CallOf(ctx).Sandbox.Writes) + " " + tool.CallOf(ctx).Sandbox.NetworkText(), nil
	})
	agent := pawl.Agent{Model: m, Tools: []tool.Tool{look}}
	strict := agent
	strict.Sandbox = sandbox.Policy{Writes: sandbox.ReadOnly, Network: sandbox.NetworkHosts, Hosts: []string{"example.com"}}
	w.start(strict).run(event.Completed)
	w.start(agent).run(event.Completed)
	contains(t, history(m), "result: read-only example.com")
}

func TestASecretIsRedactedWhoeverSaysIt(t *testing.T) {
	const secret = "heron 0123456789"
	m := modeltest.Script(reply(call("ask", `{"question":"`+secret+`?"}`)), reply(say("It is "+secret+".")))
	p := newWorld(t).start(pawl.Agent{Model: m, Tools: []tool.Tool{ask.New()}, Instructions: secret, Secrets: []string{secret}})
	request := p.wait(p.prompt(secret), event.Waiting).Requests[0]
	check(t, p.session.Steer(ctx, secret))
	check(t, p.Answer(ctx, request.ID, secret))
	_, live := untilFinished(t, p.resume().Events(ctx), nil)
	equal(t, live, "It is [redacted].")
	log, err := json.Marshal(p.log())
	check(t, err)
	equal(t, strings.Contains(string(log)+history(m), "heron"), false)
}
