package app

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
)

// CompletePolicy fills in what a user left open of a new turn's policy: as it was
// in the session's turn before, or else from config.toml, or else with the defaults.
// Agent may be the bare name of a named agent.
func (a *App) CompletePolicy(s, before event.Settings) (event.Settings, error) {
	a.freshen()
	reviewed := IsReview(before)
	if reviewed {
		before.Agent, before.Mode = "", ""
	}
	if s.Dir == before.Dir {
		s.Worktree, s.Origin = before.Worktree, before.Origin
	}
	project, c, err := a.projectConfig(s)
	if err != nil {
		s.Agent = AgentName
		return s, err
	}
	named, err := a.chooseAgent(project, c, &s, before)
	if err != nil {
		return s, err
	}
	s.Mode = cmp.Or(s.Mode, before.Mode, named.narrow(c.Permissions.Mode))
	if reviewed {
		s.Mode = cmp.Or(s.Mode, string(policy.Edit)) // or the runtime would keep the review's
	}
	s.Sandbox = strings.ToLower(cmp.Or(s.Sandbox, before.Sandbox, c.Sandbox, string(sandbox.Workspace)))
	if s.Sandbox == before.Sandbox {
		s.Network = cmp.Or(s.Network, before.Network)
	}
	if s.Network = cmp.Or(s.Network, c.Network); s.Network == "" && s.Sandbox == string(sandbox.Off) {
		s.Network = string(sandbox.NetworkOn)
	} else if s.Network == "" {
		s.Network = string(sandbox.NetworkOff)
	}
	if before.Sandbox == "" {
		s.AddDirs = slices.Concat(s.AddDirs, resolveAll(s.Dir, c.AddDirs))
	}
	s.Masked = resolveAll(s.Dir, slices.Concat(s.Masked, c.Mask))
	return s, nil
}

// Complete is [App.CompletePolicy] with the configured limits, and the choice of model: from config.toml, then
// that of the session's turn before, and then what can be found.
func (a *App) Complete(ctx context.Context, s, before event.Settings) (event.Settings, error) {
	s, err := a.CompletePolicy(s, before)
	if err != nil {
		return s, err
	}
	_, c, err := a.projectConfig(s)
	if err != nil {
		return s, err
	}
	s.Limits, s.Strict = c.Limits.Event(), s.Strict || c.Strict
	s.Effort = cmp.Or(s.Effort, c.Effort)
	if s.Fallback == nil {
		s.Fallback = c.Fallback
	}
	// The configured address belongs to the configured model. Another model's key must not be sent to it.
	if s.Model = cmp.Or(s.Model, c.Model); s.Model == c.Model {
		s.BaseURL = cmp.Or(s.BaseURL, c.BaseURL)
	}
	if err := CheckBaseURL(s.BaseURL); err != nil {
		return s, err
	}
	switch {
	case s.Model != "" || a.options.Model != nil:
	case s.BaseURL == "" && before.Model != "":
		s.Model, s.BaseURL = before.Model, before.BaseURL
	default:
		if s.Model, err = a.providersOf(c).Default(ctx, s.BaseURL); err != nil {
			err = noModelError{err}
		}
	}
	return s, err
}

// CheckBaseURL refuses one that the log must not hold.
func CheckBaseURL(baseURL string) error {
	if u, err := url.Parse(baseURL); err == nil && u.User != nil {
		return errors.New("the base URL is stored with the session, so it may not hold a password: put that URL in a [providers] entry")
	}
	return nil
}

// checkPrice refuses a limit on cost that could not be kept.
func (a *App) checkPrice(ctx context.Context, s event.Settings) error {
	if s.Limits.Cost == 0 || a.options.Model != nil {
		return nil
	}
	c, _ := a.Config(s)
	// A model that does not open is the turn's to report.
	if opened, _ := a.providersOf(c).Open(ctx, s.Model, s.BaseURL); opened.Unpriced {
		return &UnpricedError{s.Model}
	}
	return nil
}

// An UnpricedError refuses a limit on the cost of a model whose price is not known.
type UnpricedError struct{ Model string }

func (e *UnpricedError) Error() string {
	return "the price of " + e.Model + " is not known, so its cost cannot be limited: give its [providers] entry a price, or use --max-cost 0 and --max-tokens"
}

// ownPaths are Pawl's settings and state, which no agent may read or write. The
// files are listed too, since each may be a link to somewhere else.
func (a *App) ownPaths() []string {
	p := a.Paths
	return resolveAll("/", slices.Compact([]string{
		p.ConfigDir, p.DataDir, p.StateDir, p.ConfigFile(), filepath.Join(p.ConfigDir, "AGENTS.md"), p.Database(), p.Key(),
	}))
}

// MaskedPaths returns what every sandbox hides, unless the workspace lies in it.
func (a *App) MaskedPaths() []string { return append(a.ownPaths(), credentials()...) }

// makeOwnDirs gives a sandbox something to mask. A directory that is missing could be made by a command.
func (a *App) makeOwnDirs() {
	for _, dir := range []string{a.Paths.ConfigDir, a.Paths.DataDir, a.Paths.StateDir} {
		_ = os.MkdirAll(dir, 0o700) // where Pawl cannot, neither can a command
	}
}

// credentials are where well-known programs keep keys. A sandbox masks them.
func credentials() []string {
	return resolveAll("/", []string{
		"~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.kube", "~/.docker/config.json", "~/.config/gcloud",
		"~/.config/gh", "~/.netrc", "~/.git-credentials", "~/.pypirc", "~/.cargo/credentials.toml", "~/.password-store",
	})
}

// resolveAll makes paths and globs absolute from dir or ~, and resolves their symbolic links.
func resolveAll(dir string, paths []string) (resolved []string) {
	home, _ := os.UserHomeDir()
	for _, path := range paths {
		if path == "~" || strings.HasPrefix(path, "~/") {
			if home == "" {
				continue
			}
			path = home + path[1:]
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if target, err := disk.Resolve(disk.Host(), filepath.Clean(path)); err == nil {
			path = target
		}
		resolved = append(resolved, path)
	}
	return resolved
}
