package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/files"
)

func exportOf(t tb, s *pawl.Session) string {
	var text strings.Builder
	check(t, s.Export(ctx, &text))
	return text.String()
}

// adopt imports text, and makes it the process's session.
func (p *process) adopt(text string) store.Session {
	p.Helper()
	s, err := p.Import(ctx, strings.NewReader(text), "", event.Settings{})
	check(p, err)
	info, err := s.Info(ctx)
	check(p, err)
	p.session = s
	return info
}

func risky() tool.Tool {
	return simple("risky", func(context.Context) (string, error) { return "42-heron <&>", nil }, tool.NeedsApproval)
}

// approvedTurn has a request, a call and an answer in its log, and then an event from a later release.
func approvedTurn(t tb) (*process, *modeltest.Model) {
	m := modeltest.Script(reply(say("Looking."), call("risky", "{}")), done)
	p := start(t, m, risky())
	check(t, p.Approve(ctx, p.run(event.Waiting).Requests[0].ID, pawl.Always()))
	p.wait(p.resume(), event.Completed)
	last := p.log()[len(p.log())-1]
	last.Seq, last.Data = last.Seq+1, event.Unknown{Name: "from.the.future", JSON: []byte(`{"x":[1.0]}`)}
	check(t, p.db.Append(ctx, store.Batch{Events: []event.Event{last}}))
	return p, m
}

func TestAnImportDiffersFromItsOriginalOnlyInIds(t *testing.T) {
	p, m := approvedTurn(t)
	fork, err := p.session.Fork(ctx, "", 0)
	check(t, err)
	original := exportOf(t, fork)
	ids := regexp.MustCompile(`"[str]_\w{12}"|(?m:^.*session\.created.*$)`)
	for _, saved := range []string{original, "\uFEFF" + strings.ReplaceAll(original, "\n", "\r\n\r\n")} {
		p.adopt(saved)
		contains(t, ids.ReplaceAllString(exportOf(t, p.session), "id"), ids.ReplaceAllString(original, "id"))
		p.run(event.Completed)
		contains(t, history(m), "42-heron <&>")
	}
}

func TestAnExportCutAtAnyLineGoesOnOnlyWhenPrompted(t *testing.T) {
	p, m := approvedTurn(t)
	m.Answer = func(context.Context, *model.Request) (model.Reply, error) { return done, nil }
	var text strings.Builder
	for line := range strings.Lines(exportOf(t, p.session)) {
		text.WriteString(line)
		equal(t, p.adopt(text.String()).Status, event.Idle)
		_, err := p.session.Resume(ctx)
		is(t, err, pawl.ErrNoTurn)
		open, err := p.Requests(ctx)
		check(t, err)
		equal(t, len(open), 0)
		p.run(event.Completed)
	}
}

func TestAWrongExportIsRefusedWholeByItsLine(t *testing.T) {
	p, _ := approvedTurn(t)
	text := exportOf(t, p.session)
	for want, edited := range map[string]string{
		"no events":                       "\n",
		"line 1: this is no event":        "# A transcript",
		"line 2: this is no event":        text[:strings.Index(text, "prompt")+1],
		"line 1: its seq is 2":            text[strings.Index(text, "\n")+1:],
		"its seq is 1":                    text + text,
		"comes before the result":         strings.Replace(text, `"tool.finished"`, `"tool.forgotten"`, 1),
		"line 5: the reply has an empty":  strings.Replace(text, `"args":{}`, `"args":[]`, 1),
		"line 5: a reply comes before an": strings.Replace(text, `"turn.queued"`, `"turn.forgotten"`, 1),
	} {
		_, err := p.Import(ctx, strings.NewReader(edited), "", event.Settings{})
		is(t, err, pawl.ErrInvalid)
		contains(t, err.Error(), want)
	}
	_, err := p.Import(ctx, strings.NewReader(text), "s", event.Settings{})
	is(t, err, store.ErrNameTaken)
	sessions, _ := p.Sessions(ctx, store.Filter{})
	equal(t, len(sessions), 1)
}

func TestAnImportAndItsForksGainNoRights(t *testing.T) {
	p, m := approvedTurn(t)
	check(t, p.session.SetMode(ctx, policy.All, ""))
	head := p.adopt(exportOf(t, p.session)).Seq
	fork, err := p.session.Fork(ctx, "", head-1)
	check(t, err)
	m.Answer = func(context.Context, *model.Request) (model.Reply, error) { return reply(call("risky", "{}")), nil }
	for _, p.session = range []*pawl.Session{p.session, fork} {
		p.run(event.Waiting)
	}
}

func TestAForkOfAForkOfAnImportKeepsWhatItsUserAllowed(t *testing.T) {
	p, m := approvedTurn(t)
	m.Answer = func(context.Context, *model.Request) (model.Reply, error) { return done, nil }
	for range 9 { // the import is longer than its forks will be
		p.run(event.Completed)
	}
	p.adopt(exportOf(t, p.session))
	m.Answer = func(_ context.Context, req *model.Request) (model.Reply, error) {
		if req.Messages[len(req.Messages)-1].Role == model.Result {
			return done, nil
		}
		return reply(call("risky", "{}")), nil
	}
	fork := func(at int64) {
		var err error
		p.session, err = p.session.Fork(ctx, "", at)
		check(t, err)
	}
	fork(1)
	check(t, p.Approve(ctx, p.run(event.Waiting).Requests[0].ID, pawl.Always()))
	p.wait(p.resume(), event.Completed)
	fork(0)
	p.run(event.Completed)

	// In a file, that fork vouches for nothing.
	fork(p.adopt(exportOf(t, p.session)).Seq - 1)
	p.run(event.Waiting)
}

func TestAFamilyIsImportedWholeUnderNewIds(t *testing.T) {
	p := newWorld(t).start(family(cast(map[string][]model.Reply{
		"Go.": {reply(delegate("Child.")), done}, "Child.": {reply(delegate("Grandchild.")), done}, "Grandchild.": {reply(call("risky", "{}")), done},
	}), risky()))
	p.run(event.Waiting)
	original := exportOf(t, p.session)
	p.adopt(original)
	p.adopt(exportOf(t, p.session))
	above := p
	for depth, prompt := range []string{"Child.", "Grandchild."} {
		parent, err := above.session.Info(ctx)
		check(t, err)
		child := above.child(prompt)
		info, err := child.session.Info(ctx)
		check(t, err)
		equal(t, strings.Contains(original, info.ID), false)
		equal(t, info.Status, event.Idle)
		equal(t, info.Settings.Parent.Session, parent.ID)
		equal(t, info.Settings.Parent.Depth, depth+1)
		equal(t, info.Settings.Parent.Turn, above.log()[1].Turn)
		equal(t, child.log()[1].Turn, logged[event.ChildStarted](above)[0].Turn)
		equal(t, logged[event.RequestOpened](child)[0].ID, logged[event.RequestOpened](above)[0].ID+"~")
		above = child
	}
	open, err := p.Requests(ctx)
	check(t, err)
	for _, r := range open {
		contains(t, original, r.ID)
	}
	check(t, p.session.Delete(ctx))
	sessions, _ := p.Sessions(ctx, store.Filter{})
	equal(t, len(sessions), 6)
}

func TestRewindingAnImportLeavesFilesAlone(t *testing.T) {
	w := newWorld(t)
	p := w.start(pawl.Agent{Model: modeltest.Script(reply(call("write", `{"path":"a","content":"x"}`)), done), Tools: []tool.Tool{files.Write()}})
	p.run(event.Completed)
	p.run(event.Completed)
	p.adopt(exportOf(t, p.session))
	for range 2 {
		_, err := p.session.Rewind(ctx, pawl.Rewind{})
		check(t, err)
	}
	_, err := os.Stat(filepath.Join(w.work, "a"))
	check(t, err)
}

func FuzzAnImportIsRefusedOrCanGoOn(f *testing.F) {
	p, m := approvedTurn(f)
	m.Answer = func(context.Context, *model.Request) (model.Reply, error) { return done, nil }
	f.Add(exportOf(f, p.session), []byte{0, 1, 2, 3, 4, 1, 4})
	f.Add(exportOf(f, p.session), []byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13})
	f.Fuzz(func(t *testing.T, text string, order []byte) {
		lines, shuffled := strings.Split(text, "\n"), ""
		for i, n := range order {
			_, rest, _ := strings.Cut(lines[int(n)%len(lines)], ",")
			shuffled += fmt.Sprintf(`{"seq":%d,%s`+"\n", i+1, rest)
		}
		s, err := p.Import(ctx, strings.NewReader(shuffled), "", event.Settings{})
		if errors.Is(err, pawl.ErrInvalid) {
			return
		}
		check(t, err)
		copied := process{Runtime: p.Runtime, tb: t, session: s}
		copied.run(event.Completed)
	})
}
