package app

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/disk"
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
	root = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(strings.TrimSuffix(root, "/"))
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
	if s.Owner.Project == "" && s.Owner.Key == "" {
		return nil
	}
	if err := a.maskOtherProjects(ctx, b); err != nil || s.Owner.Project == "" {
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

// ProjectKind is that of the records of a server's projects, each of which has at least an id and a root.
const ProjectKind = "project"

// maskOtherProjects keeps one project's turns out of the others, since a sandbox leaves the rest of the machine to be read.
func (a *App) maskOtherProjects(ctx context.Context, b *assembly) error {
	type project struct{ ID, Root string }
	all, err := backend.Table[project]{DB: a.Store.Backend(), Kind: ProjectKind}.List(ctx, nil)
	// A session with no project, or none any more, is its directory's.
	own, s := "", b.settings
	if i := slices.IndexFunc(all, func(p project) bool { return p.ID == s.Owner.Project }); i >= 0 {
		own = all[i].Root
	}
	for _, p := range all {
		_, around := disk.Within(p.Root, cmp.Or(s.Origin, s.Dir))
		_, masked := disk.Within(a.Paths.DataDir, p.Root)
		if ours := p.Root == own || own == "" && around; !ours && !masked && p.Root != "/" {
			b.Sandbox.Masked = append(b.Sandbox.Masked, p.Root)
		}
	}
	return err
}
