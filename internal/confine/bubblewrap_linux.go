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
		probe: sync.OnceValues(func() (abilities, error) { return probeBubblewrap(program) }),
		start: func(b *Box, cmd *exec.Cmd) error { return b.startBubblewrap(program, cmd) },
	}
}

// findBubblewrap asks PATH last, since that may name a directory that commands write to.
// [Check] refuses a program that lies in the workspace.
func findBubblewrap() string {
	for _, name := range []string{"/usr/bin/bwrap", "/usr/local/bin/bwrap", "/bin/bwrap", "/run/current-system/sw/bin/bwrap", "bwrap"} {
		if program, err := exec.LookPath(name); err == nil {
			return layout.Resolve(program)
		}
	}
	return ""
}

// isolation is what every sandbox has: it sees no other process, and has no capabilities even as root.
func isolation() []string {
	return []string{"--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL"}
}

// probeBubblewrap has bwrap print its own help from inside a sandbox.
func probeBubblewrap(program string) (abilities, error) {
	if program == "" {
		return abilities{}, errors.New("bwrap was not found; install the package bubblewrap")
	}
	try := func(features []feature, flags ...string) (abilities, error) {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		args := slices.Concat(isolation(), flags, []string{"--ro-bind", "/", "/", "--dev", "/dev", "--perms", "0555", "--tmpfs", "/dev/shm", "--proc", "/proc"})
		cmd := exec.CommandContext(ctx, program, append(args, program, "--help")...)
		cmd.Dir, cmd.Env = "/", []string{}
		out, err := cmd.CombinedOutput()
		if err != nil {
			return abilities{}, fmt.Errorf("bwrap fails with %q; it needs version 0.5 and user namespaces, which containers and AppArmor often refuse",
				cmp.Or(string(bytes.TrimSpace(out)), err.Error()))
		}
		return abilities{features, bytes.Contains(out, []byte("--ro-bind-fd"))}, nil
	}
	if can, err := try(allFeatures(), "--unshare-net"); err == nil && inside.CanFilter() {
		return can, nil
	}
	return try([]feature{writableWorkspace, readOnly, maskedPaths})
}

// startBubblewrap has bwrap start this program as the sandbox's first process, which then starts the command.
func (b *Box) startBubblewrap(program string, cmd *exec.Cmd) error {
	if err := b.layout.Reserve(); err != nil {
		return err
	}
	terminal := takeTerminal(cmd)
	// The command's streams and environment go past bwrap, which runs outside the sandbox.
	first, err := inside.Attach(cmd)
	if err != nil {
		return err
	}
	b.onRelease(first.Close)
	m := mounts{cmd: cmd, byFD: b.spec.Backend.BindsFD}
	defer m.close()
	m.lay(b.spec, b.layout)
	if m.err != nil {
		return m.err
	}
	if terminal != "" {
		m.add("--dev-bind", terminal, "/dev/console") // or it would have no name among the sandbox's own devices
	}

	policy := b.spec.Policy
	launch := inside.Launch{Init: true, Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env, Terminal: terminal != "", Offline: policy.LimitsNetwork()}
	if policy.LimitsWrites() {
		launch.Env = append(launch.Env, "TMPDIR=/tmp")
		// The session's other commands may listen there, unless that would open the machine's sockets too.
		if !slices.ContainsFunc(m.shown, func(path string) bool { return layout.Contains("/tmp", path) }) {
			launch.Sockets = []string{"/tmp"}
		}
	}
	if policy.LimitsNetwork() {
		m.add("--unshare-net")
	}
	var complaint strings.Builder
	cmd.Path, cmd.Env, cmd.Stderr, cmd.WaitDelay = program, inside.Env(), &complaint, time.Second
	cmd.Args = slices.Concat([]string{program}, isolation(), m.args, []string{"--chdir", "/", inside.Path, inside.Name})
	if err := first.Start(cmd); err != nil {
		return err
	}

	settle, err := b.connect(first, &launch)
	if err == nil {
		err = first.Launch(launch)
	}
	if err != nil {
		first.Close()
		_ = cmd.Wait()
		return errors.New(cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	b.wait = func() syscall.WaitStatus {
		defer settle()
		return first.Wait()
	}
	b.occupied, b.reap = first.Occupied, func() { _ = cmd.Wait() }
	return nil
}

// takeTerminal returns the name of the terminal that is to control cmd, if any, and leaves it to the helper to see to that.
func takeTerminal(cmd *exec.Cmd) string {
	if cmd.SysProcAttr == nil || !cmd.SysProcAttr.Setctty {
		return ""
	}
	cmd.SysProcAttr.Setctty = false
	return cmd.Stdin.(*os.File).Name()
}

// connect opens the ways out of the sandbox's private network. Settle is for when the command has ended.
func (b *Box) connect(first *inside.Helper, launch *inside.Launch) (settle func(), err error) {
	switch policy := b.spec.Policy; policy.Network {
	case sandbox.NetworkHosts:
		listener, err := loopback.Listen(first.Socket, "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		b.proxy = proxy.Serve(listener, policy.Hosts, policy.DeniedHosts)
		b.onRelease(b.proxy.Close)
		launch.Env = append(launch.Env, b.proxy.Env()...)
	case sandbox.NetworkLocal:
		bridge, err := loopback.Join(first.Socket)
		if err != nil {
			return nil, err
		}
		b.onRelease(bridge.Close)
		return func() { _ = bridge.Sync() }, nil // a server that the command left is there for the next one
	}
	return func() {}, nil
}
