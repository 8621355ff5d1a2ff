// Package claude holds the names that Claude Code has for Pawl's tools and modes,
// which existing hooks and agent files use.
package claude

import (
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/policy"
)

// toolNames has a row for each tool: Pawl's name, then Claude Code's, then those that it once had or that do the same job.
func toolNames() [][]string {
	return [][]string{
		{"bash", "Bash"},
		{"job", "BashOutput", "KillShell", "KillBash", "TaskOutput", "TaskStop"},
		{"read", "Read", "NotebookRead"},
		{"write", "Write"},
		{"edit", "Edit", "MultiEdit"},
		{"glob", "Glob", "LS"},
		{"grep", "Grep"},
		{"fetch", "WebFetch"},
		{"search", "WebSearch"},
		{"agent", "Agent", "Task"},
		{"tasks", "TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet"},
		{"skill", "Skill"},
		{"ask", "AskUserQuestion"},
		{"plan", "ExitPlanMode"},
	}
}

// Names returns all the names of a tool, given any one in any letter case. The
// first is Pawl's, and the second the one that hooks are told.
func Names(tool string) []string {
	for _, row := range toolNames() {
		if slices.ContainsFunc(row, func(name string) bool { return strings.EqualFold(name, tool) }) {
			return row
		}
	}
	return []string{tool, tool}
}

// Covers reports whether an entry in a list of tools stands for one of Pawl's. An entry
// may end in *, and mcp__SERVER stands for all of a server's.
func Covers(entry, tool string) bool {
	if prefix, ok := strings.CutSuffix(entry, "*"); ok {
		return strings.HasPrefix(tool, prefix)
	}
	switch own := Names(entry)[0]; own {
	case "edit", "apply_patch": // a model is offered one of the two
		return tool == "edit" || tool == "apply_patch"
	case "bash":
		return tool == "bash" || tool == "job"
	case "agent":
		return tool == "agent" || tool == "child"
	default:
		return tool == own || strings.HasPrefix(own, "mcp__") && strings.HasPrefix(tool, own+"__")
	}
}

// ModeName returns Claude Code's name for a mode.
func ModeName(mode policy.Mode) string {
	switch mode {
	case policy.Plan:
		return "plan"
	case policy.Ask:
		return "default"
	case policy.All:
		return "bypassPermissions"
	}
	return "acceptEdits"
}

// ParseMode reads a mode under either name. It is empty for those that leave the choice to the caller.
func ParseMode(name string) (policy.Mode, error) {
	switch strings.ToLower(name) {
	case "", "default", "inherit", "auto", "dontask":
		return "", nil
	case "manual":
		return policy.Ask, nil
	case "acceptedits":
		return policy.Edit, nil
	case "bypasspermissions":
		return policy.All, nil
	}
	return policy.ParseMode(name)
}
