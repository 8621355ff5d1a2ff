// Package walk lists the files of a tree that Git would not ignore.
package walk

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/ignore"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

const (
	maxEntries    = 200_000 // of one directory
	maxIgnoreFile = 1 << 20
)

// A Tree is a directory to walk.
type Tree struct {
	FS   disk.FS
	Root string
	// Top is the highest directory whose .gitignore counts if Root is in no repository.
	Top string
	// Depth, unless 0, is the most levels to list: 1 is Root's own files.
	Depth int
	// Hides, if set, leaves out files and whole directories, whatever Git would do.
	Hides func(path string) bool
}

// Files calls visit with the absolute path of each regular file and symlink, in
// the order of their names, until visit returns false or ctx ends. It follows no
// symlink, and returns how many directories it could not read in full.
//
// Root is walked even if it is ignored: whoever names it wants it.
func (t Tree) Files(ctx context.Context, visit func(path string, kind fs.FileMode) bool) (unread int) {
	var walk func(dir string, rules *ignore.Rules, depth int) bool
	walk = func(dir string, rules *ignore.Rules, depth int) bool {
		entries, more, err := disk.List(t.FS, dir, maxEntries)
		if more || err != nil {
			unread++
		}
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		if has(entries, ".git") {
			rules = excludes(dir) // a repository answers to no rules from outside
		}
		if has(entries, ".gitignore") {
			rules = gitignore(rules, dir)
		}
		for _, e := range entries {
			if ctx.Err() != nil {
				return false
			}
			path := filepath.Join(dir, e.Name())
			if e.Name() == ".git" || rules.Ignores(path, e.IsDir()) || t.Hides != nil && t.Hides(path) {
				continue
			}
			switch e.Type() {
			case fs.ModeDir:
				if depth != t.Depth && !walk(path, rules, depth+1) {
					return false
				}
			case 0, fs.ModeSymlink:
				if !visit(path, e.Type()) {
					return false
				}
			}
		}
		return true
	}
	walk(t.Root, t.inherited(), 1)
	return unread
}

func has(sorted []fs.DirEntry, name string) bool {
	_, ok := slices.BinarySearchFunc(sorted, name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
	return ok
}

// inherited returns the rules of the directories above Root.
func (t Tree) inherited() *ignore.Rules {
	var rules *ignore.Rules
	dir := t.Top
	if root, ok := disk.Repository(disk.Host(), t.Root); ok {
		dir, rules = root, excludes(root)
	}
	for _, child := range disk.Descend(dir, t.Root) {
		if rules = gitignore(rules, dir); rules.Ignores(child, true) {
			rules = nil // they would hide the very tree that was asked for
		}
		dir = child
	}
	return rules
}

func gitignore(rules *ignore.Rules, dir string) *ignore.Rules {
	return rules.With(dir, text(filepath.Join(dir, ".gitignore")))
}

// excludes returns the private rules of the repository at root.
func excludes(root string) *ignore.Rules {
	git := filepath.Join(root, ".git")
	// In a submodule or a worktree, .git is a file that points to the real one.
	if target, ok := strings.CutPrefix(text(git), "gitdir:"); ok {
		git = follow(root, target)
		git = follow(git, text(filepath.Join(git, "commondir")))
	}
	var none *ignore.Rules
	return none.With(root, text(filepath.Join(git, "info", "exclude")))
}

func follow(dir, target string) string {
	if target = strings.TrimSpace(target); filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(dir, target)
}

// text returns "" for a file that cannot be read, which Git passes over too. It reads past
// FS, since a repository may start above what that reaches, and rules are never shown.
func text(path string) string {
	data, _, err := disk.Head(disk.Host(), path, maxIgnoreFile)
	if err != nil {
		return ""
	}
	decoded, err := textfile.Decode(data)
	if err != nil {
		return ""
	}
	return decoded.String()
}
