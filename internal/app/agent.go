package app

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/instructions"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/vault"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool/ask"
	"github.com/pawl-runtime/pawl/tool/files"
	"github.com/pawl-runtime/pawl/tool/pin"
	"github.com/pawl-runtime/pawl/tool/plan"
	"github.com/pawl-runtime/pawl/tool/shell"
)

// AgentName is the agent of the turns that the binary starts.
const AgentName = "pawl"

// minKey spares the placeholders that local servers take for a key, such as "ollama".
const minKey = 12

//go:embed prompt.md
var systemPrompt string

// An assembly is an agent that is being put together for a turn.
type assembly struct {
	pawl.Agent
	settings event.Settings
	config   *config.Config
	project  *config.Project
	named    namedAgent // zero unless the settings choose one
	// running says that the turn will call a model. Otherwise only its tools and secrets
	// are wanted, as to cancel it, and nothing slow may be done.
	running bool
	// vault holds the secrets that commands get, and hidden names the variables that they do not.
	vault  map[string]string
	hidden []string
	shell  *shell.Shell
	// sections end the instructions.
	sections []string
}

// redact keeps keys out of the log.
func (b *assembly) redact(keys ...string) {
	b.Secrets = append(b.Secrets, slices.DeleteFunc(keys, func(key string) bool { return len(key) < minKey })...)
}

// For implements [pawl.Agents].
func (a *App) For(ctx context.Context, s event.Settings) (pawl.Agent, error) {
	stale := a.refresh(ctx)
	b, err := a.assemble(s)
	err = cmp.Or(stale, err)
	if !Owns(s) {
		return b.Agent, fmt.Errorf("the turn belongs to another program's agent (%q): resume it with that program", s.Agent)
	}
	b.running = err == nil && (s.Model != "" || a.options.Model != nil)
	if b.running && a.options.Admit != nil {
		err = a.options.Admit(ctx, s)
		b.running = err == nil
	}
	return a.equip(ctx, b, err)
}

// equip adds what the settings give beyond [App.assemble]. err is what has gone wrong so far.
func (a *App) equip(ctx context.Context, b *assembly, err error) (pawl.Agent, error) {
	for _, add := range []func(context.Context, *assembly) error{
		a.addModels, a.addWeb, a.addComputer, a.addExtensions, a.addMCP, a.addChildren, a.addAdvisor, a.addFinish, a.addMemory, a.addSchedules, a.addTitles, a.narrowTools,
		a.addTeam, a.addClientTools, a.addProjectBounds, a.noteVersion,
	} {
		if failure := add(ctx, b); failure != nil {
			err, b.running = cmp.Or(err, failure), false
		}
	}
	if b.running {
		b.Instructions = a.instructions(b)
	}
	b.Secrets = slices.Compact(slices.Sorted(slices.Values(b.Secrets)))
	return b.Agent, err
}

// assemble returns the agent with the tools and the bounds that every turn has.
func (a *App) assemble(s event.Settings) (*assembly, error) {
	b := &assembly{settings: s}
	var configErr, vaultErr error
	b.project, b.config, configErr = a.projectConfig(s)
	b.vault, vaultErr = a.Vault.Read()
	var namedErr error
	if name := nameIn(s); name != "" {
		if b.named, namedErr = findNamed(a.namedAgents(b.project, b.config), name); namedErr == nil {
			b.named, namedErr = a.pin(b.named, s)
		}
	}
	withheld, errOwn := a.addOwnSecrets(b)
	b.hidden = slices.Concat(a.providersOf(b.config).KeyVariables(append([]string{s.Model}, s.Fallback...)...), webKeyVariables(b.config), []string{"PAWL_TOKEN", "PAWL_DATABASE_URL", vault.KeyVariable})
	b.Secrets = slices.AppendSeq(withheld, maps.Values(b.vault))
	// A cloud's general credentials are redacted even where commands get them.
	for _, name := range slices.Concat(b.hidden, provider.AccountVariables()) {
		b.redact(os.Getenv(name))
	}
	b.hidden = append(b.hidden, b.hideTraceKeys()...)
	b.shell = a.shellFor(b.config, b.hidden, b.vault)

	rules := b.config.Permissions
	b.Name = cmp.Or(s.Agent, AgentName)
	b.Rules = policy.Rules{Allow: rules.Allow, Ask: rules.Ask, Deny: rules.Deny}
	b.Tools = append(b.shell.Tools(), files.Read(), files.Write(), files.Glob(), files.Grep(), ask.New(), pin.New(), pin.Tasks())
	if s.Parent.Session == "" {
		b.Tools = append(b.Tools, plan.New())
	}
	b.Sandbox.Masked = a.ownPaths()
	if isSandboxed(s) {
		a.makeOwnDirs()
		b.Sandbox.Masked = append(b.Sandbox.Masked, credentials()...)
	}
	return b, cmp.Or(configErr, vaultErr, namedErr, errOwn)
}

// addModels adds the fallback chain, and the editing tool that its first model knows.
func (a *App) addModels(ctx context.Context, b *assembly) error {
	if IsScript(b.settings) {
		b.Model, b.Hooks = scriptModel{}, append(b.Hooks, linesHook())
	}
	if !b.running || b.Model != nil {
		b.Tools = append(b.Tools, files.Edit(), files.ApplyPatch())
		return nil
	}
	opened, err := a.openModels(ctx, b.config, b.settings)
	if err != nil {
		return noModelError{err}
	}
	for _, o := range opened {
		b.Fallback = append(b.Fallback, o.Model)
		b.redact(o.Key)
	}
	b.Model, b.Fallback = b.Fallback[0], b.Fallback[1:]
	if opened[0].Patch {
		b.Tools = append(b.Tools, files.ApplyPatch())
	} else {
		b.Tools = append(b.Tools, files.Edit())
	}
	return nil
}

// sideModel opens a model for work beside the turn's own. With no name it returns the turn's.
func (a *App) sideModel(ctx context.Context, b *assembly, name string) (model.Model, error) {
	if name == "" || name == b.settings.Model || a.options.Model != nil {
		return b.Model, nil
	}
	opened, err := a.providersOf(b.config).Open(ctx, name, "")
	b.redact(opened.Key)
	return opened.Model, err
}

func isSandboxed(s event.Settings) bool {
	return sandbox.Policy{Writes: sandbox.Writes(s.Sandbox), Network: sandbox.Network(s.Network)}.On()
}

// shellFor returns one shell, and so one keeper, for all the turns that want the same of it.
// A command gets the very secrets that its turn redacts.
func (a *App) shellFor(c *config.Config, hide []string, secrets map[string]string) *shell.Shell {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		env = append(env, name+"="+secrets[name])
	}
	key := fmt.Sprintf("%s %q %q", c.Shell.Wait, hide, env)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shells[key] == nil {
		a.shells[key] = shell.New(shell.Options{
			Wait: c.ShellWait(), Hide: hide, CacheDir: a.Paths.CacheDir, Env: func() []string { return env },
		})
	}
	return a.shells[key]
}

// openModels opens the fallback chain.
func (a *App) openModels(ctx context.Context, c *config.Config, s event.Settings) ([]provider.Opened, error) {
	if a.options.Model != nil {
		return []provider.Opened{{Model: a.options.Model}}, nil
	}
	first, err := a.providersOf(c).Open(ctx, s.Model, s.BaseURL)
	if err != nil && s.Model == c.Model && s.BaseURL == c.BaseURL {
		err = c.Blame(err, "model")
	}
	chain := []provider.Opened{first}
	for i := 0; err == nil && i < len(s.Fallback); i++ {
		var next provider.Opened
		if next, err = a.providersOf(c).Open(ctx, s.Fallback[i], ""); err != nil && slices.Contains(c.Fallback, s.Fallback[i]) {
			err = c.Blame(err, "fallback")
		}
		chain = append(chain, next)
	}
	return chain, err
}

// instructions holds nothing that changes by itself, as a date would: providers cache by prefix.
func (a *App) instructions(b *assembly) string {
	s, secrets := b.settings, slices.Sorted(maps.Keys(b.vault))
	lines := []string{cmp.Or(b.named.instructions, systemPrompt), "Working directory: " + s.Dir, "System: " + runtime.GOOS}
	if s.Parent.Session != "" {
		lines = append(lines, "Another agent gave you this task, and gets your final answer and nothing else: make that complete.")
	}
	if len(s.AddDirs) > 0 {
		lines = append(lines, "Also in the workspace: "+strings.Join(s.AddDirs, ", "))
	}
	if isSandboxed(s) {
		lines = append(lines, fmt.Sprintf("Commands run in a sandbox (writes: %s; network: %s).", s.Sandbox, s.Network))
	}
	if len(secrets) > 0 {
		lines = append(lines, "Commands get these secrets as variables, whose values you cannot see: "+strings.Join(secrets, ", "))
	}
	var hides []func(string) bool
	if s.Owner.Project != "" || s.Owner.Key != "" {
		hides = append(hides, a.hidesOthers(s, slices.Concat(s.Masked, b.Sandbox.Masked)))
	}
	own, err := instructions.Load(a.Paths.ConfigDir, s.Dir, hides...)
	a.warn(err)
	sections := slices.DeleteFunc(append([]string{strings.Join(lines, "\n"), own}, b.sections...), func(s string) bool { return s == "" })
	return strings.TrimSpace(strings.Join(sections, "\n\n"))
}
