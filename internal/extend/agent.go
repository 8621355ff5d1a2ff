package extend

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/claude"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
)

// A NamedAgent is an agent's file, read. Model, Effort and Mode are empty where it leaves them to the caller.
type NamedAgent struct {
	Entry
	Model, Effort string
	Mode          policy.Mode

	allowed, denied []string // allowed is nil for all
	narrowed        []string // entries such as Bash(git log *), which must not grant the whole tool
}

// Agents returns the named agents, sorted by name.
func (l Library) Agents() (agents []NamedAgent) {
	for _, e := range l.Find(Agent) {
		if !e.Has("name") && !e.Has("description") {
			continue // notes that are kept beside the agents
		}
		if a, err := agentOf(e); err != nil {
			l.Warn(fmt.Errorf("%s is left out: %w", e.Path, err))
		} else {
			agents = append(agents, a)
			if a.narrowed != nil {
				l.Warn(fmt.Errorf("%s: an agent has a whole tool or none of it, so it does not get %s", e.Path, strings.Join(a.narrowed, ", ")))
			}
		}
	}
	return agents
}

func agentOf(e Entry) (NamedAgent, error) {
	a := NamedAgent{Entry: e}
	var modeErr, effortErr error
	a.Mode, modeErr = claude.ParseMode(e.Text("permissionMode"))
	if effort := e.Text("effort"); effort != "inherit" {
		a.Effort, effortErr = model.ParseEffort(effort)
	}
	// A name with no provider, such as sonnet, is another program's.
	if name := e.Text("model"); strings.Contains(name, "/") {
		a.Model = name
	}
	for _, entry := range e.List("disallowedTools") {
		name, _, _ := strings.Cut(entry, "(") // to forbid the whole tool errs on the safe side
		a.denied = append(a.denied, e.toolName(name))
	}
	if e.Has("tools") {
		a.allowed = []string{}
	}
	for _, entry := range e.List("tools") {
		switch name, pattern, _ := strings.Cut(entry, "("); {
		case strings.HasSuffix(name, ":"):
			return a, errors.New("tools must be a list of names, such as: Read, Grep, Bash")
		case pattern != "" && pattern != "*)" && claude.Names(name)[0] != "agent":
			a.narrowed = append(a.narrowed, entry)
		default:
			a.allowed = append(a.allowed, e.toolName(name))
		}
	}
	return a, cmp.Or(modeErr, effortErr)
}

func (e Entry) toolName(name string) string {
	if e.plugin == nil {
		return name
	}
	return e.plugin.ToolNames(name)
}

// Allows reports whether the agent has the tool of that name.
func (a NamedAgent) Allows(tool string) bool {
	covers := func(entry string) bool { return claude.Covers(entry, tool) }
	// A patch can make a file, so to forbid Write forbids it too.
	if slices.ContainsFunc(a.denied, func(entry string) bool {
		return covers(entry) || tool == "apply_patch" && claude.Covers(entry, "write")
	}) {
		return false
	}
	// Where servers have many tools, mcp__search is the only way to any of them.
	return a.allowed == nil || slices.ContainsFunc(a.allowed, func(entry string) bool {
		return covers(entry) || tool == "mcp__search" && strings.HasPrefix(entry, "mcp__")
	})
}
