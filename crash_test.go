package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/ask"
	"github.com/pawl-runtime/pawl/tool/files"
	"github.com/pawl-runtime/pawl/tool/shell"
)

// A story is one turn that uses every kind of effect, lived through with at most one crash.
type story struct {
	*world
	model   *modeltest.Model
	commits atomic.Int64
	crashAt int64 // the number of the commit
	after   bool  // the commit lands first
	crashed store.Batch

	mu      sync.Mutex
	refunds map[string]bool // by idempotency key, as a payment service keeps them
}

func tell(t *testing.T, crashAt int64, after bool) *story {
	s := &story{world: newWorld(t), crashAt: crashAt, after: after, refunds: map[string]bool{}}
	s.model = modeltest.Script(
		reply(say("Starting."), call("write", `{"path":"a.txt","content":"one\n"}`)),
		reply(call("read", `{"path":"a.txt"}`), call("grep", `{"pattern":"one"}`)),
		// Done twice, this edit and this patch would show.
		reply(call("edit", `{"path":"a.txt","old_string":"one","new_string":"one more"}`), call("nonesuch", `{}`)),
		reply(call("apply_patch", `{"patch":"*** Begin Patch\n*** Add File: b.txt\n+new\n*** Update File: a.txt\n@@\n one more\n+and more\n*** End Patch"}`)),
		reply(call("bash", `{"command":"echo ran >> count; cat a.txt; exit 7"}`)),
		reply(call("ask", `{"question":"How much?"}`), call("refund", `{}`)),
		reply(say("All "), say("done.")))
	for !s.live() { //nolint:revive // each round is a process
	}
	return s
}

// live runs one process, as a user would, and reports whether it saw the turn complete.
func (s *story) live() bool {
	sh := shell.New(shell.Options{})
	defer sh.Close()
	refund := simple("refund", func(ctx context.Context) (string, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refunds[tool.IdempotencyKey(ctx)] = true
		return "refunded", nil
	}, tool.NeedsApproval, tool.Idempotent)
	p := s.start(pawl.Agent{Model: s.model, Tools: append(sh.Tools(),
		files.Read(), files.Write(), files.Edit(), files.ApplyPatch(), files.Grep(), ask.New(), refund)})
	defer p.crash()
	p.db.around = func(b store.Batch, commit func() error) error {
		if s.commits.Add(1) != s.crashAt {
			return commit()
		}
		if s.crashed = b; s.after {
			check(s, commit())
		}
		p.db.kill()
		return errCrashed
	}

	for {
		turn, err := p.session.Resume(ctx)
		if errors.Is(err, store.ErrNotFound) {
			turn, err = p.session.Prompt(ctx, "Do it all.")
		}
		var outcome pawl.Outcome
		if err == nil {
			outcome, err = turn.Wait(ctx)
		}
		for _, r := range outcome.Requests {
			if err == nil {
				err = s.decide(p, r)
			}
		}
		if errors.Is(err, errCrashed) {
			return false
		}
		if check(s, err); outcome.Status != event.Waiting {
			equal(s, outcome.Text, "All done.")
			return true
		}
	}
}

func (s *story) decide(p *process, r event.RequestOpened) error {
	if r.Kind == event.Approval {
		return p.Approve(ctx, r.ID)
	}
	if len(logged[event.TurnSteered](p)) == 0 {
		if err := p.session.Steer(ctx, "Be quick."); err != nil {
			return err
		}
	}
	return p.Answer(ctx, r.ID, "All of it.")
}

// ending is all that a crash must not change.
func (s *story) ending() string {
	text := history(s.model)
	entries, err := os.ReadDir(s.work)
	check(s, err)
	var files strings.Builder
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(s.work, entry.Name()))
		check(s, err)
		fmt.Fprintf(&files, "%s: %q\n", entry.Name(), content)
	}
	text += files.String()
	p := s.start(pawl.Agent{Model: s.model})
	_, err = p.session.Rewind(ctx, pawl.Rewind{})
	check(s, err)
	entries, _ = os.ReadDir(s.work)
	text += fmt.Sprintf("after a rewind: %v\n", entries)
	return text + fmt.Sprintf("refunds %d, replies %d, starts %d, results %d, requests %d\n", len(s.refunds),
		len(logged[event.StepFinished](p)), len(logged[event.ToolStarted](p)),
		len(logged[event.ToolFinished](p)), len(logged[event.RequestOpened](p)))
}

func TestACrashAtAnyCommitChangesNothing(t *testing.T) {
	calm := tell(t, 0, false)
	want := calm.ending()
	for _, part := range []string{`a.txt: "one more\nand more\n"`, `count: "ran\n"`, "[exit code 7]", "All of it.", "user: Be quick.", "refunds 1,", "after a rewind: []"} {
		contains(t, want, part)
	}
	for n := range calm.commits.Load() {
		for _, after := range []bool{false, true} {
			t.Run(fmt.Sprintf("commit=%d/after=%v", n+1, after), func(t *testing.T) {
				t.Parallel()
				s := tell(t, n+1, after)
				equal(t, len(s.crashed.Events) > 0, true)
				equal(t, s.ending(), want)

				// A model is asked again only for a reply that the crash kept out of the log.
				asked := len(calm.model.Requests())
				if !after && slices.ContainsFunc(s.crashed.Events, func(e event.Event) bool { return e.Data.Type() == "step.finished" }) {
					asked++
				}
				equal(t, len(s.model.Requests()), asked)
			})
		}
	}
}

func TestWhatRunsAgainAfterACrashDependsOnItsTraits(t *testing.T) {
	for name, c := range map[string]struct {
		traits   tool.Trait
		rebooted bool
		again    bool
	}{
		"plain":                  {0, false, false},
		"read-only":              {tool.ReadOnly, false, true},
		"idempotent":             {tool.Idempotent, true, true},
		"detached":               {tool.Detached, false, true},
		"detached, records gone": {tool.Detached, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			w, g, keys := newWorld(t), newGate(), make(chan string, 2)
			m := modeltest.Script(reply(call("work", "")), done)
			agent := pawl.Agent{Model: m, Tools: []tool.Tool{simple("work", func(ctx context.Context) (string, error) {
				keys <- tool.IdempotencyKey(ctx)
				return g.pass(ctx)
			}, c.traits)}}
			first := w.start(agent)
			first.prompt("Go.")
			<-g.reached
			first.crash()
			close(g.open)
			if c.rebooted {
				check(t, os.RemoveAll(filepath.Join(w.home, "output")))
			}

			second := w.start(agent)
			second.wait(second.resume(), event.Completed)
			if c.again {
				equal(t, <-keys, <-keys)
				contains(t, history(m), "result: passed")
			} else {
				equal(t, len(keys), 1)
				contains(t, history(m), "The outcome is unknown")
			}
		})
	}
}

func TestATurnThatKeepsTakingItsProcessDownIsPaused(t *testing.T) {
	// Whether its outcome is unknown or it has a real result, the model asks for it again.
	for _, traits := range []tool.Trait{0, tool.Detached} {
		w, g := newWorld(t), newGate()
		var ran sync.Map
		bomb := simple("bomb", func(ctx context.Context) (string, error) {
			if _, again := ran.LoadOrStore(tool.IdempotencyKey(ctx), true); again {
				return "it went off", nil
			}
			return g.pass(ctx)
		}, traits)
		agent := pawl.Agent{Model: modeltest.Script(reply(call("bomb", ""))), Tools: []tool.Tool{bomb}}
		p := w.start(agent)
		turn := p.prompt("Go.")
		for range 4 {
			<-g.reached
			p.crash()
			p = w.start(agent)
			turn = p.resume()
		}
		contains(t, p.wait(turn, event.Paused).Reason, "recovered 3 times")
		equal(t, len(g.reached), 0)

		p.resume() // a person may insist
		<-g.reached
	}
}

func TestAReplyThatWasStreamingLeavesNoTrace(t *testing.T) {
	w, g := newWorld(t), newGate()
	first := w.start(pawl.Agent{Model: streaming{g}})
	turn := first.prompt("Go.")
	<-g.reached
	check(t, first.Close())
	_, err := turn.Wait(ctx)
	is(t, err, pawl.ErrClosed)

	m := modeltest.Script(done)
	second := w.start(pawl.Agent{Model: m})
	second.wait(second.resume(), event.Completed)
	equal(t, history(m), "user: Go.\n")
}

// streaming is a model that stops at a gate in the middle of its reply.
type streaming struct{ gate }

func (streaming) Name() string { return "test/streaming" }

func (s streaming) Generate(ctx context.Context, _ *model.Request, emit func(model.Delta)) (model.Reply, error) {
	emit(model.Delta{Text: "Half "})
	_, err := s.pass(ctx)
	if err == nil {
		emit(model.Delta{Text: "and half."})
	}
	return reply(say("Half and half.")), err
}

func TestOnlyInputsAndChangesToTheWorldWaitForTheDisk(t *testing.T) {
	nothing := func(context.Context) (string, error) { return "", nil }
	p := start(t, modeltest.Script(reply(call("look", "")), reply(call("touch", "")), done),
		simple("look", nothing, tool.ReadOnly), simple("touch", nothing))
	var commits []string
	p.db.around = func(b store.Batch, commit func() error) error {
		var types []string
		for _, e := range b.Events {
			types = append(types, e.Data.Type())
		}
		commits = append(commits, fmt.Sprint(types, b.Sync))
		return commit()
	}
	p.run(event.Completed)
	equal(t, strings.Join(commits, "\n"), `[session.created turn.queued] true
[turn.started step.started] false
[step.finished tool.started] false
[tool.finished step.started] false
[step.finished tool.started] true
[tool.finished step.started] false
[step.finished turn.finished] false`)
}

func TestAHolderThatLostItsLeaseStopsItsEffectAndWritesNothing(t *testing.T) {
	w, g := newWorld(t), newGate()
	agent := pawl.Agent{Model: modeltest.Script(reply(call("work", "")), done), Tools: []tool.Tool{simple("work", g.pass)}}
	old, heir := w.start(agent), w.start(agent)
	turn := old.prompt("Go.")
	<-g.reached
	old.db.expire()
	heir.wait(heir.resume(), event.Completed)
	_, err := turn.Wait(ctx)
	is(t, err, store.ErrFenced)
	equal(t, len(logged[event.ToolFinished](heir)), 1)
}
