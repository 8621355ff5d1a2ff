package confine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pawl-runtime/pawl/internal/confine/inside"
	"github.com/pawl-runtime/pawl/internal/confine/layout"
	"github.com/pawl-runtime/pawl/internal/confine/loopback"
	"github.com/pawl-runtime/pawl/internal/confine/proxy"
	"github.com/pawl-runtime/pawl/sandbox"
)

var backends = sync.OnceValue(func() []backend { return []backend{bubblewrap(), landlock()} })

func bubblewrap() backend {
	program := findBubblewrap()
	return backend{
		name: "bubblewrap", program: program,
		probe: sync.OnceValues(func() ([]feature, error) { return probeBubblewrap(program) }),
		start: func(b *Box, cmd *exec.Cmd) error { return b.startBubblewrap(program, cmd) },
	}
}

// findBubblewrap does not ask PATH, which may name a directory that commands write to.
func findBubblewrap() string {
	for _, dir := range []string{"/usr/bin", "/usr/local/bin", "/bin", "/run/current-system/sw/bin"} {
		if program, err := exec.LookPath(dir + "/bwrap"); err == nil {
			return layout.Resolve(program)
		}
	}
	return ""
}

// isolation is what every sandbox has: it sees no other process, and has no capabilities even as root.
func isolation() []string {
	return []string{"--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL"}
}

func probeBubblewrap(program string) ([]feature, error) {
	if program == "" {
		return nil, errors.New("bwrap is not in /usr/bin or /usr/local/bin; install the package bubblewrap")
	}
	try := func(flags ...string) error {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		args := slices.Concat(isolation(), flags, []string{"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", program, "--version"})
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env = []string{}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("it is installed but fails with %q; allow it user namespaces, which containers and AppArmor often refuse",
				cmp.Or(string(bytes.TrimSpace(out)), err.Error()))
		}
		return nil
	}
	if inside.CanFilter() && try("--unshare-net") == nil {
		return allFeatures(), nil
	}
	if err := try(); err != nil {
		return nil, err
	}
	return []feature{writableWorkspace, readOnly, maskedPaths}, nil
}

// startBubblewrap has bwrap start this program as the sandbox's first process, which then starts the command.
func (b *Box) startBubblewrap(program string, cmd *exec.Cmd) error {
	policy := b.spec.Policy
	launch := inside.Launch{Init: true, Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env, Offline: policy.LimitsNetwork()}
	if err := b.layout.Reserve(); err != nil {
		return err
	}
	args := append([]string{program}, isolation()...)
	if policy.LimitsNetwork() {
		args = append(args, "--unshare-net")
	}
	mounts, shown := b.mounts(lookup(cmd.Env, "HOME"))
	args = slices.Concat(args, mounts, []string{"--chdir", "/", inside.Path, inside.Name})
	if policy.LimitsWrites() {
		launch.Env = append(launch.Env, "TMPDIR=/tmp")
		// The session's other commands may listen there, unless that would open the machine's sockets too.
		if !slices.ContainsFunc(shown, func(path string) bool { return sandbox.Contains("/tmp", path) }) {
			launch.Sockets = []string{"/tmp"}
		}
	}

	// The command's streams and environment go past bwrap, which runs outside the sandbox.
	first, err := inside.Attach(cmd)
	if err != nil {
		return err
	}
	b.onClose(first.Close)
	var complaint strings.Builder
	cmd.Path, cmd.Args, cmd.Env, cmd.Stderr = program, args, []string{}, &complaint
	cmd.WaitDelay = time.Second
	if err := first.Start(cmd); err != nil {
		return err
	}
	reap := sync.OnceFunc(func() { _ = cmd.Wait() })
	b.onClose(func() { go reap() }) // the kernel takes milliseconds to dismantle namespaces, and no result needs to wait for that
	failure := func(err error) error {
		first.Close()
		reap()
		return errors.New(cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}

	settle := func() {}
	switch policy.Network {
	case sandbox.NetworkHosts:
		listener, err := loopback.Listen(first.Socket, "127.0.0.1:0")
		if err != nil {
			return failure(err)
		}
		b.proxy = proxy.Serve(listener, policy.Hosts, policy.DeniedHosts)
		b.onClose(b.proxy.Close)
		launch.Env = append(launch.Env, b.proxy.Env()...)
	case sandbox.NetworkLocal:
		bridge, err := loopback.Join(first.Socket)
		if err != nil {
			return failure(err)
		}
		b.onClose(bridge.Close)
		settle = func() { _ = bridge.Sync() } // a server that the command left is there for the next one
	}
	if err := first.Launch(launch); err != nil {
		return failure(err)
	}
	b.wait = func() syscall.WaitStatus {
		defer settle()
		return first.Wait()
	}
	b.occupied = first.Occupied
	return nil
}

// hostSockets lists the named sockets that are bound on this machine.
func hostSockets() []string {
	table, _ := os.ReadFile("/proc/net/unix")
	var paths []string
	for line := range strings.Lines(string(table)) {
		if i := strings.Index(line, " /"); i >= 0 {
			paths = append(paths, strings.TrimSuffix(line[i+1:], "\n"))
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Mode().Type() != os.ModeSocket
	})
}
