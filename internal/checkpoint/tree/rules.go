package tree

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/ignore"
)

// A source is the text of an ignore file, and the directory that it governs.
type source struct{ dir, text string }

func readSource(dir, name string) source {
	data, _, _ := disk.Head(disk.Host(), filepath.Join(dir, name), 1<<20) // Git too passes over what it cannot read
	return source{dir, strings.TrimPrefix(string(data), "\ufeff")}
}

// rulesOf returns the rules in force inside dir, which holds the sorted names,
// and the sources that it added to outer.
func rulesOf(dir string, names []string, outer *ignore.Rules, isRoot bool) (*ignore.Rules, []source) {
	var sources []source
	if _, ok := slices.BinarySearch(names, ".git"); ok {
		outer = nil // a repository answers to no rules from outside
		sources = append(sources, readSource(dir, ".git/info/exclude"))
	} else if isRoot {
		sources = inherited(dir)
	}
	if _, ok := slices.BinarySearch(names, ".gitignore"); ok {
		sources = append(sources, readSource(dir, ".gitignore"))
	}
	return stack(outer, sources), sources
}

// inherited returns the sources between root and the top of its repository.
func inherited(root string) []source {
	dir, ok := disk.Repository(disk.Host(), root)
	if !ok {
		return nil
	}
	sources := []source{readSource(dir, ".git/info/exclude")}
	for _, child := range disk.Descend(dir, root) {
		if sources = append(sources, readSource(dir, ".gitignore")); stack(nil, sources).Ignores(child, true) {
			sources = nil // they would hide the workspace itself
		}
		dir = child
	}
	return sources
}

func stack(rules *ignore.Rules, sources []source) *ignore.Rules {
	for _, s := range sources {
		rules = rules.With(s.dir, s.text)
	}
	return rules
}

// regenerable reports whether a directory of this name is filled by a tool that can fill it again.
func regenerable(name string) bool {
	switch name {
	case "node_modules", ".venv", "__pycache__", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle":
		return true
	}
	return false
}
