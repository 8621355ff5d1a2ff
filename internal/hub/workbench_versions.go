package hub

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/internal/workbench"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

const (
	lookEvery = 500 * time.Millisecond
	// Files are taken once they have been left alone for a time. A model takes longer from one file to the next than an editor does.
	settle, settleInTurn = time.Second, 15 * time.Second
)

// FollowWorkbench takes up the changes to a workbench's files until ctx ends, and sends it at first and whenever it differs.
func (h *Hub) FollowWorkbench(ctx context.Context, c access.Caller, id string, send func(resource.Workbench) error) error {
	for sent := (resource.Workbench{}); ; {
		b, err := h.Workbench(ctx, c, id) // each time, since an update moves a plugin's files
		if err != nil {
			return err
		}
		failure := h.look(ctx, b)
		now, err := h.ViewWorkbench(ctx, b)
		if failure != nil {
			now.Problem = failure.Error()
		}
		if err == nil && now != sent {
			sent, err = now, send(now)
		}
		if err != nil {
			return err
		}
		if err := sleep.For(ctx, lookEvery); err != nil {
			return err
		}
	}
}

// look takes up a change, if there is one and it seems to be complete.
func (h *Hub) look(ctx context.Context, b Bench) error {
	history, err := h.Benches.History(ctx, b.ID())
	stamp, written := b.Stamp()
	if err != nil || stamp == history.Stamp {
		return err
	}
	if quiet := time.Since(written); history.Live != 0 && (quiet < settle || quiet < settleInTurn && h.isWorkedOn(ctx, b)) {
		return nil
	}
	return h.offer(ctx, b, false)
}

func (h *Hub) isWorkedOn(ctx context.Context, b Bench) bool {
	q := backend.Query{Scope: backend.Scope{All: b.Project() == "", Projects: []string{b.Project()}}, Status: event.Running, Limit: 50}
	running, _, _ := h.DB.Page(ctx, q) // at worst a change is taken early
	return slices.ContainsFunc(running, func(s store.Session) bool { return within(s.Settings.Dir, b.Dir) })
}

// CheckWorkbench takes up a workbench's files now, even if they were refused before.
func (h *Hub) CheckWorkbench(ctx context.Context, b Bench) error { return h.offer(ctx, b, true) }

func (h *Hub) offer(ctx context.Context, b Bench, again bool) error {
	hides, err := h.hider(ctx, b)
	if err != nil {
		return err
	}
	history, err := h.Benches.Offer(ctx, workbench.Offer{Folder: b.Folder, Hides: hides, Again: again, Try: func(v workbench.Version) error {
		if v.Run == "" {
			_, err := h.settingsOf(ctx, b, b.Agent)
			return err
		}
		l, err := h.launch(ctx, b, v)
		if err != nil {
			return err
		}
		return l.Probe(ctx)
	}})
	if err == nil {
		h.complain(ctx, b, history)
	}
	return err
}

// complain leaves the problem where the agent can read it, or takes the last one away. A read-only folder goes without.
func (h *Hub) complain(ctx context.Context, b Bench, history workbench.History) {
	w, err := h.workspaceOf(ctx, b)
	if err != nil {
		return
	}
	defer w.Close()
	path := filepath.Join(b.Dir, workbench.ProblemFile)
	if info, err := w.Lstat(path); b.Plugin != "" || err == nil && !info.Mode().IsRegular() {
		return // a link would have another file replaced
	}
	if history.Problem == "" {
		_ = w.Delete(path)
	} else {
		_, _ = w.Write(resource.Upload{Path: path, Data: workbench.Complaint(history.Digest, history.Problem)})
	}
}

// RollBackWorkbench makes a kept version live. The files are looked at first, so that only a later change ends that.
func (h *Hub) RollBackWorkbench(ctx context.Context, b Bench, version int) error {
	if err := h.offer(ctx, b, false); err != nil {
		return err
	}
	history, err := h.Benches.Rollback(ctx, b.ID(), version)
	if err == nil {
		h.complain(ctx, b, history)
	}
	return err
}

// ReportWorkbench is [workbench.Shelf.Report].
func (h *Hub) ReportWorkbench(ctx context.Context, b Bench, r resource.WorkbenchReport) error {
	history, err := h.Benches.Report(ctx, b.ID(), r.Version, r.Problem)
	if err == nil && r.Problem != "" {
		h.complain(ctx, b, history)
	}
	return err
}

// CallWorkbench passes a call to the process of the live version.
func (h *Hub) CallWorkbench(ctx context.Context, b Bench, call workbench.RouteCall) (a workbench.RouteAnswer, _ error) {
	history, err := h.Benches.History(ctx, b.ID())
	live := history.Version(history.Live)
	if err != nil {
		return a, err
	}
	if live == nil || live.Run == "" {
		return a, resource.Conflictf(`the workbench has no live version with routes: those need a "run" in workbench.json`)
	}
	l, err := h.launch(ctx, b, *live)
	if err != nil {
		return a, err
	}
	if a, err = h.Benches.Call(ctx, b.ID(), l, call); errors.Is(err, workbench.ErrBusy) {
		return a, resource.Problemf(http.StatusTooManyRequests, "workbench_busy", "%v", err)
	}
	if err != nil {
		return a, resource.Problemf(http.StatusFailedDependency, "workbench_process", "%s: %v", live.Run, err)
	}
	return a, nil
}

// launch bounds a version's process, whoever is viewing. Its author may have had a stricter mode and sandbox than the
// server's, so it gets what a command has in every mode: to read, with no network. For more, a person must have granted it.
func (h *Hub) launch(ctx context.Context, b Bench, v workbench.Version) (l workbench.Launch, _ error) {
	s, err := h.settingsOf(ctx, b, b.Agent)
	if err != nil {
		return l, err
	}
	w, err := h.Workspace(ctx, store.Session{Settings: s})
	if err != nil {
		return l, err
	}
	w.Close()
	granted, err := h.mayRun(ctx, b, s, v.Run)
	if err != nil {
		return l, err
	}
	dir, err := filepath.EvalSymlinks(h.Benches.Dir(b.ID(), v))
	if err != nil {
		return l, err
	}
	p := w.policy
	p.Mode = policy.Mode(s.Mode)
	p.Sandbox.Protected = append(slices.Clip(p.Sandbox.Protected), dir)
	if !granted {
		p.Mode = policy.Plan
	}
	p.Sandbox.Network, p.Sandbox.Hosts, err = sandbox.ParseNetwork(s.Network)
	return workbench.Launch{
		Command: v.Run, Dir: dir, Project: b.dir, Sandbox: p.ForCommands(),
		Temp: h.Benches.Scratch(b.ID(), "tmp"), Cache: h.Benches.Scratch(b.ID(), "cache"),
	}, err
}

// mayRun refuses a command that the agent could not run unasked, or that nothing would bound.
// One is granted if an allow rule covers it, or if it is a plugin's, which a person installed.
func (h *Hub) mayRun(ctx context.Context, b Bench, s event.Settings, command string) (granted bool, _ error) {
	args, _ := json.Marshal(map[string]string{"command": command})
	verdict, err := h.App.NewSession().Explain(ctx, s, "bash", args)
	switch {
	case err != nil:
		return false, resource.Conflictf("the agent %s cannot run %q: %v", b.Agent, command, err)
	case verdict.Decision == policy.Denied:
		return false, resource.Forbiddenf("the agent %s may not run %q (%s), and so neither may its workbench", b.Agent, command, verdict.By)
	case b.Plugin != "":
		return true, nil
	}
	why := verdict.By
	if verdict.Decision == policy.Allowed {
		s.Mode = string(policy.Ask) // in a looser one, a verdict names no rule
		if verdict, err = h.App.NewSession().Explain(ctx, s, "bash", args); err != nil {
			return false, err
		}
		granted = verdict.Decision == policy.Allowed && strings.HasPrefix(verdict.By, "rule ")
		if granted || s.Sandbox != string(sandbox.Off) {
			return granted, nil
		}
		why = "there is no sandbox"
	}
	return false, resource.Forbiddenf("a workbench of %s cannot run %q unasked (%s). A rule can allow it: bash(%s)", b.Agent, command, why, command)
}

// askAtMost puts a session that a workbench's pages begin in the mode ask: the strictest in which an agent can have written them.
func askAtMost(c access.Caller, s *event.Settings) {
	if ref, ok := workbench.ParseID(c.Workbench()); ok && !ref.IsPlugins() && s.Mode != string(policy.Plan) {
		s.Mode = string(policy.Ask)
	}
}
