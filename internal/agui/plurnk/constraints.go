package plurnk

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/walk"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

const (
	maxConstraints, maxGlob = 200, 1024
	maxMembers, listingTime = 100_000, 10 * time.Second
)

// The effects. The first two are a project's bounds, and the others add to its members.
const hide, view, pick, repo = "hide", "view", "pick", "repo"

type constraint struct {
	Effect string `json:"effect"`
	Glob   string `json:"glob"`
}

func errTooManyConstraints() error {
	return resource.Invalidf("a workspace has at most %d constraints of one effect", maxConstraints)
}

func (k *constraint) clean() error {
	k.Glob = strings.TrimPrefix(strings.TrimLeft(k.Glob, "/"), "./")
	switch {
	case !slices.Contains([]string{hide, view, pick, repo}, k.Effect):
		return resource.Invalidf("a constraint's effect is hide, view, pick or repo, not %.40q", k.Effect)
	case k.Glob == "" || len(k.Glob) > maxGlob || slices.Contains(strings.Split(k.Glob, "/"), ".."):
		return resource.Invalidf("a constraint's glob starts at the workspace's root, stays below that, and has 1 to %d bytes", maxGlob)
	}
	if err := policy.CheckRule("read(/" + k.Glob + ")"); err != nil {
		return resource.Invalidf("%v", err)
	}
	return nil
}

func toggle[T comparable](list *[]T, item T, on bool) error {
	if *list = slices.DeleteFunc(*list, func(other T) bool { return other == item }); on {
		*list = append(*list, item)
	}
	if len(*list) > maxConstraints {
		return errTooManyConstraints()
	}
	return nil
}

func (c *call) setConstraint(ctx context.Context, k constraint, on bool) (err error) {
	if k.Effect == pick || k.Effect == repo {
		_, err = c.listed.Upsert(ctx, c.project.ID, func(list *[]constraint) error { return toggle(list, k, on) })
		return err
	}
	_, err = c.hub.App.Bounds().Upsert(ctx, c.project.ID, func(b *app.ProjectBounds) error {
		if b.Root = c.project.Root; k.Effect == hide {
			return toggle(&b.Hidden, k.Glob, on)
		}
		return toggle(&b.ReadOnly, k.Glob, on)
	})
	return err
}

func (c *call) constrain(ctx context.Context, a *action) (any, error) {
	if err := a.clean(); err != nil {
		return nil, err
	}
	return a.constraint, c.setConstraint(ctx, a.constraint, a.Kind == "workspace.constrain")
}

func (c *call) constraints(ctx context.Context) ([]constraint, error) {
	listed, err := c.listed.Get(ctx, c.project.ID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	bounds, err := c.hub.App.Bounds().Get(ctx, c.project.ID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	all := append([]constraint{}, listed...)
	for effect, globs := range map[string][]string{hide: bounds.Hidden, view: bounds.ReadOnly} {
		for _, glob := range globs {
			all = append(all, constraint{effect, glob})
		}
	}
	slices.SortFunc(all, func(a, b constraint) int { return cmp.Or(cmp.Compare(a.Effect, b.Effect), cmp.Compare(a.Glob, b.Glob)) })
	return all, nil
}

func (c *call) listConstraints(ctx context.Context, _ *action) (any, error) {
	all, err := c.constraints(ctx)
	return object{"constraints": all}, err
}

// covers matches as a deny rule does: in any letter case, and a directory with all that is in it.
func covers(all []constraint, effect, name string) bool {
	return slices.ContainsFunc(all, func(k constraint) bool {
		glob := strings.ToLower(strings.TrimSuffix(k.Glob, "/"))
		for name := strings.ToLower(name); k.Effect == effect && name != "."; name = path.Dir(name) {
			if doublestar.MatchUnvalidated(glob, name) {
				return true
			}
		}
		return false
	})
}

func (c *call) listMembers(ctx context.Context, _ *action) (any, error) {
	all, err := c.constraints(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := c.hub.Defaults(ctx, c.caller, c.project.ID)
	if err != nil {
		return nil, err
	}
	// What the server itself hides is not named at all.
	settings.Owner.Project = ""
	hides, err := c.hub.App.Hider(ctx, settings)
	if err != nil {
		return nil, err
	}
	names, err := files(ctx, c.project.Root, all, hides)
	members, hidden := []object{}, []string{}
	for _, name := range names {
		switch {
		case covers(all, hide, name):
			hidden = append(hidden, name)
		case covers(all, view, name):
			members = append(members, object{"path": name, "effect": view})
		default:
			members = append(members, object{"path": name, "effect": "member"})
		}
	}
	return object{"members": members, "hidden": hidden}, err
}

// files returns those below a root that Git would not ignore, and those that constraints add.
func files(ctx context.Context, root string, all []constraint, hides func(string) bool) ([]string, error) {
	tooMuch := resource.Invalidf("the workspace has too many files to list: the limits are %d, and %v", maxMembers, listingTime)
	ctx, stop := context.WithTimeoutCause(ctx, listingTime, tooMuch)
	defer stop()
	confined := disk.Confine([]string{root}, nil)
	defer confined.Close()
	found := map[string]bool{}
	add := func(file string, _ fs.FileMode) bool {
		if name, inside := disk.Within(root, file); inside && !hides(file) {
			found[name] = true
		}
		return len(found) <= maxMembers
	}
	walk.Tree{FS: confined, Root: root, Top: root, Hides: hides}.Files(ctx, add)
	for _, k := range all {
		if k.Effect != pick && k.Effect != repo {
			continue
		}
		err := doublestar.GlobWalk(os.DirFS(root), strings.TrimSuffix(k.Glob, "/"), func(name string, entry fs.DirEntry) error {
			if file := filepath.Join(root, name); entry.IsDir() && k.Effect == repo {
				walk.Tree{FS: confined, Root: file, Top: file, Hides: hides}.Files(ctx, add)
			} else if _, err := confined.Lstat(file); err == nil && !entry.IsDir() && k.Effect == pick && !add(file, 0) {
				return tooMuch
			}
			return context.Cause(ctx)
		}, doublestar.WithNoFollow())
		if err != nil {
			return nil, err
		}
	}
	if len(found) > maxMembers {
		return nil, tooMuch
	}
	return slices.Sorted(maps.Keys(found)), context.Cause(ctx)
}
