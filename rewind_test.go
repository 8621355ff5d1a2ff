package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/files"
)

// scribe writes the file that a prompt of the form NAME=TEXT asks for.
func scribe() *modeltest.Model {
	return &modeltest.Model{Answer: func(_ context.Context, req *model.Request) (model.Reply, error) {
		last := req.Messages[len(req.Messages)-1]
		if name, text, ok := strings.Cut(last.Parts[0].Text, "="); ok && last.Role == model.User {
			return reply(write(name, text)), nil
		}
		return done, nil
	}}
}

func (p *process) say(prompts ...string) {
	p.Helper()
	for _, prompt := range prompts {
		p.wait(p.prompt(prompt), event.Completed)
	}
}

func (p *process) rewind(r pawl.Rewind) {
	p.Helper()
	_, err := p.session.Rewind(ctx, r)
	check(p, err)
}

// prompts returns the short things that the user said, as the model last saw them.
func prompts(m *modeltest.Model) (said []string) {
	for line := range strings.Lines(history(m)) {
		if text, ok := strings.CutPrefix(line, "user: "); ok && text[0] != '[' {
			said = append(said, strings.TrimSpace(text))
		}
	}
	return said
}

func TestARewindGoesToAnyTurnAndCanBeUndone(t *testing.T) {
	w, m := newWorld(t), scribe()
	p := w.start(pawl.Agent{Model: m, Tools: []tool.Tool{files.Write()}})
	p.say("a=1", "a=2", "b=3")
	var diff strings.Builder
	_, err := p.session.Diff(ctx, &diff, "2")
	check(t, err)
	contains(t, diff.String(), "-1")

	p.rewind(pawl.Rewind{Turn: "2"})
	equal(t, w.text("a")+w.text("b"), "1(none)")
	p.rewind(pawl.Rewind{Undo: true})
	equal(t, w.text("a")+w.text("b"), "23")
	p.rewind(pawl.Rewind{})
	p.rewind(pawl.Rewind{})
	equal(t, w.text("a")+w.text("b"), "1(none)")

	p = w.start(pawl.Agent{Model: m, Tools: []tool.Tool{files.Write()}})
	p.say("a=4")
	equal(t, fmt.Sprint(prompts(m), w.text("a")), "[a=1 a=4]4")
	for _, r := range []pawl.Rewind{{Undo: true}, {Turn: "3"}, {Turn: "t_nothing"}} {
		_, err := p.session.Rewind(ctx, r)
		is(t, err, pawl.ErrInvalid)
	}
}

func TestFilesAndConversationGoBackApart(t *testing.T) {
	w, m := newWorld(t), scribe()
	p := w.start(pawl.Agent{Model: m, Tools: []tool.Tool{files.Write()}})
	p.say("a=1")
	p.rewind(pawl.Rewind{KeepConversation: true})
	p.wait(p.prompt("Look.", pawl.WithSettings(event.Settings{Mode: "plan"})), event.Completed)
	contains(t, history(m), "Among them: a]")
	check(t, p.session.SetMode(ctx, "edit", ""))
	p.rewind(pawl.Rewind{KeepFiles: true})
	p.say("b=2")
	p.rewind(pawl.Rewind{KeepFiles: true})
	p.say("Well?")
	equal(t, fmt.Sprint(prompts(m), w.text("a")+w.text("b")), "[a=1 Well?](none)2")
}

func TestARewindOverTheUsersChangeNeedsForceAndEvenThenLosesNothing(t *testing.T) {
	w := newWorld(t)
	p := w.start(pawl.Agent{Model: scribe(), Tools: []tool.Tool{files.Write()}})
	p.say("a=1", "b=2")
	check(t, os.WriteFile(filepath.Join(w.work, "a"), []byte("mine"), 0o600))
	_, err := p.session.Rewind(ctx, pawl.Rewind{Turn: "1"})
	changed, _ := errors.AsType[*pawl.ChangedError](err)
	equal(t, filepath.Base(changed.Paths[0])+w.text("b"), "a2")
	equal(t, len(logged[event.SessionRewound](p)), 0)

	p.rewind(pawl.Rewind{Turn: "1", Force: true})
	equal(t, w.text("a"), "(none)")
	p.rewind(pawl.Rewind{Undo: true})
	equal(t, w.text("a"), "mine")
}

func TestWhatACallDidBeforeACrashCanBeRewound(t *testing.T) {
	w, g := newWorld(t), newGate()
	agent := pawl.Agent{Model: modeltest.Script(reply(call("mess", "")), done), Tools: []tool.Tool{simple("mess", func(ctx context.Context) (string, error) {
		_ = os.WriteFile(filepath.Join(w.work, "a"), nil, 0o600)
		return g.pass(ctx)
	})}}
	p := w.start(agent)
	p.prompt("Go.")
	<-g.reached
	p.crash()
	p = w.start(agent)
	_, err := p.session.Rewind(ctx, pawl.Rewind{})
	contains(t, err.Error(), "is interrupted")
	check(t, p.session.Cancel(ctx))
	p.rewind(pawl.Rewind{})
	equal(t, w.text("a"), "(none)")
}

func TestReadOnlyStepsTakeNoCheckpoint(t *testing.T) {
	w := newWorld(t)
	m, look := stepper(2)
	w.start(pawl.Agent{Model: m, Tools: []tool.Tool{look}}).run(event.Completed)
	_, err := os.Stat(filepath.Join(w.home, "checkpoints"))
	is(t, err, os.ErrNotExist)
}

func TestAForkAtAnyEventCanGoOn(t *testing.T) {
	m := scribe()
	p := newWorld(t).start(pawl.Agent{Model: m, Tools: []tool.Tool{files.Write()}, Mode: "ask"})
	request := p.wait(p.prompt("a=1"), event.Waiting).Requests[0]
	check(t, p.Approve(ctx, request.ID))
	p.wait(p.resume(), event.Completed)
	parent := p.log()
	var forks []*pawl.Session
	for _, e := range parent {
		fork, err := p.session.Fork(ctx, "", e.Seq)
		check(t, err)
		forks = append(forks, fork)
	}
	_, err := p.session.Fork(ctx, "s", 0)
	is(t, err, pawl.ErrInvalid)
	_, err = p.session.Fork(ctx, "", int64(len(parent))+1)
	is(t, err, pawl.ErrCursor)
	check(t, p.session.Delete(ctx))

	for i, fork := range forks {
		p.session = fork
		p.say("Well?") // the model refuses a call without a result
		equal(t, len(prompts(m)), min(i, 1)+1)
		equal(t, p.log()[i].Data.Type(), parent[i].Data.Type())
	}
}

func TestAForcedRewindCanBeUndoneInAnyDirectoryAndAfterACrash(t *testing.T) {
	w := newWorld(t)
	agent := pawl.Agent{Model: scribe(), Tools: []tool.Tool{files.Write()}}
	p := w.start(agent)
	p.say("a=1")
	p.wait(p.prompt("b=2", pawl.WithSettings(event.Settings{Dir: t.TempDir()})), event.Completed)
	check(t, os.WriteFile(filepath.Join(w.work, "a"), []byte("mine"), 0o600))
	p.db.around = func(b store.Batch, commit func() error) error {
		if _, ok := b.Events[0].Data.(event.SessionRewound); ok {
			return errCrashed
		}
		return commit()
	}
	_, err := p.session.Rewind(ctx, pawl.Rewind{Turn: "1", Force: true})
	is(t, err, errCrashed)
	equal(t, w.text("a"), "(none)")

	p = w.start(agent)
	p.rewind(pawl.Rewind{Turn: "1", Force: true})
	p.rewind(pawl.Rewind{Undo: true})
	equal(t, w.text("a"), "mine")
}
