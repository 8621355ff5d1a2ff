package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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

// Stricter returns other if it allows less than m, and otherwise m. The empty mode asks for no change.
func (m Mode) Stricter(other Mode) Mode {
	order := []Mode{Plan, Ask, Edit, All}
	if at := slices.Index(order, other); at >= 0 && at < slices.Index(order, cmp.Or(m, Edit)) {
		return other
	}
	return m
}
