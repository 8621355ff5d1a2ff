// Package instructions finds the AGENTS.md files that apply to a directory.
package instructions

// Load returns the instructions for the system prompt.
func Load(_, _ string) (text string, err error) { return "", nil }
