package app

import (
	"context"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/memory"
)

const agentScope, projectScope, userScope = "agent", "project", "user"

// scopes keeps an agent's notes inside the project, since any project can define an agent of any name.
func (a *App) scopes(project *config.Project, agent string) (m memory.Memory) {
	if agent != "" {
		m = append(m, memory.Scope{Name: agentScope, Dir: a.Paths.ProjectNotes(project.Root, strings.ToLower(agent))})
	}
	return append(m, memory.Scope{Name: projectScope, Dir: a.Paths.ProjectNotes(project.Root, "")}, memory.Scope{Name: userScope, Dir: a.Paths.UserNotes()})
}

// Memory returns the notes that hold in a directory, with those of a named agent if one is given.
func (a *App) Memory(dir, agent string) (memory.Memory, error) {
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
	return m.Save(n)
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
		m[i].ReadOnly = a.options.Ephemeral || s.Sandbox == string(sandbox.ReadOnly) ||
			scope.Name == userScope && !c.WritesUser() || scope.Name != agentScope && s.Parent.Session != ""
	}
	if b.Tools = append(b.Tools, m.Tool()); !b.running {
		return nil
	}
	index, err := m.Index()
	a.warn(err)
	if b.sections = append(b.sections, index); !c.Learns() || IsScript(s) || s.Parent.Session != "" || !savesUnasked(b.Rules, m[0].Name) {
		return nil
	}
	with, err := a.sideModel(ctx, b, c.Model)
	if err != nil {
		a.warn(b.config.Blame(err, "memory", "model"))
		return nil
	}
	b.Hooks = append(b.Hooks, m.Learn(with))
	return nil
}

// savesUnasked reports whether the rules leave a scope open. Learning is no call, so nobody can be asked about it.
func savesUnasked(rules policy.Rules, scope string) bool {
	verdict := policy.Policy{Mode: policy.All, Rules: rules}.Judge("memory", 0, tool.Intent{Subject: "save " + scope + "/*"})
	return verdict.Decision == policy.Allowed
}
