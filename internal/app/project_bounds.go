package app

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

// ProjectBounds keep the turns of a server's project from some of its files. They are in
// the store, and not in a file, so they hold whichever process takes a turn up.
type ProjectBounds struct {
	Root string `json:"root"`
	// Hidden may be neither read nor written, and ReadOnly only read. Both are globs from Root.
	Hidden   []string `json:"hidden,omitempty"`
	ReadOnly []string `json:"read_only,omitempty"`
}

// Bounds returns those of all projects, by the project's id.
func (a *App) Bounds() backend.Table[ProjectBounds] {
	return backend.Table[ProjectBounds]{DB: a.Store.Backend(), Kind: "bounds"}
}

// Deny returns the rules for the project's files at a root, which is its own or a copy's.
func (p ProjectBounds) Deny(root string) (rules []string) {
	root = disk.QuoteGlob(strings.TrimSuffix(root, "/"))
	for _, glob := range p.Hidden {
		rules = append(rules, "read("+root+"/"+glob+")") // which covers writing
	}
	for _, glob := range p.ReadOnly {
		rules = append(rules, "write("+root+"/"+glob+")")
	}
	return rules
}

func (a *App) addProjectBounds(ctx context.Context, b *assembly) error {
	s := b.settings
	if s.Owner.User == "" {
		return nil
	}
	// The server's masks hold as they are now, and from the project's root, whatever directory the caller chose.
	root, others, err := a.projectsAround(ctx, s)
	b.Sandbox.Masked = slices.Concat(b.Sandbox.Masked, resolveAll(s.Dir, b.config.Mask), resolveAll(cmp.Or(root, s.Dir), b.config.Mask))
	if s.Owner.Project != "" || s.Owner.Key != "" {
		b.Sandbox.Masked = append(b.Sandbox.Masked, others...) // since a sandbox leaves the rest of the machine to be read
	}
	if err != nil || s.Owner.Project == "" {
		return err
	}
	p, err := a.Bounds().Get(ctx, s.Owner.Project)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	b.Rules.Deny = slices.Concat(b.Rules.Deny, p.Deny(p.Root))
	if up, outside := filepath.Rel(s.Origin, p.Root); s.Worktree != "" && outside == nil {
		b.Rules.Deny = append(b.Rules.Deny, p.Deny(filepath.Join(s.Dir, up))...)
	}
	return err
}

// projectsAround returns the root of a session's project, and those of the others. A session
// with no project, or none any more, counts to the innermost that it works in.
func (a *App) projectsAround(ctx context.Context, s event.Settings) (root string, others []string, _ error) {
	type project struct{ ID, Root string }
	all, err := backend.Table[project]{DB: a.Store.Backend(), Kind: backend.ProjectKind}.List(ctx, nil)
	for _, p := range all {
		if _, around := disk.Within(p.Root, cmp.Or(s.Origin, s.Dir)); p.ID == s.Owner.Project {
			root = p.Root
			break
		} else if around && len(p.Root) > len(root) {
			root = p.Root
		}
	}
	for _, p := range all {
		if _, masked := disk.Within(a.Paths.DataDir, p.Root); p.Root != root && p.Root != "/" && !masked {
			others = append(others, p.Root)
		}
	}
	return root, others, err
}

// hidesOthers returns the test of whether a file lies in another project than a session's, or under a mask of its own.
func (a *App) hidesOthers(s event.Settings, masks []string) func(string) bool {
	root, others, _ := a.projectsAround(context.Background(), s)
	return policy.Policy{Sandbox: sandbox.Policy{Dirs: []string{s.Dir, cmp.Or(root, s.Dir)}, Masked: append(others, masks...)}}.Hider()
}
