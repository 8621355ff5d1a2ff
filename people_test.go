package pawl_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/files"
)

func counter(name string, runs *atomic.Int64, traits ...tool.Trait) tool.Tool {
	return simple(name, func(context.Context) (string, error) {
		runs.Add(1)
		return "counted", nil
	}, traits...)
}

func TestApprovalSurvivesRestartAndCoversOneCall(t *testing.T) {
	var runs atomic.Int64
	same := reply(event.Part{Call: &event.Call{ID: "call_0", Name: "pay"}})
	m := modeltest.Script(same, same, done)
	w, agent := newWorld(t), pawl.Agent{Model: m, Tools: []tool.Tool{counter("pay", &runs, tool.NeedsApproval)}}
	p := w.start(agent)
	first := p.run(event.Waiting).Requests[0]
	p.crash()

	p = w.start(agent)
	equal(t, p.wait(p.resume(), event.Waiting).Requests[0].ID, first.ID)
	is(t, p.Answer(ctx, first.ID, "yes"), pawl.ErrInvalid)
	check(t, p.Approve(ctx, first.ID))
	second := p.wait(p.resume(), event.Waiting).Requests[0]
	equal(t, runs.Load(), 1)

	check(t, p.Deny(ctx, second.ID, "once is enough"))
	is(t, p.Approve(ctx, second.ID), pawl.ErrDecided)
	is(t, p.Approve(ctx, "r_nothing"), store.ErrNotFound)
	p.wait(p.resume(), event.Completed)
	equal(t, runs.Load(), 1)
	contains(t, history(m), "Their reason: once is enough")
}

func TestWhatIsApprovedIsWhatRuns(t *testing.T) {
	got := make(chan string, 1)
	run := tool.New("run", "", func(_ context.Context, in struct{ Command string }) (string, error) {
		got <- in.Command
		return "", nil
	}, tool.NeedsApproval)
	p := start(t, modeltest.Script(reply(call("run", `{"Command":"ls","Command":"rm"}`)), done), run)
	request := p.run(event.Waiting).Requests[0]
	check(t, p.Approve(ctx, request.ID))
	p.wait(p.resume(), event.Completed)
	equal(t, string(request.Args), `{"Command":"`+<-got+`"}`)
}

func TestATurnKeepsTheModeThatItBeganWith(t *testing.T) {
	var runs atomic.Int64
	w := newWorld(t)
	agent := pawl.Agent{Model: modeltest.Script(reply(call("a", ""), call("a", "")), done), Tools: []tool.Tool{counter("a", &runs)}, Mode: policy.Ask}
	p := w.start(agent)
	check(t, p.Approve(ctx, p.run(event.Waiting).Requests[0].ID))
	agent.Mode = policy.All
	p = w.start(agent)
	p.wait(p.resume(), event.Waiting)
	equal(t, runs.Load(), 1)
}

func TestAToolAsksTwiceAndDoesItsEarlierWorkOnce(t *testing.T) {
	var bookings atomic.Int64
	m := modeltest.Script(reply(call("book", "")), done)
	p := start(t, m, simple("book", func(ctx context.Context) (string, error) {
		ticket, err := tool.Once(ctx, "ticket", func() (int64, error) { return bookings.Add(1), nil })
		if err != nil || ticket != 1 {
			return "", errors.Join(err, errors.New("wrong ticket"))
		}
		seat, err := tool.Ask(ctx, "Which?", "aisle", "window")
		if err != nil {
			return "", err
		}
		_, err = tool.Ask(ctx, "Which?")
		if errors.Is(err, tool.ErrWaiting) {
			return "", err
		}
		return seat + ", " + err.Error(), nil
	}))
	question := p.run(event.Waiting).Requests[0]
	equal(t, strings.Join(question.Options, " "), "aisle window")
	is(t, p.Approve(ctx, question.ID), pawl.ErrInvalid)
	check(t, p.Answer(ctx, question.ID, "window"))
	check(t, p.Deny(ctx, p.wait(p.resume(), event.Waiting).Requests[0].ID, ""))
	p.wait(p.resume(), event.Completed)
	contains(t, history(m), "result: window, the user declined to answer")
	equal(t, bookings.Load(), 1)
}

func TestASecondPromptIsRefusedWithTheTurnAndItsState(t *testing.T) {
	w, g := newWorld(t), newGate()
	holder, other := w.start(pawl.Agent{Model: streaming{g}}), w.start(pawl.Agent{Model: streaming{g}})
	turn := holder.prompt("Go.")
	<-g.reached
	refused := func(err error, status event.Status) {
		t.Helper()
		busy, _ := errors.AsType[*pawl.BusyError](err)
		equal(t, *busy, pawl.BusyError{Session: turn.Session, Turn: turn.ID, Status: status})
	}
	_, err := other.session.Prompt(ctx, "Me too.")
	refused(err, event.Running)
	_, err = other.session.Resume(ctx)
	refused(err, event.Running)
	refused(other.session.Delete(ctx), event.Running)
	holder.crash()
	_, err = other.session.Prompt(ctx, "Me too.")
	refused(err, event.Interrupted)
}

func TestSteeringThatRacesWithTheEndIsDelivered(t *testing.T) {
	w, m := newWorld(t), modeltest.Script(done)
	holder, other := w.start(pawl.Agent{Model: m}), w.start(pawl.Agent{Model: m})
	steered := false
	holder.db.around = func(b store.Batch, commit func() error) error {
		if _, ends := b.Events[len(b.Events)-1].Data.(event.TurnFinished); ends && !steered {
			steered = other.session.Steer(ctx, "One more thing.") == nil
		}
		return commit()
	}
	holder.run(event.Completed)
	equal(t, history(m), "user: Go.\nassistant: Done.\nuser: One more thing.\n")
	equal(t, len(m.Requests()), 2)
	is(t, other.session.Steer(ctx, "Too late."), pawl.ErrNoTurn)
}

func TestCancelKeepsTheTextSoFarAndTheSteering(t *testing.T) {
	w, g, m := newWorld(t), newGate(), modeltest.Script(done)
	holder, other := w.start(pawl.Agent{Model: streaming{g}}), w.start(pawl.Agent{Model: m})
	turn := holder.prompt("Go.")
	<-g.reached
	check(t, other.session.Steer(ctx, "Use tabs."))
	check(t, other.session.Cancel(ctx))
	equal(t, holder.wait(turn, event.Cancelled).Text, "Half ")
	is(t, other.session.Cancel(ctx), pawl.ErrNoTurn)

	other.wait(other.prompt("Next."), event.Completed)
	contains(t, history(m), "assistant: Half \nuser: [The user cancelled")
	contains(t, history(m), "user: Use tabs.\nuser: Next.\n")
}

func TestCancelNeedsNoHolderAndClosesRequests(t *testing.T) {
	var runs atomic.Int64
	m := modeltest.Script(reply(call("pay", ""), call("pay", "")), done)
	p := start(t, m, counter("pay", &runs, tool.NeedsApproval))
	request := p.run(event.Waiting).Requests[0]
	check(t, p.session.Cancel(ctx))
	is(t, p.Approve(ctx, request.ID), pawl.ErrDecided)
	p.wait(p.resume(), event.Cancelled)
	p.run(event.Completed)
	equal(t, runs.Load(), 0)
	equal(t, strings.Count(history(m), "result: Not run"), 2)
}

func TestBadInputIsRefusedAndNothingIsStored(t *testing.T) {
	p := start(t, modeltest.Script(done))
	prompt := func(session, text string, s event.Settings) error {
		_, err := p.Session(session).Prompt(ctx, text, pawl.WithSettings(s))
		return err
	}
	for want, err := range map[string]error{
		"is empty":          prompt("s", " \n", event.Settings{}),
		"8 MiB":             prompt("s", strings.Repeat("x", pawl.MaxPrompt+1), event.Settings{}),
		"on one line":       prompt("a\nb", "Go.", event.Settings{}),
		"unknown mode":      prompt("s", "Go.", event.Settings{Mode: "yolo"}),
		"unknown effort":    prompt("s", "Go.", event.Settings{Effort: "extreme"}),
		"working directory": prompt("s", "Go.", event.Settings{Dir: "/no/such/dir"}),
		"one fixed agent":   prompt("s", "Go.", event.Settings{Model: "a/b"}),
		"belongs to":        prompt("s", "Go.", event.Settings{Agent: "another"}),
	} {
		is(t, err, pawl.ErrInvalid)
		contains(t, err.Error(), want)
	}
	sessions, err := p.Sessions(ctx, store.Filter{})
	check(t, err)
	equal(t, len(sessions), 0)
}

func TestOpenRefusesAnAgentThatCannotRun(t *testing.T) {
	m, a := modeltest.Script(done), simple("a", nil)
	for want, agent := range map[string]pawl.Agent{
		"lacks a model": {},
		"two tools":     {Model: m, Tools: []tool.Tool{a, a}},
		"a name is":     {Model: m, Tools: []tool.Tool{simple("a.b", nil)}},
	} {
		_, err := pawl.Open(ctx, nil, agent)
		contains(t, err.Error(), want)
	}
}

func TestAnApprovalIsAskedForAgainIfThePathNowLeadsElsewhere(t *testing.T) {
	w, outside := newWorld(t), t.TempDir()
	m := modeltest.Script(reply(call("write", `{"path":"sub/a","content":""}`)), done)
	p := w.start(pawl.Agent{Model: m, Tools: []tool.Tool{files.Write()}, Mode: policy.Ask})
	check(t, p.Approve(ctx, p.run(event.Waiting).Requests[0].ID))
	check(t, os.Symlink(outside, filepath.Join(w.work, "sub")))
	contains(t, p.wait(p.resume(), event.Waiting).Requests[0].Paths[0], filepath.Base(outside))
}

type cancellable struct {
	tool.Tool
	cancels *atomic.Int64
}

func (c cancellable) Cancel(context.Context) error {
	c.cancels.Add(1)
	return nil
}

func TestCancelStopsWorkEvenIfItCannotBeRecordedOrTheAgentIsAnother(t *testing.T) {
	var cancels atomic.Int64
	w := newWorld(t)
	agent := pawl.Agent{Model: modeltest.Script(reply(call("a", ""))), Tools: []tool.Tool{cancellable{simple("a", nil, tool.NeedsApproval), &cancels}}}
	p := w.start(agent)
	p.run(event.Waiting)
	p.db.kill()
	is(t, p.session.Cancel(ctx), errCrashed)
	equal(t, cancels.Load(), 1)
	agent.Name = "another"
	check(t, w.start(agent).session.Cancel(ctx))
	equal(t, cancels.Load(), 2)
}
