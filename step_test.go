package pawl_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
)

func fault(f model.Fault) *model.Error { return &model.Error{Fault: f, Message: "it is " + string(f)} }

func TestFailuresAreRetriedPassedOnPausedOrFailed(t *testing.T) {
	transient, quota, denied := fault(model.Transient), fault(model.Quota), fault(model.Denied)
	later := func(d time.Duration) error { return &model.Error{Fault: model.Transient, RetryAfter: d} }
	for name, c := range map[string]struct {
		first, second []any
		status        event.Status
		asked         string
		least, most   time.Duration
	}{
		"a short outage":        {[]any{transient, errors.New("reset"), done}, nil, event.Completed, "3 0", 750 * time.Millisecond, 1500 * time.Millisecond},
		"a long outage":         {[]any{transient}, nil, event.Paused, "6 0", 7750 * time.Millisecond, 15500 * time.Millisecond},
		"retry after":           {[]any{later(time.Minute), done}, nil, event.Completed, "2 0", time.Minute, 61 * time.Second},
		"retry after hours":     {[]any{later(3 * time.Hour)}, nil, event.Paused, "1 0", 0, 0},
		"a spent quota":         {[]any{quota}, nil, event.Paused, "1 0", 0, 0},
		"a wrong key":           {[]any{denied}, nil, event.Failed, "1 0", 0, 0},
		"an outage, a fallback": {[]any{transient}, []any{done}, event.Completed, "3 1", 750 * time.Millisecond, 1500 * time.Millisecond},
		"a broken fallback":     {[]any{quota}, []any{denied}, event.Paused, "1 1", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				first, second := answers("a/first", c.first...), answers("b/second", c.second...)
				agent := pawl.Agent{Model: first}
				if c.second != nil {
					agent.Fallback = []model.Model{second}
				}
				began := time.Now()
				newWorld(t).start(agent).run(c.status)
				equal(t, fmt.Sprint(len(first.Requests()), len(second.Requests())), c.asked)
				if waited := time.Since(began); waited < c.least || waited > c.most {
					t.Errorf("it waited %s", waited)
				}
			})
		})
	}
}

func TestAPausedTurnResumesWithTheFirstModel(t *testing.T) {
	first, second := answers("a/first", fault(model.Quota), done), answers("b/second", fault(model.Quota))
	p := newWorld(t).start(pawl.Agent{Model: first, Fallback: []model.Model{second}})
	contains(t, p.run(event.Paused).Reason, "it is quota")
	outcome := p.wait(p.resume(), event.Completed)
	equal(t, outcome.Text+outcome.Reason, "Done.")
	equal(t, len(second.Requests()), 1)
}

func TestAWaitThatAProviderAskedForSurvivesACrashButNotACancel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := answers("a/m", &model.Error{Fault: model.Transient, RetryAfter: time.Minute})
		w := newWorld(t)
		p := w.start(pawl.Agent{Model: m})
		p.prompt("Go.")
		synctest.Wait()
		p.crash()
		p = w.start(pawl.Agent{Model: m})
		turn := p.resume()
		time.Sleep(50 * time.Second)
		check(t, p.session.Cancel(ctx))
		p.wait(turn, event.Cancelled)
		equal(t, len(m.Requests()), 1)
	})
}

func TestRefusedReasoningIsDroppedAndTriedOnceMore(t *testing.T) {
	signed := reply(event.Part{Reasoning: "hm", Replay: json.RawMessage(`"sig"`)}, say("First."))
	m := answers("a/m", signed, fault(model.BadReasoning))
	p := start(t, m)
	p.run(event.Completed)
	p.run(event.Failed)
	equal(t, len(m.Requests()), 3)
	equal(t, string(m.Requests()[1].Messages[1].Parts[0].Replay), `"sig"`)
	equal(t, history(m), "user: Go.\nassistant: First.\nuser: Go.\n")
}

func TestARefusedFileIsDroppedAndAcceptedOnesStay(t *testing.T) {
	for _, refusal := range []model.Fault{model.BadFile, model.Invalid} {
		m := answers("a/m", done, fault(refusal), done)
		p := start(t, m)
		p.wait(p.prompt("Look.", pawl.WithFiles(event.File{Name: "good.png"})), event.Completed)
		p.wait(p.prompt("And this.", pawl.WithFiles(event.File{Name: "bad.png"})), event.Completed)
		contains(t, history(m), "Look. file:good.png")
		contains(t, history(m), "[bad.png was left out")
	}
}

func TestRepliesThatAreNoAnswerEndVisibly(t *testing.T) {
	cut := func(parts ...event.Part) model.Reply { return model.Reply{Parts: parts, Stop: event.StopLength} }
	for name, c := range map[string]struct {
		script     []any
		status     event.Status
		text, told string
	}{
		"empty once":       {[]any{reply(), done}, event.Completed, "Done.", "Your reply was empty"},
		"always empty":     {[]any{reply(say(" \n"))}, event.Failed, " \n", "Your reply was empty"},
		"reasoning alone":  {[]any{reply(event.Part{Reasoning: "hm"})}, event.Failed, "", "Your reply was empty"},
		"cut text":         {[]any{cut(say("Do")), reply(say("ne."))}, event.Completed, "Done.", "cut off"},
		"a cut call":       {[]any{cut(call("never", "")), done}, event.Completed, "Done.", "Not run: your reply was cut off"},
		"always cut calls": {[]any{cut(call("never", ""))}, event.Failed, "", "Not run"},
		"a refused call":   {[]any{model.Reply{Parts: []event.Part{call("never", "")}, Stop: event.StopRefused}, done}, event.Failed, "", "Go."},
		"a refusal":        {[]any{model.Reply{Parts: []event.Part{say("No.")}, Stop: event.StopRefused}}, event.Failed, "No.", "Go."},
	} {
		t.Run(name, func(t *testing.T) {
			m := answers("a/m", c.script...)
			p := start(t, m, simple("never", nil))
			outcome := p.run(c.status)
			equal(t, outcome.Text, c.text)
			equal(t, outcome.Reason != "", c.status == event.Failed)
			contains(t, history(m), c.told)
			equal(t, len(logged[event.ToolStarted](p)), 0)
			equal(t, len(m.Requests()) <= 4, true)
		})
	}
}

func TestUsageAddsUpAndAnUnknownPriceShows(t *testing.T) {
	priced, unpriced := reply(), done
	priced.Usage, unpriced.Usage = event.Usage{Input: 10, Output: 1, Cost: 0.25}, event.Usage{Input: 5, CacheRead: 9, Unpriced: true}
	equal(t, start(t, answers("a/m", priced, unpriced)).run(event.Completed).Usage,
		event.Usage{Input: 15, Output: 1, CacheRead: 9, Cost: 0.25, Unpriced: true})
}

func TestAResumedTurnKeepsItsInstructionsAndTheNextGetsTheNew(t *testing.T) {
	w, m := newWorld(t), answers("a/m", fault(model.Quota), done)
	w.start(pawl.Agent{Model: m, Instructions: "old"}).run(event.Paused)
	p := w.start(pawl.Agent{Model: m, Instructions: "new"})
	p.wait(p.resume(), event.Completed)
	p.run(event.Completed)
	p.run(event.Completed)
	var sent []string
	for _, r := range m.Requests() {
		sent = append(sent, r.Instructions)
	}
	equal(t, fmt.Sprint(sent), "[old old new new]")
	equal(t, logged[event.TurnStarted](p)[2].Instructions, nil) // not stored again
}
