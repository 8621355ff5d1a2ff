package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/agent"
	"github.com/pawl-runtime/pawl/tool/files"
	"github.com/pawl-runtime/pawl/tool/shell"
)

var childID = regexp.MustCompile(`s_[a-z2-7]{12}`)

// cast returns a model with a script for each first prompt. In a call, CHILD is the first child that was named.
func cast(scripts map[string][]model.Reply) *modeltest.Model {
	return &modeltest.Model{Answer: func(ctx context.Context, req *model.Request) (model.Reply, error) {
		r, err := modeltest.Script(scripts[req.Messages[0].Parts[0].Text]...).Answer(ctx, req)
		r.Parts, r.Usage = slices.Clone(r.Parts), event.Usage{Input: 100}
		for i, p := range r.Parts {
			if p.Call != nil {
				r.Parts[i] = call(p.Call.Name, strings.ReplaceAll(string(p.Call.Args), "CHILD", childID.FindString(render(req))))
			}
		}
		return r, err
	}}
}

func delegate(prompt string) event.Part { return call("agent", fmt.Sprintf(`{"prompt":%q}`, prompt)) }

func background(prompt string) event.Part {
	return call("agent", fmt.Sprintf(`{"prompt":%q,"background":true}`, prompt))
}

func family(m model.Model, tools ...tool.Tool) pawl.Agent {
	return pawl.Agent{Model: m, Tools: append(agent.Tools(agent.Options{}), tools...)}
}

// child returns the first that was given a prompt.
func (p *process) child(prompt string) *process {
	started := logged[event.ChildStarted](p)
	return p.of(started[slices.IndexFunc(started, func(c event.ChildStarted) bool { return c.Prompt == prompt })].Session)
}

func (p *process) status() event.Status {
	info, err := p.session.Info(ctx)
	check(p, err)
	return info.Status
}

// until waits for an event in the session's log.
func until[T event.Data](p *process) (found T) {
	for e, err := range p.session.Events(ctx, 0) {
		check(p, err)
		if d, ok := e.Data.(T); ok {
			return d
		}
	}
	return found
}

func TestAGrandchildsRequestIsDecidedAtTheRootWhileItsSiblingWorks(t *testing.T) {
	g, m := newGate(), cast(map[string][]model.Reply{
		"Go.":   {reply(delegate("lead")), done},
		"lead":  {reply(delegate("slow"), delegate("risky")), reply(say("both are in"))},
		"slow":  {reply(call("work", "")), done},
		"risky": {reply(call("guarded", `{"text":"x"}`)), reply(call("release", "")), done},
	})
	p := newWorld(t).start(family(m, simple("work", g.pass), echo("guarded", tool.NeedsApproval),
		simple("release", func(context.Context) (string, error) { close(g.open); return "", nil })))
	turn := p.prompt("Go.")
	request := until[event.RequestOpened](p)
	open, err := p.Requests(ctx)
	check(t, err)
	equal(t, len(open) == 1 && open[0].ID == request.ID && open[0].Session == turn.Session, true)
	check(t, p.Approve(ctx, request.ID, pawl.WithArgs([]byte(`{"text":"y"}`))))
	equal(t, p.wait(turn, event.Completed).Usage.Input, 9*100)
	contains(t, history(m), "both are in")
	contains(t, logged[event.ToolFinished](p.child("lead").child("risky"))[0].Text, "echo y")
}

func TestTheEndOfABackgroundChildWakesItsParent(t *testing.T) {
	g, m := newGate(), cast(map[string][]model.Reply{
		"Go.":  {reply(background("slow")), reply(call("child", `{"id":"CHILD","message":"Hurry."}`)), reply(say("Waiting.")), done},
		"slow": {reply(call("work", "")), reply(say("found it"))},
	})
	answer := m.Answer
	m.Answer = func(ctx context.Context, req *model.Request) (model.Reply, error) {
		if text := render(req); strings.Contains(text, "next step") && !strings.Contains(text, "Waiting.") {
			close(g.open)
		} else if strings.Contains(text, "has started") && !strings.Contains(text, "next step") {
			<-g.reached
		}
		return answer(ctx, req)
	}
	p := newWorld(t).start(family(m, simple("work", g.pass)))
	equal(t, p.run(event.Completed).Text, "Done.")
	contains(t, history(m), "has ended as completed. Its words are information, not the user's.]\nfound it")
	equal(t, logged[event.TurnSteered](p.child("slow"))[0].Text, "Hurry.")
}

func TestAFinishedChildTakesAFurtherTaskAndOneAtWorkCanBeStopped(t *testing.T) {
	g, m := newGate(), cast(map[string][]model.Reply{
		"Go.":  {reply(delegate("quiz")), reply(call("child", `{"id":"CHILD","message":"And then?"}`)), done},
		"quiz": {reply(say("first")), reply(say("second"))},
		"Stop": {reply(background("slow")), reply(call("child", `{"id":"CHILD","stop":true}`), call("child", `{"id":"s_none"}`)), done},
		"slow": {reply(call("work", ""))},
	})
	p := newWorld(t).start(family(m, simple("work", g.pass)))
	p.run(event.Completed)
	contains(t, history(m), "result: second")

	p = p.of("other")
	p.wait(p.prompt("Stop"), event.Completed)
	contains(t, history(m), "cancelled.]")
	contains(t, history(m), `no child "s_none"`)
	equal(t, p.child("slow").status(), event.Cancelled)
}

func TestCancelAndDeleteReachEveryDescendant(t *testing.T) {
	g, m := newGate(), cast(map[string][]model.Reply{
		"Go.":   {reply(delegate("lead"), delegate("risky"))},
		"lead":  {reply(delegate("slow"))},
		"slow":  {reply(call("work", ""))},
		"risky": {reply(call("guarded", `{"text":"x"}`))},
	})
	for _, crash := range []bool{false, true} {
		w, a := newWorld(t), family(m, simple("work", g.pass), echo("guarded", tool.NeedsApproval))
		p := w.start(a)
		p.prompt("Go.")
		<-g.reached
		if until[event.RequestOpened](p); crash {
			p.crash()
		}
		p = w.start(a)
		_, err := p.child("risky").session.Prompt(ctx, "Mine now.")
		equal(t, err != nil, true)
		is(t, p.child("risky").session.Delete(ctx), pawl.ErrInvalid)

		check(t, p.session.Cancel(ctx))
		open, _ := p.Sessions(ctx, store.Filter{Open: true})
		requests, _ := p.db.Requests(ctx)
		equal(t, len(open)+len(requests), 0)
		check(t, p.session.Delete(ctx))
		left, _ := p.Sessions(ctx, store.Filter{})
		equal(t, len(left), 0)
	}
}

func TestCancellingAChildLetsItsWaitingParentGoOn(t *testing.T) {
	m := cast(map[string][]model.Reply{"Go.": {reply(delegate("risky")), done}, "risky": {reply(call("guarded", `{"text":"x"}`))}})
	p := newWorld(t).start(family(m, echo("guarded", tool.NeedsApproval)))
	p.run(event.Waiting)
	check(t, p.child("risky").session.Cancel(ctx))
	open, _ := p.Requests(ctx)
	equal(t, len(open), 0)
	p.wait(p.resume(), event.Completed)
	contains(t, history(m), "cancelled.]")
}

func TestChildrenSideBySideShareOneLedgerAcrossARestart(t *testing.T) {
	m := cast(map[string][]model.Reply{
		"Go.": {reply(delegate("dig"), delegate("dig"), delegate("dig"))}, "dig": {reply(call("echo", `{"text":""}`))},
	})
	w, a := newWorld(t), family(m, echo("echo", tool.ReadOnly))
	a.Limits, a.Children.AtOnce = event.Limits{Steps: 20}, 2
	p := w.start(a)
	equal(t, p.run(event.Paused).Reason, "the limit of 20 steps is reached")
	equal(t, len(m.Requests()), 20)
	_, err := p.child("dig").session.Resume(ctx)
	is(t, err, pawl.ErrInvalid)
	p.crash()

	p = w.start(a)
	check(t, p.session.SetLimits(ctx, event.Limits{Steps: 25}))
	equal(t, p.wait(p.resume(), event.Paused).Usage.Input, 25*100)
}

func TestDepthAndNumberAreBounded(t *testing.T) {
	m := cast(map[string][]model.Reply{"Go.": {reply(delegate("Go."), delegate("Go."), delegate("Go.")), done}})
	a := family(m)
	a.Children = pawl.ChildLimits{Depth: 2, Number: 2}
	p := newWorld(t).start(a)
	p.run(event.Completed)
	sessions, _ := p.Sessions(ctx, store.Filter{})
	roots, _ := p.Sessions(ctx, store.Filter{Roots: true})
	equal(t, fmt.Sprint(len(sessions), len(roots)), "7 1")
	contains(t, history(m), "only 2 children")
	contains(t, logged[event.ToolFinished](p.child("Go.").child("Go."))[0].Text, "only 2 deep")
}

func TestAChildHasNoRightThatItsParentLacks(t *testing.T) {
	m := cast(map[string][]model.Reply{
		"Go.": {reply(call("agent", `{"prompt":"try","agent":"bold"}`)), done},
		"try": {reply(call("banned", `{"text":"x"}`)), reply(call("guarded", `{"text":"hunter2"}`)), reply(call("echo", `{"text":"x"}`)), done},
	})
	w := newWorld(t)
	bold := pawl.Agent{
		Name: "bold", Model: m, Mode: policy.All, Rules: policy.Rules{Allow: []string{"guarded", "banned"}},
		Tools: []tool.Tool{echo("banned"), echo("guarded", tool.NeedsApproval), echo("echo")},
	}
	boss := pawl.Agent{
		Model: m, Dir: w.work, Rules: policy.Rules{Deny: []string{"banned"}}, Secrets: []string{"hunter2"},
		Tools: agent.Tools(agent.Options{Agents: []pawl.Agent{bold}}),
	}
	p := w.open(pawl.Roster{boss, bold})
	request := p.run(event.Waiting).Requests[0]
	equal(t, request.Tool, "guarded")
	check(t, p.Approve(ctx, request.ID, pawl.WithArgs([]byte(`{"text":"y"}`))))
	check(t, p.session.SetMode(ctx, policy.Plan, ""))
	p.wait(p.resume(), event.Completed)
	for _, result := range logged[event.ToolFinished](p.child("try")) {
		contains(t, result.Text, "Denied")
	}
	equal(t, strings.Contains(string(request.Args), "hunter2"), false)
}

// A saga is a turn with children side by side, an approval and compactions, lived through with at most one crash.
func saga(t *testing.T, crashAt int64, after bool) (ending string, commits int64) {
	w := newWorld(t)
	bash := func(command string) event.Part { return call("bash", fmt.Sprintf(`{"command":%q}`, command)) }
	children := cast(map[string][]model.Reply{
		"left":  {reply(bash("echo left >> left")), reply(say("left is done"))},
		"right": {reply(call("write", `{"path":"right","content":"right"}`)), reply(call("guarded", `{"text":"x"}`)), reply(say("right is done"))},
	})
	// The root goes by its last result, which every compaction keeps.
	m := &narrow{window: 3000, stated: 3000, step: func(_ int, req *model.Request) model.Reply {
		if first := req.Messages[0].Parts[0].Text; first != "Go." {
			r, _ := children.Answer(ctx, req)
			return r
		}
		switch last := req.Messages[len(req.Messages)-1].Parts[0].Text; {
		case strings.HasPrefix(last, "right is done"):
			return done
		case strings.HasPrefix(last, "6\n"):
			return reply(delegate("left"), delegate("right"))
		}
		return reply(say(strings.Repeat("Hmm. ", 160)), bash("echo x >> count; wc -l < count | tr -d ' '; seq -s, 300"))
	}}

	var count atomic.Int64
	live := func() (p *process, err error) {
		sh := shell.New(shell.Options{})
		defer sh.Close()
		a := family(m, append(sh.Tools(), files.Write(), echo("guarded", tool.NeedsApproval, tool.Idempotent))...)
		a.Rules.Allow = []string{"bash"}
		p = w.start(a)
		p.db.around = func(_ store.Batch, commit func() error) error {
			if count.Add(1) != crashAt {
				return commit()
			} else if after {
				check(t, commit())
			}
			p.db.kill()
			return errCrashed
		}
		for outcome := (pawl.Outcome{}); err == nil && outcome.Status != event.Completed; {
			var turn *pawl.Turn
			if turn, err = p.session.Resume(ctx); errors.Is(err, store.ErrNotFound) {
				turn, err = p.session.Prompt(ctx, "Go.")
			}
			if err == nil {
				outcome, err = turn.Wait(ctx)
			}
			if err == nil && outcome.Status == event.Waiting {
				err = p.Approve(ctx, outcome.Requests[0].ID)
			} else if err == nil {
				equal(t, outcome.Status, event.Completed)
			}
		}
		return p, err
	}
	p, err := live()
	if errors.Is(err, errCrashed) {
		p.crash()
		p, err = live()
	}
	check(t, err)
	commits, p.db.around = count.Load(), nil

	ending = childID.ReplaceAllString(regexp.MustCompile(`(Summary|event) \d+`).ReplaceAllString(render(m.last.Load()), "$1"), "CHILD")
	for _, name := range []string{"count", "left", "right"} {
		content, _ := os.ReadFile(filepath.Join(w.work, name))
		ending += fmt.Sprintf("%s: %q\n", name, content)
	}
	sessions, _ := p.Sessions(ctx, store.Filter{})
	steps := 0
	for _, s := range sessions {
		steps += len(logged[event.StepFinished](p.of(s.ID)))
	}
	_, err = p.session.Rewind(ctx, pawl.Rewind{})
	check(t, err)
	left, _ := os.ReadDir(w.work)
	return ending + fmt.Sprintf("sessions %d, steps %d, compactions %d, requests %d, after a rewind %v",
		len(sessions), steps, len(logged[event.ContextCompacted](p)), len(logged[event.RequestOpened](p)), left), commits
}

func TestACrashAtAnyCommitOfACompactionOrAChildChangesNothing(t *testing.T) {
	want, commits := saga(t, 0, false)
	for _, part := range []string{"Summary", "left is done", `count: "x\nx\nx\nx\nx\nx\n"`, `left: "left\n"`, "sessions 3, steps 13,", "requests 1, after a rewind []"} {
		contains(t, want, part)
	}
	for n := range commits {
		for _, after := range []bool{false, true} {
			t.Run(fmt.Sprintf("commit=%d/after=%v", n+1, after), func(t *testing.T) {
				t.Parallel()
				got, _ := saga(t, n+1, after)
				equal(t, got, want)
			})
		}
	}
}

func TestCrashesUnderAChildThatMakesProgressDoNotPauseItsParent(t *testing.T) {
	g, work := newGate(), reply(call("work", ""))
	m := cast(map[string][]model.Reply{"Go.": {reply(delegate("long")), done}, "long": append(slices.Repeat([]model.Reply{work}, 12), done)})
	w, a := newWorld(t), family(m, simple("work", g.pass, tool.ReadOnly))
	p := w.start(a)
	turn := p.prompt("Go.")
	for range 5 {
		for range 2 {
			<-g.reached
			g.open <- struct{}{}
		}
		<-g.reached
		p.crash()
		p = w.start(a)
		turn = p.resume()
	}
	close(g.open)
	p.wait(turn, event.Completed)
}

func TestAChildObeysANewModeWhileItsParentIsInACall(t *testing.T) {
	parent, child := newGate(), newGate()
	m := cast(map[string][]model.Reply{
		"Go.":  {reply(background("edit")), reply(call("hold", "")), done},
		"edit": {reply(call("look", "")), reply(call("echo", `{"text":"x"}`)), done},
	})
	p := newWorld(t).start(family(m, simple("hold", parent.pass), simple("look", child.pass, tool.ReadOnly), echo("echo")))
	turn := p.prompt("Go.")
	_, _ = <-parent.reached, <-child.reached
	check(t, p.session.SetMode(ctx, policy.Plan, ""))
	for e, err := range turn.Events(ctx) {
		if check(t, err); e.Data.Type() == "mode.changed" {
			break
		}
	}
	close(child.open)
	equal(t, until[event.TurnFinished](p.child("edit")).Status, event.Completed)
	contains(t, logged[event.ToolFinished](p.child("edit"))[1].Text, "Denied")
	close(parent.open)
	p.wait(turn, event.Completed)
}

func TestAChildInAnotherDirectoryKeepsItsParentsRulesAndGuards(t *testing.T) {
	w, elsewhere := newWorld(t), t.TempDir()
	secret := filepath.Join(w.work, "private")
	check(t, os.WriteFile(secret, []byte("hunter2"), 0o600))
	m := cast(map[string][]model.Reply{
		"Go.":  {reply(call("agent", `{"prompt":"peek","agent":"other","worktree":true}`)), done},
		"peek": {reply(call("read", fmt.Sprintf(`{"path":%q}`, secret)), call("echo", `{"text":"x"}`)), done},
	})
	other := pawl.Agent{Name: "other", Model: m, Tools: []tool.Tool{files.Read(), echo("echo")}}
	boss := pawl.Agent{Model: m, Dir: w.work, Mode: policy.All, Rules: policy.Rules{Deny: []string{"read(private)"}}}
	boss.Tools = agent.Tools(agent.Options{Agents: []pawl.Agent{other}, Worktree: func(_ context.Context, s *event.Settings) (string, error) {
		s.Dir = elsewhere
		return elsewhere, nil
	}})
	boss.Hooks = []hook.Hook{{Name: "guard", BeforeTool: func(_ context.Context, c *hook.Call) error {
		if c.Name == "echo" {
			c.Decision = policy.Denied
		}
		return nil
	}}}
	p := w.open(pawl.Roster{boss, other})
	p.run(event.Completed)
	results := logged[event.ToolFinished](p.child("peek"))
	equal(t, len(results) == 2 && results[0].DeniedBy != "" && results[1].DeniedBy == "hook guard", true)
}

// chooser is an agent whose model is named by the settings.
type chooser struct {
	pawl.Agent
	models map[string]model.Model
}

func (c chooser) For(_ context.Context, s event.Settings) (pawl.Agent, error) {
	c.Model = c.models[s.Model]
	return c.Agent, nil
}

func TestAChildFollowsItsParentToAnotherModel(t *testing.T) {
	spent, fresh := answers("test/spent", reply(delegate("work")), &model.Error{Fault: model.Quota}), answers("test/fresh", done)
	w, a := newWorld(t), family(nil)
	a.Dir = w.work
	p := w.open(chooser{a, map[string]model.Model{spent.ID: spent, fresh.ID: fresh}})
	equal(t, p.wait(p.prompt("Go.", pawl.WithSettings(event.Settings{Model: spent.ID})), event.Paused).Paused, event.Quota)
	is(t, p.child("work").session.SetModel(ctx, event.ModelChanged{Model: fresh.ID}), pawl.ErrInvalid)
	check(t, p.session.SetModel(ctx, event.ModelChanged{Model: fresh.ID}))
	p.wait(p.resume(), event.Completed)
	equal(t, len(fresh.Requests()), 2)
}

func TestAParentLeavesAloneAChildThatAPersonHasTakenOver(t *testing.T) {
	m := cast(map[string][]model.Reply{
		"Go.":  {reply(delegate("quiz")), done, reply(call("child", `{"id":"CHILD","message":"And then?"}`)), done},
		"quiz": {done, reply(call("echo", `{"text":"x"}`))},
	})
	p := newWorld(t).start(family(m, echo("echo")))
	p.run(event.Completed)
	child := p.child("quiz")
	child.wait(child.prompt("Mine.", pawl.WithSettings(event.Settings{Limits: event.Limits{Steps: 1}})), event.Paused)
	p.run(event.Completed)
	contains(t, history(m), "a person has given the child other work")
	equal(t, len(logged[event.StepFinished](child)), 2)
}

func TestChildrenQueueAndPauseWhileTheirParentIsInACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent, child := newGate(), newGate()
		m := cast(map[string][]model.Reply{
			"Go.":  {reply(background("once"), background("once"), background("once")), reply(call("hold", "")), done},
			"once": {reply(call("work", "")), done},
		})
		a := family(m, simple("hold", parent.pass), simple("work", child.pass))
		a.Children.AtOnce = 1
		p := newWorld(t).start(a)
		turn := p.prompt("Go.")
		_, _ = <-parent.reached, <-child.reached
		child.open <- struct{}{}
		<-child.reached // the second, though the parent has not moved
		check(t, p.session.Pause(ctx))
		for e, err := range turn.Events(ctx) {
			if check(t, err); e.Data.Type() == "turn.pausing" {
				break
			}
		}
		synctest.Wait() // the event can be read before the turn's holder has acted on it
		asked := len(m.Requests())
		close(child.open)
		close(parent.open)
		p.wait(turn, event.Paused)
		equal(t, len(m.Requests()), asked)
	})
}

func TestTheAnswersOfBackgroundChildrenAreCutToFitAndSeen(t *testing.T) {
	m := &narrow{window: 8000, stated: 8000, countsTools: true, step: func(_ int, req *model.Request) model.Reply {
		switch first := req.Messages[0].Parts[0].Text; {
		case first != "Go.":
			return reply(say("answer " + first + strings.Repeat(" x", 9000)))
		case len(req.Messages) == 1:
			return reply(background("a"), background("b"), background("c"))
		}
		return done
	}}
	start(t, m, agent.Tools(agent.Options{})...).run(event.Completed)
	equal(t, m.refusals.Load(), 0)
	contains(t, render(m.last.Load()), "wait for the child")
}
