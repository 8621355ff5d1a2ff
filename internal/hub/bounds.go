package hub

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

// rootOf returns the root of an owner's project, or "" if there is none, or none any more.
func (h *Hub) rootOf(ctx context.Context, o event.Owner) (string, error) {
	p, err := h.ProjectOf(ctx, store.Session{Settings: event.Settings{Owner: o}})
	return p.Root, err
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

func errOutside(dir, root string) error {
	return resource.Forbiddenf("%s is outside the project, whose sessions work in %s", dir, root)
}

// isOffLimits reports whether a directory is one that a sandbox masks or protects, which
// it would not do for a workspace. base is where the server's owner has put the workspace.
func (h *Hub) isOffLimits(base, dir string) bool {
	rel, inBase := disk.Within(base, dir)
	if !inBase {
		rel = dir
	}
	guarded := func(name string) bool { return strings.EqualFold(name, ".git") || strings.EqualFold(name, ".pawl") }
	return slices.ContainsFunc(strings.Split(rel, "/"), guarded) || slices.ContainsFunc(h.App.MaskedPaths(), func(masked string) bool {
		return within(masked, dir) && (!inBase || within(base, masked))
	})
}

func errOffLimits(dir string) error {
	return resource.Forbiddenf("%s cannot be a workspace: it holds the settings of Git or Pawl, or credentials", dir)
}

// admit keeps a project's turns in its directory. It is asked again as each turn starts,
// with the paths that the log holds, so a link that was swapped meanwhile gains nothing.
func (h *Hub) admit(ctx context.Context, s event.Settings) error {
	root, err := h.rootOf(ctx, s.Owner)
	if root == "" || err != nil {
		return err
	}
	ceiling, err := h.ceiling(s)
	if err != nil {
		return err
	}
	inner, err := h.Access.Projects(ctx, access.Owner())
	if err != nil {
		return err
	}
	inner = slices.DeleteFunc(inner, func(p resource.Project) bool { return p.Root == root || !within(root, p.Root) })
	for _, dir := range append([]string{s.Dir}, s.AddDirs...) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
		}
		inWorktree := s.Worktree != "" && within(root, s.Origin) && within(s.Worktree, dir)
		inScratch := app.InEval(s) && within(root, s.Origin) && within(h.App.ScratchOf(s.Owner), dir)
		switch {
		case inWorktree, inScratch, dir != s.Dir && slices.Contains(ceiling.AddDirs, dir):
		case !within(root, dir), slices.ContainsFunc(inner, func(p resource.Project) bool { return within(p.Root, dir) }):
			return errOutside(dir, root)
		case h.isOffLimits(root, dir):
			return errOffLimits(dir)
		}
	}
	return nil
}

// ceiling returns the settings of a session that asks for nothing, where s works.
func (h *Hub) ceiling(s event.Settings) (event.Settings, error) {
	return h.App.CompletePolicy(event.Settings{Dir: cmp.Or(s.Origin, s.Dir)}, event.Settings{})
}

// checkSandbox lets only a signed-in administrator go past the server's sandbox, or use a session that is past it.
func (h *Hub) checkSandbox(c access.Caller, s event.Settings) error {
	if c.MayLoosen() {
		return nil
	}
	ceiling, err := h.ceiling(s)
	if err != nil {
		return resource.Invalidf("%v", err)
	}
	if ok, err := noLooser(s, ceiling); ok || err != nil {
		return err
	}
	return resource.Forbiddenf("the sandbox %s with the network %s is looser than the server's (%s, %s), which needs a signed-in administrator; or ask for the server's",
		s.Sandbox, s.Network, ceiling.Sandbox, ceiling.Network)
}

// checkWorktree is as strict, because Git runs outside the sandbox, on a repository that commands may have made.
func (h *Hub) checkWorktree(c access.Caller, s event.Settings) error {
	if c.Limited() {
		return resource.Forbiddenf("a key that is limited to an agent cannot choose a directory")
	}
	s.Sandbox, s.Network = string(sandbox.Off), string(sandbox.NetworkOn)
	if h.checkSandbox(c, s) != nil {
		return resource.Forbiddenf("making a worktree runs Git outside the server's sandbox, which needs a signed-in administrator")
	}
	return nil
}

func noLooser(s, than event.Settings) (bool, error) {
	parse := func(s event.Settings) (p sandbox.Policy, err error) {
		if p.Writes, err = sandbox.ParseWrites(s.Sandbox); err == nil {
			p.Network, p.Hosts, err = sandbox.ParseNetwork(s.Network)
		}
		return p, err
	}
	p, err := parse(s)
	if err != nil {
		return false, resource.Invalidf("%v", err)
	}
	q, _ := parse(than)
	return p.Within(q), nil
}

// MayDirect refuses a caller who can read a session, but may not set its agent to work.
func (h *Hub) MayDirect(c access.Caller, s store.Session) error {
	if c.Limited() && s.Settings.Parent.Session == "" && !isAgent(s.Settings, c.Agent) {
		return resource.Forbiddenf("the session has been given another agent than the one that the key is limited to")
	}
	return cmp.Or(h.checkSandbox(c, s.Settings), h.checkWaiting(c, s))
}

// checkWaiting closes a session in which a prompt waits to run past the server's sandbox: what is said or set there now would reach that turn.
func (h *Hub) checkWaiting(c access.Caller, s store.Session) error {
	settings := s.Settings
	for i, q := range s.Queue {
		if i == 0 || q.Sandbox != settings.Sandbox || q.Network != settings.Network {
			settings.Sandbox, settings.Network = q.Sandbox, q.Network
			if err := h.checkSandbox(c, settings); err != nil {
				return fmt.Errorf("in turn %s, which is to come, %w", q.Turn, err)
			}
		}
	}
	return nil
}

// AddProject is [access.Register.AddPooled], but refuses a root that no workspace may be, except to the home's owner.
func (h *Hub) AddProject(ctx context.Context, c access.Caller, wish resource.NewProject) (resource.Project, error) {
	if out, settled, err := send[resource.Project](ctx, h, c, errand{Call: "AddProject", NewProject: wish}); settled {
		return out, err
	}
	if resolved, err := filepath.EvalSymlinks(wish.Root); wish.Root != "" && err == nil && !c.IsOwner() && h.isOffLimits(h.options.Dir, resolved) {
		return resource.Project{}, errOffLimits(resolved)
	}
	return h.Access.AddPooled(ctx, wish)
}
