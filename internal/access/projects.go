package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

func checkName(kind, name string) error {
	if strings.TrimSpace(name) == "" || len(name) > 128 || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return resource.Invalidf("a %s's name is 1 to 128 bytes of text on one line", kind)
	}
	return nil
}

// Projects lists those that the caller reaches, by name.
func (r *Register) Projects(ctx context.Context, c Caller) ([]resource.Project, error) {
	list, err := r.projects.List(ctx, func(p resource.Project) bool { return c.Reaches(p.ID) })
	slices.SortFunc(list, func(a, b resource.Project) int { return cmp.Compare(a.Name, b.Name) })
	return list, err
}

// Project returns the one with the given id, or else that name, if the caller reaches it.
func (r *Register) Project(ctx context.Context, c Caller, ref string) (resource.Project, error) {
	p, err := r.projects.Get(ctx, ref)
	if errors.Is(err, store.ErrNotFound) {
		var named []resource.Project
		if named, err = r.projects.List(ctx, func(p resource.Project) bool { return p.Name == ref }); len(named) > 0 {
			p = named[0]
		}
	}
	if err == nil && (p.ID == "" || !c.Reaches(p.ID)) {
		return resource.Project{}, resource.NotFound("project", ref)
	}
	return p, err
}

// ProjectFor is [Register.Project] for new work. With no ref it returns the caller's only
// project, or for an administrator and their limited keys none, which is the zero value.
func (r *Register) ProjectFor(ctx context.Context, c Caller, ref string) (resource.Project, error) {
	switch {
	case ref != "":
	case c.Scope().All:
		return resource.Project{}, nil
	case len(c.Projects) == 0:
		return resource.Project{}, resource.Forbiddenf("you are a member of no project: ask an administrator to add you to one")
	case len(c.Projects) > 1:
		return resource.Project{}, resource.Invalidf("you are a member of several projects: name one")
	default:
		ref = c.Projects[0]
	}
	return r.Project(ctx, c, ref)
}

// AddProject makes a project of a directory that exists, or with no root of a new and empty one.
func (r *Register) AddProject(ctx context.Context, name, root string) (resource.Project, error) {
	return r.AddPooled(ctx, resource.NewProject{Name: name, Root: root})
}

// AddPooled is [Register.AddProject] for any pool. It looks for the root on this machine.
func (r *Register) AddPooled(ctx context.Context, wish resource.NewProject) (p resource.Project, err error) {
	root := wish.Root
	release, err := r.hold(ctx)
	if err != nil {
		return resource.Project{}, err
	}
	defer release()
	p = resource.Project{ID: backend.NewID("p"), Name: wish.Name, Created: now()}
	if err := cmp.Or(r.setPool(&p, wish.Pool), r.checkFree(ctx, p)); err != nil {
		return p, err
	}
	if root == "" {
		root = filepath.Join(r.workspaces, p.ID)
		if err := os.MkdirAll(root, 0o700); err != nil {
			return p, err
		}
	} else if !filepath.IsAbs(root) {
		return p, resource.Invalidf("a project's root is an absolute path on the server, which %q is not", root)
	}
	if p.Root, err = filepath.EvalSymlinks(root); err != nil {
		return p, resource.Invalidf("the project's root: %v", err)
	}
	if info, err := os.Stat(p.Root); err != nil || !info.IsDir() {
		return p, resource.Invalidf("the project's root, %s, is not a directory", root)
	}
	return p, r.projects.Create(ctx, p.ID, p)
}

func (r *Register) checkFree(ctx context.Context, p resource.Project) error {
	if err := checkName("project", p.Name); err != nil {
		return err
	}
	taken, err := r.projects.List(ctx, func(other resource.Project) bool {
		return other.ID != p.ID && (other.Name == p.Name || other.ID == p.Name)
	})
	if len(taken) > 0 {
		return fmt.Errorf("project %q: %w", p.Name, backend.ErrExists)
	}
	return err
}

// setPool leaves it as it is for "", and stores the default pool as none.
func (r *Register) setPool(p *resource.Project, pool string) error {
	switch _, inCluster := r.projects.DB.(backend.Cluster); {
	case pool == "":
	case pool == backend.DefaultPool:
		p.Pool = ""
	case !inCluster:
		return resource.Invalidf("pools need PostgreSQL, and this home is on SQLite, where one process runs all turns: set PAWL_DATABASE_URL, or name no pool")
	default:
		if err := backend.CheckPool(pool); err != nil {
			return resource.Invalidf("%v", err)
		}
		p.Pool = pool
	}
	return nil
}

// RenameProject changes its name.
func (r *Register) RenameProject(ctx context.Context, id, name string) (resource.Project, error) {
	return r.ChangeProject(ctx, id, resource.ProjectChange{Name: &name})
}

// ChangeProject moves the turns that are queued to a new pool. Its root never changes, since sessions are full of paths.
func (r *Register) ChangeProject(ctx context.Context, id string, change resource.ProjectChange) (resource.Project, error) {
	if change == (resource.ProjectChange{}) {
		return resource.Project{}, resource.Invalidf("give a name or a pool")
	}
	release, err := r.hold(ctx)
	if err != nil {
		return resource.Project{}, err
	}
	defer release()
	p, err := r.projects.Update(ctx, id, func(p *resource.Project) error {
		p.Name = *cmp.Or(change.Name, &p.Name)
		return cmp.Or(r.setPool(p, change.Pool), r.checkFree(ctx, *p))
	})
	if cluster, ok := r.projects.DB.(backend.Cluster); ok && err == nil && change.Pool != "" {
		err = cluster.Requeue(ctx)
	}
	return p, err
}

// DeleteProject takes its members out first. Its files stay, and so do its sessions, for administrators.
func (r *Register) DeleteProject(ctx context.Context, id string) error {
	members, err := r.Members(ctx, id)
	for _, u := range members {
		err = errors.Join(err, r.SetMember(ctx, id, u.ID, false))
	}
	keys, listErr := r.keys.List(ctx, func(k key) bool { return k.Project == id })
	for _, k := range keys {
		err = errors.Join(err, r.keys.Delete(ctx, k.ID))
	}
	defer r.announce()
	if err = errors.Join(err, listErr); err != nil {
		return err
	}
	return r.projects.Delete(ctx, id)
}
