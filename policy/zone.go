package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/sandbox"
)

// A zone is the part of the disk that a path lies in.
type zone int

// Of two that are named by the same path, the later one holds.
const (
	outside zone = iota
	workspace
	protected
	masked
)

// zoneOf lets the longest of the sandbox's paths decide.
func zoneOf(s sandbox.Policy, path string) zone {
	found, longest := outside, 0
	consider := func(z zone, g glob) {
		if n := g.reach(path); n >= longest {
			found, longest = z, n
		}
	}
	for _, dir := range s.Dirs {
		consider(workspace, glob{base: dir})
	}
	for i, entries := range [][]string{s.Protected, s.Masked} {
		for _, entry := range entries {
			// A directory's name may hold a bracket, so an entry is tried both ways.
			consider(protected+zone(i), glob{base: entry, wide: true})
			if strings.ContainsAny(entry, globMarks) {
				base, rest := splitGlob(entry)
				consider(protected+zone(i), glob{filepath.Join("/", base), rest, true})
			}
		}
	}
	return found
}

// holdsSettings reports whether writing path could change a workspace's Pawl settings
// or Git's hooks or config. Each is a way to have a command run later, unjudged.
func holdsSettings(dirs []string, path string) bool {
	for _, dir := range dirs {
		if rel, ok := within(dir, path, true); ok && namesSettings(dir, strings.Split(rel, "/")) {
			return true
		}
		if linksTo(dir+"/.pawl", path) || linksTo(dir+"/.pawl/config.toml", path) || linksTo(dir+"/.git/hooks", path) || linksTo(dir+"/.git/config", path) {
			return true
		}
	}
	return false
}

// linksTo reports whether name is a symlink to path or to a directory above it. A write
// through it then arrives under a name that does not give it away.
func linksTo(name, path string) bool {
	if _, err := os.Readlink(name); err != nil {
		return false
	}
	_, ok := within(resolve(name), path, true)
	return ok
}

func namesSettings(dir string, parts []string) bool {
	inGit := false
	for i, part := range parts {
		switch last := i == len(parts)-1; strings.ToLower(part) {
		case ".pawl":
			return true
		case ".git":
			inGit = true
			if last { // as a file or a link, it says where the others are
				return true
			}
		case "hooks", "config", "config.worktree", "commondir", "gitdir":
			if inGit || isGitDir(filepath.Join(dir, filepath.Join(parts[:i]...))) {
				return true
			}
		}
	}
	return false
}

// isGitDir knows Git's directory by its content, since a .git file can give it any name.
func isGitDir(dir string) bool {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	return has("HEAD") && slices.ContainsFunc([]string{"objects", "commondir"}, has)
}

func (p Policy) dir() string {
	if len(p.Sandbox.Dirs) == 0 {
		return "/"
	}
	return p.Sandbox.Dirs[0]
}

// abs returns the clean absolute form of a path that starts at dir, or at ~.
func (p Policy) abs(dir, path string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join("/", p.Home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// show returns a path as the model and the person know it.
func (p Policy) show(path string) string {
	if rel, ok := within(p.dir(), path, false); ok && rel != "" && p.dir() != "/" {
		return rel
	}
	return path
}
