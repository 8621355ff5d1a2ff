package confine

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pawl-runtime/pawl/internal/confine/layout"
	"github.com/pawl-runtime/pawl/internal/confine/proxy"
	"github.com/pawl-runtime/pawl/sandbox"
)

// A Spec is all that it takes to confine one command.
type Spec struct {
	Policy  sandbox.Policy
	Backend Choice
	// Temp and Cache stay writable, for temporary files and for the caches of builds. They are made if need be.
	Temp, Cache string
}

// NewSpec chooses a back end for the commands of a session that has its files in dir. With no cache it takes the user's.
func NewSpec(p sandbox.Policy, dir, cache string) (*Spec, error) {
	backend, err := Choose(p)
	if err != nil {
		return nil, err
	}
	if cache == "" {
		cache = filepath.Join(dir, "cache") // for a user with no home
		if users, err := os.UserCacheDir(); err == nil {
			cache = filepath.Join(users, "pawl", "sandbox")
		}
	}
	return &Spec{Policy: p, Backend: backend, Temp: filepath.Join(dir, "tmp"), Cache: cache}, nil
}

// A Box is a command that runs in a sandbox.
type Box struct {
	spec   Spec
	layout *layout.Layout
	proxy  *proxy.Proxy // nil unless hosts are listed
	wait   func() syscall.WaitStatus
	// occupied is set by a back end that knows whether any process is left in the sandbox.
	occupied func() bool
	reap     func() // waits for a supervisor
	undo     []func()
}

// Start starts cmd in the sandbox, in place of cmd.Start. The command's standard
// streams must be files or nil, and with Setctty its input is a terminal. The caller must call [Box.Wait] and then [Box.Close].
func (s Spec) Start(cmd *exec.Cmd) (*Box, error) {
	list := backends()
	i := slices.IndexFunc(list, func(b backend) bool { return b.name == s.Backend.Name })
	if i < 0 {
		return nil, fmt.Errorf("this system has no sandbox named %q", s.Backend.Name)
	}
	var scratch []string
	if s.Policy.LimitsWrites() {
		if err := errors.Join(os.MkdirAll(s.Temp, 0o700), os.MkdirAll(s.Cache, 0o700)); err != nil {
			return nil, fmt.Errorf("making the sandbox's own directories: %w", err)
		}
		s.Temp, s.Cache = layout.Resolve(s.Temp), layout.Resolve(s.Cache)
		scratch = []string{s.Temp, s.Cache}
		cmd.Env = append(slices.Clip(cmd.Env), s.buildEnv(cmd.Env)...)
	}
	paths, err := layout.New(s.Policy, scratch...)
	if err != nil {
		return nil, err
	}
	b := &Box{spec: s, layout: paths}
	b.wait = func() syscall.WaitStatus {
		_ = cmd.Wait()
		return cmd.ProcessState.Sys().(syscall.WaitStatus)
	}
	if err := list[i].start(b, cmd); err != nil {
		b.Close()
		return nil, fmt.Errorf("%s: %w", s.Backend.Name, err)
	}
	return b, nil
}

// Wait waits for the command itself; what that left running stays in the sandbox.
// The notes say what the sandbox refused or took back, as far as it knows.
func (b *Box) Wait() (status syscall.WaitStatus, notes []string) {
	status = b.wait()
	notes = b.layout.Repair()
	if b.proxy != nil {
		notes = append(notes, b.proxy.Refusals()...)
	}
	return status, notes
}

// Supervised reports whether the process that Start made is not the command, but one
// that stays for as long as the sandbox has any other. Its id is good until [Box.Close].
func (b *Box) Supervised() bool { return b.occupied != nil }

// Occupied reports, after Wait, whether a supervised sandbox still has processes.
func (b *Box) Occupied() bool { return b.occupied() }

// Release gives back all that the sandbox holds outside itself, once its processes have
// ended. It is the part of [Box.Close] that a command's result has to wait for.
func (b *Box) Release() {
	if b.layout == nil {
		return
	}
	for _, undo := range slices.Backward(b.undo) {
		undo()
	}
	b.layout.Repair()
	b.layout.Release()
	b.layout = nil
}

// Close releases the sandbox, and waits the milliseconds that the kernel takes to dismantle it.
func (b *Box) Close() {
	b.Release()
	if b.reap != nil {
		b.reap()
	}
}

func (b *Box) onRelease(undo func()) { b.undo = append(b.undo, undo) }
