package hub

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// choose turns a caller's choices into the settings that it asks of a session, and
// those settings completed. before has at least the session's owner.
func (h *Hub) choose(ctx context.Context, c access.Caller, before event.Settings, ch resource.Choices) (asked, complete event.Settings, err error) {
	asked = event.Settings{
		Owner: before.Owner, Agent: cmp.Or(ch.Agent, c.Agent), Model: ch.Model, Fallback: ch.Fallback, Effort: ch.Effort,
		Mode: ch.Permissions, Sandbox: ch.Sandbox, Network: ch.Network, Masked: slices.Clone(ch.Mask), Unattended: before.Unattended,
	}
	if ch.Unattended != nil {
		asked.Unattended = *ch.Unattended
	} else if app.IsReview(before) {
		asked.Unattended = false
	}
	// A session keeps its model, unless another agent brings its own.
	if sameAgent := asked.Agent == "" || isAgent(before, asked.Agent); sameAgent || before.Agent == "" {
		asked.Effort = cmp.Or(asked.Effort, before.Effort)
		if asked.Model == "" || asked.Model == before.Model {
			asked.Model, asked.BaseURL = before.Model, before.BaseURL
		}
		if asked.Fallback == nil {
			asked.Fallback = before.Fallback
		}
	}
	if err := cmp.Or(checkChoices(c, ch), h.chooseDirs(ctx, before, ch, &asked)); err != nil {
		return asked, complete, err
	}
	// A limited key cannot ask for the server's sandbox, so it gets that when its session's has become too loose.
	if c.Limited() && before.Sandbox != "" && h.checkSandbox(c, before) != nil {
		ceiling, _ := h.ceiling(before)
		asked.Sandbox, asked.Network = ceiling.Sandbox, ceiling.Network
	}
	if complete, err = h.App.CompletePolicy(asked, before); err != nil {
		return asked, complete, resource.Invalidf("%v", err)
	}
	return asked, complete, cmp.Or(h.admit(ctx, complete), h.checkSandbox(c, complete))
}

func isAgent(s event.Settings, name string) bool {
	return strings.EqualFold(s.Agent, name) || strings.EqualFold(s.Agent, app.AgentName+"/"+name)
}

func checkChoices(c access.Caller, ch resource.Choices) error {
	switch {
	case !c.Limited():
	case ch.Permissions != "" || ch.Sandbox != "" || ch.Network != "" || ch.Cwd != "" || ch.AddDirs != nil:
		return resource.Forbiddenf("a key that is limited to an agent cannot choose the mode, the sandbox or a directory")
	case ch.Agent != "" && !strings.EqualFold(ch.Agent, c.Agent):
		return resource.Forbiddenf("the key is limited to the agent %q", c.Agent)
	}
	return nil
}

func (h *Hub) chooseDirs(ctx context.Context, before event.Settings, ch resource.Choices, s *event.Settings) error {
	root, err := h.rootOf(ctx, before.Owner)
	if err != nil {
		return err
	}
	resolve := func(dir string) (string, error) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(cmp.Or(root, h.options.Dir), dir)
		}
		resolved, err := filepath.EvalSymlinks(dir)
		if info, statErr := os.Stat(resolved); err == nil && statErr == nil && info.IsDir() {
			if base := cmp.Or(root, h.options.Dir); (root == "" || within(root, resolved)) && h.isOffLimits(base, resolved) {
				return "", errOffLimits(resolved)
			}
			return resolved, nil
		}
		if root != "" && !within(root, dir) {
			return "", errOutside(dir, root) // whether or not it exists
		}
		return "", resource.Invalidf("%s is not a directory on the server", dir)
	}
	if s.Dir = before.Dir; ch.Cwd != "" || s.Dir == "" {
		if s.Dir, err = resolve(ch.Cwd); err != nil {
			return err
		}
	}
	for _, dir := range ch.AddDirs {
		if dir, err = resolve(dir); err != nil {
			return err
		}
		s.AddDirs = append(s.AddDirs, dir)
	}
	return nil
}
