package app

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/private"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/memory"
)

const agentScope, projectScope, userScope = "agent", "project", "user"

// scopes keeps an agent's notes inside the project, since any project can define an agent of any name.
func (a *App) scopes(project *config.Project, agent string) (m memory.Memory) {
	paths := a.known().notes
	if agent != "" {
		m = append(m, memory.Scope{Name: agentScope, Dir: paths.ProjectNotes(project.Root, strings.ToLower(agent))})
	}
	return append(m, memory.Scope{Name: projectScope, Dir: paths.ProjectNotes(project.Root, "")}, memory.Scope{Name: userScope, Dir: paths.UserNotes()})
}

// Memory returns the notes that hold in a directory, with those of a named agent if one is given.
func (a *App) Memory(dir, agent string) (memory.Memory, error) {
	if err := a.refresh(a.life); err != nil {
		return nil, err
	}
	project, c, err := a.projectConfig(event.Settings{Dir: dir})
	if err == nil && agent != "" {
		_, err = findNamed(a.namedAgents(project, c), agent)
	}
	return a.scopes(project, agent), err
}

// Remember saves a person's note, without the secrets that a turn in the directory would have.
func (a *App) Remember(ctx context.Context, m memory.Memory, dir, agent string, n memory.Note) (memory.Note, error) {
	s := event.Settings{Dir: dir, Agent: strings.TrimSuffix(AgentName+"/"+agent, "/")}
	found, err := a.For(ctx, s)
	if err != nil {
		return n, err
	}
	n.Description, n.Text = redact.String(n.Description, found.Secrets), redact.String(n.Text, found.Secrets)
	err = a.guardNotes(func() (err error) {
		n, err = m.Save(n)
		return err
	})
	return n, err
}

// Forget removes a note.
func (a *App) Forget(m memory.Memory, id string) error {
	return a.guardNotes(func() error { return m.Forget(id) })
}

// sharedNotes is the tool of notes that other machines change too.
type sharedNotes struct {
	tool.Tool
	tool.Inspector
	app *App
}

func (t sharedNotes) Run(ctx context.Context, args json.RawMessage) (result tool.Result, err error) {
	run := func() (err error) {
		result, err = t.Tool.Run(ctx, args)
		return err
	}
	if !t.Inspect(ctx, args).Harmless {
		err = t.app.guardNotes(run)
	} else if err = t.app.refresh(ctx); err == nil {
		err = run()
	}
	return result, err
}

func (a *App) notesTool(m memory.Memory) tool.Tool {
	t := m.Tool()
	if a.shared == nil {
		return t
	}
	return sharedNotes{t, t.(tool.Inspector), a}
}

func (a *App) learning(m memory.Memory, with model.Model) hook.Hook {
	h := m.Learn(with)
	learn := h.BeforeFinish
	h.BeforeFinish = func(ctx context.Context, answer *hook.Answer) error {
		return learn(private.WithGuard(ctx, a.guardNotes), answer)
	}
	return h
}

func (a *App) addMemory(ctx context.Context, b *assembly) error {
	c, s := b.config.Memory, b.settings
	if !c.IsOn() || b.named.allows != nil && !b.named.allows("memory") {
		return nil
	}
	m := a.scopes(b.project, b.named.name)
	if s.Owner.Project != "" || s.Owner.Key != "" {
		m = m[:len(m)-1] // the home's owner's notes are not for a team, nor for whoever has a key
	}
	for i, scope := range m {
		m[i].ReadOnly = a.options.Ephemeral || InEval(s) || s.Sandbox == string(sandbox.ReadOnly) ||
			scope.Name == userScope && !c.WritesUser() || scope.Name != agentScope && s.Parent.Session != ""
	}
	b.Tools = append(b.Tools, a.notesTool(m))
	if !b.running {
		return nil
	}
	index, err := m.Index()
	a.warn(err)
	b.sections = append(b.sections, index)
	if !c.Learns() || IsScript(s) || InEval(s) || s.Parent.Session != "" || !savesUnasked(b.Rules, m[0].Name) {
		return nil
	}
	with, err := a.sideModel(ctx, b, c.Model)
	if err != nil {
		a.warn(b.config.Blame(err, "memory", "model"))
		return nil
	}
	b.Hooks = append(b.Hooks, a.learning(m, with))
	return nil
}

// savesUnasked reports whether the rules leave a scope open. Learning is no call, so nobody can be asked about it.
func savesUnasked(rules policy.Rules, scope string) bool {
	verdict := policy.Policy{Mode: policy.All, Rules: rules}.Judge("memory", 0, tool.Intent{Subject: "save " + scope + "/*"})
	return verdict.Decision == policy.Allowed
}
