package app

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"slices"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/instructions"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/tool/ask"
	"github.com/pawl-runtime/pawl/tool/files"
)

// AgentName is the agent of the turns that the binary starts.
const AgentName = "pawl"

// minSecret spares the placeholders that local servers take for a key, such as "ollama".
const minSecret = 12

//go:embed prompt.md
var systemPrompt string

// Complete fills in what a user left open for a new turn: from config.toml, then
// with the model of the session's turn before, and then with what can be found.
func (a *App) Complete(ctx context.Context, s, before event.Settings) (_ event.Settings, err error) {
	if a.configErr != nil {
		return s, a.configErr
	}
	c := a.config
	s.Agent, s.Mode, s.Effort = AgentName, cmp.Or(s.Mode, c.Permissions.Mode), cmp.Or(s.Effort, c.Effort)
	if s.Fallback == nil {
		s.Fallback = c.Fallback
	}
	// The configured address belongs to the configured model. Another model's key must not be sent to it.
	if s.Model = cmp.Or(s.Model, c.Model); s.Model == c.Model {
		s.BaseURL = cmp.Or(s.BaseURL, c.BaseURL)
	}
	if u, err := url.Parse(s.BaseURL); err == nil && u.User != nil {
		return s, errors.New("the base URL is stored with the session, so it may not hold a password: put that URL in a [providers] entry")
	}
	switch {
	case s.Model != "" || a.options.Model != nil:
	case s.BaseURL == "" && before.Model != "":
		s.Model, s.BaseURL = before.Model, before.BaseURL
	default:
		s.Model, err = a.providers.Default(ctx, s.BaseURL)
	}
	return s, err
}

// For implements [pawl.Agents].
func (a *App) For(ctx context.Context, s event.Settings) (pawl.Agent, error) {
	agent := pawl.Agent{Name: AgentName, Tools: a.shell.Tools()}
	if s.Agent != AgentName {
		return agent, fmt.Errorf("the turn belongs to another program's agent (%q): resume it with that program", s.Agent)
	}
	if a.configErr != nil {
		return agent, a.configErr
	}

	if s.Model == "" && a.options.Model == nil {
		return agent, errors.New("no model is set")
	}

	first, err := a.openModel(ctx, s.Model, s.BaseURL)
	if err != nil {
		if s.Model == a.config.Model && s.BaseURL == a.config.BaseURL {
			err = a.config.Blame(err, "model")
		}
		return agent, err
	}
	agent.Model, agent.Secrets = first.Model, []string{first.Key}
	for _, name := range s.Fallback {
		next, err := a.openModel(ctx, name, "")
		if err != nil {
			if slices.Contains(a.config.Fallback, name) {
				err = a.config.Blame(err, "fallback")
			}
			return agent, err
		}
		agent.Fallback, agent.Secrets = append(agent.Fallback, next.Model), append(agent.Secrets, next.Key)
	}
	for _, name := range a.providers.KeyVariables() {
		agent.Secrets = append(agent.Secrets, os.Getenv(name))
	}
	agent.Secrets = slices.DeleteFunc(agent.Secrets, func(s string) bool { return len(s) < minSecret })
	slices.Sort(agent.Secrets)
	agent.Secrets = slices.Compact(agent.Secrets)

	edit := files.Edit
	if first.Patch {
		edit = files.ApplyPatch
	}
	agent.Tools = append(agent.Tools, files.Read(), files.Write(), edit(), files.Glob(), files.Grep(), ask.New())

	// Nothing in it changes by itself, as a date would: providers cache by prefix.
	agent.Instructions = fmt.Sprintf("%s\nWorking directory: %s\nSystem: %s\n", systemPrompt, s.Dir, runtime.GOOS)
	own, err := instructions.Load(a.options.Paths.ConfigDir, s.Dir)
	if own != "" {
		agent.Instructions += "\n" + own
	}
	if err != nil && a.options.Warn != nil {
		a.options.Warn(err)
	}
	return agent, nil
}

func (a *App) openModel(ctx context.Context, name, baseURL string) (provider.Opened, error) {
	if a.options.Model != nil {
		return provider.Opened{Model: a.options.Model}, nil
	}
	return a.providers.Open(ctx, name, baseURL)
}
