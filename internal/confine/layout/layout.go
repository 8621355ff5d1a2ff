// Package layout turns a sandbox's policy into rules for real paths, as they are at this moment.
package layout

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/sandbox"
)

// Access is what a command may do with a path.
type Access int

// The kinds of access, from least to most.
const (
	None Access = iota
	Read
	Write
)

// A Rule gives the access to a path and all below it, up to the next rule.
type Rule struct {
	Path         string // free of symbolic links
	Access       Access
	Dir, Missing bool
}

// A Layout is the rules for one command.
type Layout struct {
	// Rules has each path after those that contain it, and no rule that changes nothing.
	Rules []Rule

	root    Access // where no rule says otherwise
	access  map[string]Access
	repairs []func() (note string)
	held    []*os.File // placeholders
}

// New lays out p. The scratch directories are writable whatever p says.
func New(p sandbox.Policy, scratch ...string) (*Layout, error) {
	l := &Layout{root: Write, access: map[string]Access{}}
	if p.LimitsWrites() {
		l.root = Read
	}
	workspace := Write
	if p.Writes == sandbox.ReadOnly {
		workspace = Read
	}
	// A directory that has become a link since the session began must not open up where that leads.
	p.Dirs = slices.DeleteFunc(slices.Clone(p.Dirs), func(dir string) bool { return Resolve(dir) != filepath.Clean(dir) })
	for _, dir := range p.Dirs {
		l.set(dir, workspace)
		l.openWorktree(dir, workspace)
	}
	for _, dir := range scratch {
		l.set(dir, Write)
	}

	masked, maskedMatches, err := expand(p.Masked, p.Dirs)
	if err != nil {
		return nil, err
	}
	protected, protectedMatches, err := expand(p.Protected, p.Dirs)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Concat(masked, maskedMatches) {
		l.set(path, None)
	}
	for _, path := range protected {
		l.set(path, Read)
	}
	for _, path := range protectedMatches {
		l.guard(path)
	}
	for _, dir := range p.Dirs {
		if workspace == Write {
			l.guard(filepath.Join(dir, ".pawl"))
			l.guardGit(dir)
		}
	}

	for _, path := range slices.Sorted(maps.Keys(l.access)) {
		// A workspace is always listed, since a back end may have hidden the place where it lies.
		if access := l.access[path]; access != l.Access(filepath.Dir(path)) || access != None && l.stands(path, p.Dirs) {
			info, err := os.Stat(path)
			l.Rules = append(l.Rules, Rule{Path: path, Access: access, Dir: err == nil && info.IsDir(), Missing: err != nil})
		}
	}
	return l, nil
}

// stands reports whether path is a workspace, or has no rule above it.
func (l *Layout) stands(path string, dirs []string) bool {
	_, ruled := l.nearest(filepath.Dir(path))
	return !ruled || slices.Contains(dirs, path)
}

// set adds a rule. Of two for one path, the stricter holds.
func (l *Layout) set(path string, access Access) {
	path = Resolve(path)
	if old, ok := l.access[path]; !ok || access < old {
		l.access[path] = access
	}
}

// guard takes away the right to write to path, and never unmasks it.
func (l *Layout) guard(path string) {
	l.keepLink(path)
	if l.Access(Resolve(path)) == Write {
		l.set(path, Read)
	}
}

// Access returns what a command may do with a path that is free of symbolic links.
func (l *Layout) Access(path string) Access {
	access, _ := l.nearest(path)
	return access
}

func (l *Layout) nearest(path string) (_ Access, ruled bool) {
	for ; ; path = filepath.Dir(path) {
		if access, ok := l.access[path]; ok {
			return access, true
		}
		if path == filepath.Dir(path) {
			return l.root, false
		}
	}
}

// Pins lists the directories that must keep their names, parents first. To rename
// one would carry a rule's path away, and leave its place free for another file.
func (l *Layout) Pins() []string {
	pins := map[string]bool{}
	for _, rule := range l.Rules {
		for dir := filepath.Dir(rule.Path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if l.Access(dir) == Write && l.Access(filepath.Dir(dir)) == Write && exists(dir) {
				pins[dir] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(pins))
}

// Resolve follows the symbolic links in as much of path as exists.
func Resolve(path string) string {
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if path == filepath.Dir(path) {
		return path
	}
	path = filepath.Join(Resolve(filepath.Dir(path)), filepath.Base(path))
	// A link that leads nowhere yet stands for the file that writing to it would make.
	if _, err := os.Stat(path); os.IsNotExist(err) {
		if target, err := os.Readlink(path); err == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(path), target)
			}
			return filepath.Clean(target)
		}
	}
	return path
}

// Contains reports whether path is dir or lies below it. Both must be clean and absolute.
func Contains(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
