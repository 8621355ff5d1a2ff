package confine

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/confine/inside"
	"github.com/pawl-runtime/pawl/internal/confine/layout"
)

// mounts spells a layout as arguments of bwrap. A later mount covers an earlier one.
type mounts struct {
	cmd  *exec.Cmd // which is given the descriptors that args name
	byFD bool      // bwrap can bind from a descriptor

	args     []string
	opened   []*os.File
	replaced []string // directories of the machine that the sandbox has its own of
	shown    []string // the machine's paths that are bound after those
	err      error
}

func (m *mounts) add(args ...string) { m.args = append(m.args, args...) }

// bind mounts a path on itself. A job that is running may put a link in its place at
// any moment, to have something else bound: so the path is opened, checked, and passed open.
func (m *mounts) bind(path string, access layout.Access) {
	flag := "--ro-bind"
	if access == layout.Write {
		flag = "--bind"
	}
	m.shown = append(m.shown, path)
	if !m.byFD {
		m.add(flag, path, path)
		return
	}
	file, err := os.OpenFile(path, unix.O_PATH, 0)
	if err != nil {
		m.err = err
		return
	}
	m.opened = append(m.opened, file)
	if name, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(file.Fd()))); name != path {
		m.err = fmt.Errorf("%s changed while the sandbox was being made", path)
	}
	m.add(flag+"-fd", strconv.Itoa(3+len(m.cmd.ExtraFiles)), path)
	m.cmd.ExtraFiles = append(m.cmd.ExtraFiles, file)
}

// empty covers a directory. Whatever is written there after a chmod goes with the sandbox.
func (m *mounts) empty(dir string) { m.add("--perms", "0555", "--tmpfs", dir) }

// block covers a file with a device, which cannot be opened: bwrap binds with nodev.
func (m *mounts) block(file string) { m.add("--ro-bind", os.DevNull, file) }

func (m *mounts) close() {
	for _, file := range m.opened {
		_ = file.Close()
	}
}

func (m *mounts) lay(spec Spec, paths *layout.Layout) {
	// A directory with a mount on it cannot be renamed or removed, even when another
	// mount covers that one. Covered, it is no border that files cannot be moved across.
	root, pin := "--bind", layout.Write
	if spec.Policy.LimitsWrites() {
		root, pin = "--ro-bind", layout.Read
	}
	m.add(root, "/", "/")
	for _, dir := range paths.Pins() {
		m.bind(dir, pin)
	}

	m.add("--dev", "/dev", "--proc", "/proc")
	m.replaced, m.shown = []string{"/dev", "/proc"}, nil
	if spec.Policy.LimitsNetwork() && isDir("/run") {
		// Services listen here. NixOS keeps its programs here too.
		m.empty("/run")
		m.add("--ro-bind-try", "/run/current-system", "/run/current-system")
		m.replaced = append(m.replaced, "/run")
	}
	rules := slices.DeleteFunc(slices.Clone(paths.Rules), func(r layout.Rule) bool {
		return r.Missing || r.Path == spec.Temp || r.Path == "/" && r.Access != layout.None
	})
	if spec.Policy.LimitsWrites() {
		m.privateTmp(spec.Temp, rules)
	}

	var sealed []string
	for i, rule := range rules {
		switch {
		case rule.Access != layout.None:
			m.bind(rule.Path, rule.Access)
		case rule.Dir:
			m.empty(rule.Path)
			if slices.ContainsFunc(rules[i+1:], func(r layout.Rule) bool { return layout.Contains(rule.Path, r.Path) }) {
				sealed = append(sealed, rule.Path)
			}
		default:
			m.block(rule.Path)
		}
	}
	if spec.Policy.LimitsNetwork() && !inside.LimitsSockets() {
		m.blockSockets(paths)
	}
	// The directories that bwrap has made in these, to hold other mounts, would be writable.
	for _, dir := range sealed {
		m.add("--remount-ro", dir)
	}
}

// privateTmp mounts temp on /tmp. A rule's path or a home that lies in the machine's
// /tmp is shown with its surroundings, so that it behaves as it would anywhere else.
func (m *mounts) privateTmp(temp string, rules []layout.Rule) {
	m.add("--bind", temp, "/tmp")
	m.replaced = append(m.replaced, "/tmp")
	for _, rule := range append(slices.Clip(rules), layout.Rule{Path: lookup(m.cmd.Env, "HOME")}) {
		if rest, ok := strings.CutPrefix(rule.Path, "/tmp/"); ok {
			name, _, _ := strings.Cut(rest, "/")
			if top := "/tmp/" + name; name != "" && isDir(top) && !slices.Contains(m.shown, top) {
				m.bind(top, layout.Read)
			}
		}
	}
}

// blockSockets covers the named sockets that are bound right now, since a read-only mount does not stop a connection.
func (m *mounts) blockSockets(paths *layout.Layout) {
	table, _ := os.ReadFile("/proc/net/unix")
	seen := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		_, name, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !named || seen[name] {
			continue
		}
		seen[name] = true
		path := layout.Resolve("/" + name)
		under := func(dir string) bool { return layout.Contains(dir, path) }
		visible := paths.Access(path) != layout.None && (!slices.ContainsFunc(m.replaced, under) || slices.ContainsFunc(m.shown, under))
		if info, err := os.Stat(path); visible && err == nil && info.Mode().Type() == os.ModeSocket {
			m.block(path)
		}
	}
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
