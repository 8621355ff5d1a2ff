package pawl_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
)

// TestAnyInterleavingKeepsThePromise runs two processes on one store, in virtual
// time. Every effect stops until the test lets it go, so the order of all that
// happens follows from the seed. Try others with -rapid.seed and -rapid.checks.
func TestAnyInterleavingKeepsThePromise(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		check(t, seed.Value.Set("20260101"))
		check(t, flag.Set("rapid.steps", "60"))
	}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s := &simulation{world: newWorld(t), runs: map[string]int{}}
			s.model = &modeltest.Model{Answer: s.answer}
			s.processes = [2]*process{s.start(s.agent()), s.start(s.agent())}
			actions := map[string]func(*rapid.T){
				"prompt": s.prompt, "steer": s.steer, "decide": s.decide, "cancel": s.cancel,
				"pause": s.pause, "cancel a child": s.cancelChild,
				"crash": s.crash, "expire": s.expire, "resume": s.resume, "resume too": s.resume,
				"tick": func(*rapid.T) { time.Sleep(300 * time.Millisecond) },
				"":     func(*rapid.T) { synctest.Wait() },
			}
			for i := range 7 { // work must outweigh trouble, or no turn would get far
				actions[fmt.Sprint("go on ", i)] = s.goOn
			}
			t.Repeat(actions)
			s.finish(t)
			s.verify(t)
		})
	})
}

type simulation struct {
	*world
	model     *modeltest.Model
	processes [2]*process
	said      []string // the prompts and steering that were acknowledged

	mu      sync.Mutex
	stopped []chan int     // effects that wait to be told how to end
	runs    map[string]int // by session-wide name of the call
}

func (s *simulation) stop(ctx context.Context) (int, error) {
	how := make(chan int, 1)
	s.mu.Lock()
	s.stopped = append(s.stopped, how)
	s.mu.Unlock()
	select {
	case n := <-how:
		return n, nil
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stopped = slices.DeleteFunc(s.stopped, func(c chan int) bool { return c == how })
		return 0, context.Cause(ctx)
	}
}

func (s *simulation) answer(ctx context.Context, req *model.Request) (model.Reply, error) {
	n, err := s.stop(ctx)
	use := func(names ...string) (r model.Reply) {
		for i, name := range names {
			r.Parts = append(r.Parts, call(name, fmt.Sprintf(`{"Mark":"%s.%d.%d"}`, req.Session, len(req.Messages), i)))
		}
		return r
	}
	switch n {
	case 1:
		return model.Reply{}, &model.Error{Fault: model.Transient}
	case 2:
		return model.Reply{}, &model.Error{Fault: model.Quota}
	}
	return []model.Reply{done, done, done, use("plain"), use("guarded"), use("look", "look", "plain"),
		use("asks", "look"), use("plain", "guarded", "asks"), reply(), use("child", "child"), use("helper", "guarded")}[n], err
}

func (s *simulation) agent() pawl.Agent {
	agent := pawl.Agent{Model: s.model}
	for name, traits := range map[string]tool.Trait{"plain": 0, "guarded": tool.NeedsApproval, "look": tool.ReadOnly, "asks": tool.ReadOnly,
		"child": tool.ReadOnly, "helper": tool.ReadOnly} {
		agent.Tools = append(agent.Tools, tool.New(name, "", func(ctx context.Context, in struct{ Mark string }) (string, error) {
			switch name {
			case "asks":
				return tool.Ask(ctx, "Well?")
			case "child", "helper":
				child, err := pawl.Delegate(ctx, pawl.Task{Prompt: in.Mark})
				if err == nil && name == "child" {
					_, err = pawl.Await(ctx, child)
				}
				return child, err
			}
			s.mu.Lock()
			s.runs[fmt.Sprintf(`%s{"Mark":%q}`, name, in.Mark)]++
			s.mu.Unlock()
			_, err := s.stop(ctx)
			return "ran", err
		}, traits))
	}
	return agent
}

func (s *simulation) any(t *rapid.T) *process {
	return s.processes[rapid.IntRange(0, 1).Draw(t, "process")]
}

// accepted reports whether an input was acknowledged, and fails on a refusal that has no good reason.
func accepted(t *rapid.T, err error) bool {
	if _, busy := errors.AsType[*pawl.BusyError](err); !busy && !errors.Is(err, pawl.ErrNoTurn) &&
		!errors.Is(err, store.ErrNotFound) && !errors.Is(err, context.DeadlineExceeded) {
		check(t, err)
	}
	return err == nil
}

func (s *simulation) speak(t *rapid.T, send func(text string) error) {
	if text := fmt.Sprintf("<%d>", len(s.said)); accepted(t, send(text)) {
		s.said = append(s.said, text)
	}
}

func (s *simulation) prompt(t *rapid.T) {
	s.speak(t, func(text string) error {
		_, err := s.any(t).session.Prompt(ctx, text)
		return err
	})
}

func (s *simulation) steer(t *rapid.T) {
	s.speak(t, func(text string) error { return s.any(t).session.Steer(ctx, text) })
}

func (s *simulation) decide(t *rapid.T) {
	s.resolve(t, s.any(t), rapid.IntRange(0, 2).Draw(t, "deny") == 2)
}

func (s *simulation) resolve(t *rapid.T, p *process, deny bool) {
	switch open, err := p.Requests(ctx); {
	case len(open) == 0:
		check(t, err)
	case deny:
		check(t, p.Deny(ctx, open[0].ID, ""))
	case open[0].Kind == event.Approval:
		check(t, p.Approve(ctx, open[0].ID))
	default:
		check(t, p.Answer(ctx, open[0].ID, "Yes."))
	}
}

// cancel does not wait for the holder to hear of it, so that other things can come between.
func (s *simulation) cancel(t *rapid.T) {
	ctx, stop := context.WithTimeout(ctx, time.Millisecond)
	defer stop()
	accepted(t, s.any(t).session.Cancel(ctx))
}

func (s *simulation) pause(t *rapid.T) { accepted(t, s.any(t).session.Pause(ctx)) }

func (s *simulation) cancelChild(t *rapid.T) {
	ctx, stop := context.WithTimeout(ctx, time.Millisecond)
	defer stop()
	p := s.any(t)
	if _, err := p.session.Info(ctx); err != nil {
		return
	}
	if started := logged[event.ChildStarted](p); len(started) > 0 {
		accepted(t, p.Session(started[len(started)-1].Session).Cancel(ctx))
	}
}

func (s *simulation) crash(t *rapid.T) {
	i := rapid.IntRange(0, 1).Draw(t, "process")
	s.processes[i].crash()
	s.processes[i] = s.start(s.agent())
}

// expire lets the other process take over from one that is alive and does not know.
func (s *simulation) expire(t *rapid.T) {
	i := rapid.IntRange(0, 1).Draw(t, "process")
	s.processes[i].db.expire()
	_, err := s.processes[1-i].session.Resume(ctx)
	accepted(t, err)
}

func (s *simulation) resume(t *rapid.T) {
	_, err := s.any(t).session.Resume(ctx)
	accepted(t, err)
}

func (s *simulation) goOn(t *rapid.T) {
	s.release(rapid.IntRange(0, 3).Draw(t, "which"), rapid.SampledFrom([]int{3, 4, 5, 6, 7, 0, 1, 2, 8, 9, 10, 0}).Draw(t, "how"))
}

func (s *simulation) release(which, how int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.stopped) > 0 {
		i := which % len(s.stopped)
		s.stopped[i] <- how
		s.stopped = slices.Delete(s.stopped, i, i+1)
	}
}

// finish brings the latest turn to an end, and then one more, whose request shows the whole conversation.
func (s *simulation) finish(t *rapid.T) {
	p := s.processes[0]
	for round, asked := 0, false; ; round++ {
		if round == 400 {
			t.Fatalf("the session never came to rest: %v", p.log())
		}
		time.Sleep(time.Second)
		synctest.Wait()
		info, _ := p.session.Info(ctx)
		switch {
		case info.Status.Open():
			s.resolve(t, p, false)
			s.release(0, 0)
			synctest.Wait()
			_, err := p.session.Resume(ctx)
			accepted(t, err)
		case asked:
			return
		default:
			p.prompt("Last.")
			asked = true
		}
	}
}

func (s *simulation) verify(t *rapid.T) {
	conversation := history(s.model)
	for _, text := range s.said {
		if n := strings.Count(conversation, text); n != 1 {
			t.Fatalf("%s was delivered %d times:\n%s", text, n, conversation)
		}
	}

	approved, prompts := map[string]bool{}, map[string]bool{}
	sessions, err := s.processes[0].Sessions(ctx, store.Filter{})
	check(t, err)
	for _, info := range sessions {
		if equal(t, info.Status.Open(), false); prompts[info.Title] {
			t.Fatalf("two children were started for %s", info.Title)
		}
		prompts[info.Title] = true
		s.verifyLog(t, s.processes[0].of(info.ID).log(), approved)
	}
	for name, runs := range s.runs {
		if runs > 1 && !strings.HasPrefix(name, "look") || strings.HasPrefix(name, "guarded") && !approved[name] {
			t.Fatalf("%s ran %d times; approved: %v", name, runs, approved[name])
		}
	}
}

func (s *simulation) verifyLog(t *rapid.T, log []event.Event, approved map[string]bool) {
	var (
		open    string // the turn that has not finished
		names   = map[string]string{}
		asked   = map[string]string{} // the call of each open request
		results = map[string]int{}
	)
	for i, e := range log {
		equal(t, e.Seq, int64(i+1))
		if _, queued := e.Data.(event.TurnQueued); queued {
			equal(t, open, "")
			open = e.Turn
		}
		equal(t, e.Turn, open)
		switch d := e.Data.(type) {
		case event.StepFailed:
			equal(t, d.Fault == string(model.Invalid), false) // the model refused the conversation
		case event.StepFinished:
			for _, p := range d.Parts {
				if p.Call != nil {
					names[p.Call.ID] = p.Call.Name + string(p.Call.Args)
				}
			}
		case event.RequestOpened:
			asked[d.ID] = d.Child + d.Call
		case event.RequestResolved:
			equal(t, asked[d.ID] != "", true)
			approved[names[asked[d.ID]]] = d.Decision == event.Approve
			delete(asked, d.ID)
		case event.ToolFinished:
			if results[d.Call]++; !d.Failed && !slices.Contains([]string{"asks", "child", "helper"}, d.Name) {
				equal(t, s.runs[names[d.Call]] > 0, true)
			}
		case event.TurnFinished:
			open = ""
			equal(t, len(asked), 0)
		}
	}
	for id := range names {
		equal(t, results[id], 1)
	}
}
