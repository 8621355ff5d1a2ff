package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/extend/plugin"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/tool/skill"
)

// addExtensions adds skills and hooks, of the user, the project and the plugins.
func (a *App) addExtensions(_ context.Context, b *assembly) error {
	warn := a.warn
	if !b.running {
		warn = func(error) {}
	}
	b.redact(a.providersWith(b.config.Providers).Secrets()...)
	plugins, err := a.plugins(b.config, warn)
	l := a.library(b.project, b.config, b.settings, plugins)
	l.Warn = warn
	for _, p := range plugins {
		b.Secrets = append(b.Secrets, p.Secrets()...)
		b.Sandbox.Protected = append(b.Sandbox.Protected, resolveAll("/", []string{p.Root})...)
	}
	addSkills(b, l)
	if hookErr := a.addHooks(b, l); b.running {
		return cmp.Or(err, hookErr)
	}
	return nil
}

func addSkills(b *assembly, l extend.Library) {
	var skills []skill.Skill
	for _, e := range l.Find(extend.Skill) {
		if !e.Bool("disable-model-invocation", false) {
			skills = append(skills, skill.Skill{Name: e.Name, Description: e.Description(), Body: e.Content(), Dir: filepath.Dir(e.Path)})
		}
		// A project's skills in the workspace are there to be read and changed like its other files.
		if e.Source != "project" && l.Hides(e.Within) || !b.inWorkspace(e.Within) {
			b.protect(e.Within, l.Root)
		}
	}
	if len(skills) > 0 && (b.named.allows == nil || b.named.allows("skill")) {
		b.Tools, b.sections = append(b.Tools, skill.New(skills)), append(b.sections, skill.Instructions(skills))
	}
}

func (b *assembly) inWorkspace(path string) bool {
	return slices.ContainsFunc(append([]string{b.settings.Dir}, b.settings.AddDirs...), func(dir string) bool {
		_, inside := disk.Within(dir, path)
		return inside
	})
}

// protect lets a path be read and not written. That wins over a mask above it, so a
// path in the project whose name would be taken for a glob is passed over.
func (b *assembly) protect(path, root string) {
	if rel, inside := disk.Within(root, path); (!inside || !strings.ContainsAny(rel, `*?[{\`)) && !slices.Contains(b.Sandbox.Protected, path) {
		b.Sandbox.Protected = append(b.Sandbox.Protected, path)
	}
}

func (a *App) library(project *config.Project, c *config.Config, s event.Settings, plugins []plugin.Plugin) extend.Library {
	home, _ := os.UserHomeDir()
	hider := sync.OnceValue(func() func(string) bool {
		p := policy.Policy{Home: home, Rules: policy.Rules{Ask: c.Permissions.Ask, Deny: c.Permissions.Deny}}
		// In a worktree the files are read from the project, where the same rules must hold.
		p.Sandbox.Dirs = slices.Concat([]string{cmp.Or(s.Origin, s.Dir), s.Dir}, s.AddDirs)
		p.Sandbox.Masked = slices.Concat(a.ownPaths(), credentials(), s.Masked, resolveAll(p.Sandbox.Dirs[0], c.Mask))
		hides, foreign := p.Hider(), a.hidesOthers(s, nil)
		return func(path string) bool { return hides(path) || foreign(path) }
	})
	return extend.Library{
		Root: project.Root, Dir: cmp.Or(s.Origin, s.Dir), Home: home, ConfigDir: a.Paths.ConfigDir, Plugins: plugins,
		Hides: func(path string) bool { return hider()(path) }, Warn: a.warn,
	}
}

// Library returns the skills, commands and agents that a turn with these settings has.
func (a *App) Library(s event.Settings) (extend.Library, error) {
	a.freshen()
	project, c, err := a.projectConfig(s)
	plugins, pluginErr := a.plugins(c, a.warn)
	return a.library(project, c, s, plugins), cmp.Or(err, pluginErr)
}

// A namedAgent is an agent that a Markdown file defines.
type namedAgent struct {
	name, description, instructions string
	// model, effort and mode are empty where the file leaves them to the caller.
	model, effort, mode string
	// allows reports whether it has the tool of that name.
	allows func(tool string) bool
	// inProject says that the file is one that a stranger or the model may have written.
	inProject bool
	// file is zero for one that is built in.
	file extend.NamedAgent
}

func namedOf(n extend.NamedAgent) namedAgent {
	return namedAgent{n.Name, n.Description(), n.Content(), n.Model, n.Effort, string(n.Mode), n.Allows, n.Source == "project", n}
}

// namedAgents returns those of the user, the project and the plugins, sorted by name.
func (a *App) namedAgents(project *config.Project, c *config.Config) (agents []namedAgent) {
	plugins, _ := a.plugins(c, func(error) {}) // addExtensions says what is wrong with them
	for _, n := range a.library(project, c, event.Settings{Dir: project.Root}, plugins).Agents() {
		agents = append(agents, namedOf(n))
	}
	return agents
}

// Expand turns a prompt that starts with /NAME into what that template, skill or
// MCP prompt says. Any other prompt is returned as it is.
func (a *App) Expand(ctx context.Context, s event.Settings, prompt string) (string, error) {
	name, arguments, ok := extend.Invocation(prompt)
	if !ok {
		return prompt, nil
	}
	if strings.HasPrefix(name, "mcp__") {
		if text, ok, err := a.mcpPrompt(ctx, s, name, arguments); ok || err != nil {
			return text, err
		}
	}
	l, err := a.Library(s)
	if err != nil {
		return "", err
	}
	e, err := extend.Lookup(l.Commands(), name)
	if e == nil {
		return prompt, err
	}
	return e.Fill(arguments), nil
}

// A Command is a template or a skill that a prompt can start with, after a slash.
type Command struct {
	Name, Description, ArgumentHint string
	// Source is "project", "user" or "plugin".
	Source string
}

// Commands lists them by name. The prompts of MCP servers are not among them.
func (a *App) Commands(s event.Settings) (commands []Command, err error) {
	l, err := a.Library(s)
	for _, e := range l.Commands() {
		commands = append(commands, Command{e.Name, e.Description(), e.Text("argument-hint"), e.Source})
	}
	return commands, err
}
