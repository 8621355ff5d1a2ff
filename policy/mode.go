package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/tool"
)

// A Mode says how much an agent may do without asking.
type Mode string

// The modes. Read-only tools run in all of them, unless they have the trait [tool.NeedsApproval].
const (
	// Plan denies every call that could change something, until a person approves a plan.
	Plan Mode = "plan"
	// Ask asks before every call that could change something.
	Ask Mode = "ask"
	// Edit runs sandboxed commands and changes to the workspace. It asks before any other
	// tool that needs approval, and before a path outside. It is the default.
	Edit Mode = "edit"
	// All asks only before a call that would get past the sandbox.
	All Mode = "all"
)

// ParseMode reads a mode's name in any letter case. The empty name is [Edit].
func ParseMode(name string) (Mode, error) {
	switch m := Mode(strings.ToLower(name)); m {
	case "":
		return Edit, nil
	case Plan, Ask, Edit, All:
		return m, nil
	}
	return "", fmt.Errorf("unknown mode %q: use plan, ask, edit or all", name)
}

// Asks reports whether a call must wait for a person. The working directory dir
// is absolute and free of symbolic links, as the paths in the intent are.
func (m Mode) Asks(traits tool.Trait, intent tool.Intent, dir string) bool {
	switch {
	case m == All, intent.Harmless:
		return false
	case traits.HasAny(tool.NeedsApproval):
		return true
	case traits.HasAny(tool.ReadOnly):
		return false
	case m == Edit:
		return slices.ContainsFunc(intent.Writes, func(path string) bool { return !editable(dir, path) })
	}
	return true
}

// editable leaves out .git, where a hook or a setting is a command that nobody approved.
func editable(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel) && !slices.Contains(strings.Split(strings.ToLower(rel), "/"), ".git")
}
