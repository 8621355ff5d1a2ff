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
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool/ask"
	"github.com/pawl-runtime/pawl/tool/files"
	"github.com/pawl-runtime/pawl/tool/plan"
	"github.com/pawl-runtime/pawl/tool/shell"
)

// AgentName is the agent of the turns that the binary starts.
const AgentName = "pawl"

// minKey spares the placeholders that local servers take for a key, such as "ollama".
const minKey = 12

//go:embed prompt.md
var systemPrompt string

// For implements [pawl.Agents].
func (a *App) For(ctx context.Context, s event.Settings) (pawl.Agent, error) {
	c, configErr := a.Config(s)
	secrets, vaultErr := a.Vault.Read()
	keyVariables := append(providersOf(c).KeyVariables(), "PAWL_TOKEN", "PAWL_DATABASE_URL")
	agent := pawl.Agent{
		Name:  AgentName,
		Tools: a.shellFor(c, keyVariables, secrets).Tools(),
		Rules: policy.Rules{Allow: c.Permissions.Allow, Ask: c.Permissions.Ask, Deny: c.Permissions.Deny},
	}
	if agent.Sandbox.Masked = a.ownPaths(); isSandboxed(s) {
		a.makeOwnDirs()
		agent.Sandbox.Masked = append(agent.Sandbox.Masked, credentials()...)
	}
	if s.Agent != AgentName {
		return agent, fmt.Errorf("the turn belongs to another program's agent (%q): resume it with that program", s.Agent)
	}

	var keys []string
	for _, name := range keyVariables {
		keys = append(keys, os.Getenv(name))
	}
	err := cmp.Or(configErr, vaultErr)
	if err == nil && (s.Model != "" || a.options.Model != nil) {
		var opened []provider.Opened
		if opened, err = a.openModels(ctx, c, s); err != nil {
			return agent, err
		}
		for _, o := range opened {
			agent.Fallback, keys = append(agent.Fallback, o.Model), append(keys, o.Key)
		}
		agent.Model, agent.Fallback = agent.Fallback[0], agent.Fallback[1:]
		agent.Instructions = a.instructions(s, slices.Sorted(maps.Keys(secrets)))
		if opened[0].Patch {
			agent.Tools = append(agent.Tools, files.ApplyPatch())
		} else {
			agent.Tools = append(agent.Tools, files.Edit())
		}
	} else {
		agent.Tools = append(agent.Tools, files.Edit(), files.ApplyPatch())
	}
	agent.Tools = append(agent.Tools, files.Read(), files.Write(), files.Glob(), files.Grep(), ask.New(), plan.New())
	keys = slices.DeleteFunc(keys, func(key string) bool { return len(key) < minKey })
	agent.Secrets = slices.AppendSeq(slices.Compact(slices.Sorted(slices.Values(keys))), maps.Values(secrets))
	return agent, err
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
	first, err := providersOf(c).Open(ctx, s.Model, s.BaseURL)
	if err != nil && s.Model == c.Model && s.BaseURL == c.BaseURL {
		err = c.Blame(err, "model")
	}
	chain := []provider.Opened{first}
	for i := 0; err == nil && i < len(s.Fallback); i++ {
		var next provider.Opened
		if next, err = providersOf(c).Open(ctx, s.Fallback[i], ""); err != nil && slices.Contains(c.Fallback, s.Fallback[i]) {
			err = c.Blame(err, "fallback")
		}
		chain = append(chain, next)
	}
	return chain, err
}

// instructions holds nothing that changes by itself, as a date would: providers cache by prefix.
func (a *App) instructions(s event.Settings, secrets []string) string {
	lines := []string{systemPrompt, "Working directory: " + s.Dir, "System: " + runtime.GOOS}
	if len(s.AddDirs) > 0 {
		lines = append(lines, "Also in the workspace: "+strings.Join(s.AddDirs, ", "))
	}
	if isSandboxed(s) {
		lines = append(lines, fmt.Sprintf("Commands run in a sandbox (writes: %s; network: %s).", s.Sandbox, s.Network))
	}
	if len(secrets) > 0 {
		lines = append(lines, "Commands get these secrets as variables, whose values you cannot see: "+strings.Join(secrets, ", "))
	}
	own, err := instructions.Load(a.Paths.ConfigDir, s.Dir)
	a.warn(err)
	return strings.TrimSpace(strings.Join(append(lines, "", own), "\n"))
}
