package confine

import (
	"os"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/confine/inside"
	"github.com/pawl-runtime/pawl/internal/confine/layout"
	"github.com/pawl-runtime/pawl/sandbox"
)

// mounts spells the layout as arguments of bwrap. A later mount covers an earlier one.
// Shown are the machine's own paths that are mounted above the root.
func (b *Box) mounts(home string) (args, shown []string) {
	policy := b.spec.Policy
	var sealed []string
	mount := func(words ...string) { args = append(args, words...) }

	if policy.LimitsWrites() {
		mount("--ro-bind", "/", "/")
	} else {
		mount("--bind", "/", "/")
	}
	// A directory with a mount on it cannot be renamed or removed, even when another
	// mount covers that one. Covered, it is no border that files cannot be moved across.
	for _, dir := range b.layout.Pins() {
		mount("--bind", dir, dir)
	}
	mount("--dev", "/dev", "--proc", "/proc")

	replaced := []string{"/dev", "/proc"}
	if policy.LimitsNetwork() && isDir("/run") {
		// Services listen here. NixOS keeps its programs here too.
		mount("--tmpfs", "/run", "--ro-bind-try", "/run/current-system", "/run/current-system")
		replaced, sealed = append(replaced, "/run"), append(sealed, "/run")
	}
	if policy.LimitsWrites() {
		mount("--bind", b.spec.Temp, "/tmp")
		replaced = append(replaced, "/tmp")
	}
	// The surroundings of a workspace or a home in /tmp look as they would anywhere else.
	for _, path := range append(slices.Clone(policy.Dirs), home) {
		if rest, ok := strings.CutPrefix(path, "/tmp/"); ok && policy.LimitsWrites() {
			name, _, _ := strings.Cut(rest, "/")
			if top := "/tmp/" + name; isDir(top) && !slices.Contains(shown, top) {
				mount("--ro-bind", top, top)
				shown = append(shown, top)
			}
		}
	}

	for _, rule := range b.layout.Rules {
		switch {
		case rule.Missing || rule.Path == b.spec.Temp:
		case rule.Access == layout.Write:
			mount("--bind", rule.Path, rule.Path)
			shown = append(shown, rule.Path)
		case rule.Access == layout.Read:
			mount("--ro-bind", rule.Path, rule.Path)
			shown = append(shown, rule.Path)
		case rule.Dir:
			mount("--tmpfs", rule.Path)
			sealed = append(sealed, rule.Path)
		default:
			mount("--ro-bind", os.DevNull, rule.Path) // which cannot be opened: bwrap binds with nodev
		}
	}

	// A read-only mount does not stop a connection to a socket on it.
	if policy.LimitsNetwork() && !inside.LimitsSockets() {
		for _, path := range hostSockets() {
			path = layout.Resolve(path)
			under := func(dir string) bool { return sandbox.Contains(dir, path) }
			if b.layout.Access(path) != layout.None && (!slices.ContainsFunc(replaced, under) || slices.ContainsFunc(shown, under)) {
				mount("--ro-bind", os.DevNull, path)
			}
		}
	}
	// Last, because mounts inside them needed places to be made.
	for _, dir := range sealed {
		mount("--remount-ro", dir)
	}
	return args, shown
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
