package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
)

// Terminals returns the directory of a home's terminals, which every sandbox masks.
func (a *App) Terminals() string { return filepath.Join(a.Paths.StateDir, "terminals") }

// ShellCommand returns a person's shell, bounded as a session's commands are under these settings.
// The mode binds the agent, and so plays no part.
func (a *App) ShellCommand(ctx context.Context, session, name string, s event.Settings) (keeper.Command, error) {
	output := filepath.Join(a.Paths.Output(), session)
	b, errSettings := a.assemble(s)
	s.Model, s.Fallback = "", nil
	agent, errAgent := a.For(ctx, s)
	_, errDir := os.Stat(s.Dir)
	shell, errShell := personsShell()
	writes, errWrites := sandbox.ParseWrites(s.Sandbox)
	network, hosts, errNetwork := sandbox.ParseNetwork(s.Network)
	err := cmp.Or(errSettings, errAgent, errDir, errShell, errWrites, errNetwork)
	for _, rule := range agent.Rules.Deny {
		err = cmp.Or(err, policy.CheckRule(rule))
	}
	if err != nil {
		return keeper.Command{}, err
	}

	cmd := keeper.Command{Record: keeper.Record(filepath.Join(output, name)), Argv: []string{shell}, Dir: s.Dir, Env: b.personsEnvironment(shell)}
	home, _ := os.UserHomeDir()
	bounds := policy.Policy{Rules: agent.Rules, Home: home, Sandbox: sandbox.Policy{
		Writes: writes, Network: network, Hosts: hosts, DeniedHosts: agent.Sandbox.DeniedHosts, Dirs: append([]string{s.Dir}, s.AddDirs...),
		Masked:    slices.Concat(agent.Sandbox.Masked, s.Masked),
		Protected: slices.Concat(agent.Sandbox.Protected, resolveAll("/", []string{output})),
	}}.ForCommands()
	if bounds.On() {
		cmd.Sandbox, err = confine.NewSpec(bounds, output, a.Paths.CacheDir)
	}
	return cmd, err
}

// personsShell passes over the SHELL of an account that is for services.
func personsShell() (string, error) {
	for _, name := range []string{os.Getenv("SHELL"), "bash", "/bin/bash", "sh", "/bin/sh"} {
		if path, err := exec.LookPath(name); err == nil && filepath.Base(path) != "nologin" && filepath.Base(path) != "false" {
			return path, nil
		}
	}
	return "", errors.New("neither bash nor sh was found; install one, or mend PATH")
}

// personsEnvironment also lacks the secrets that commands get, since a screen cannot be redacted as their output is.
func (b *assembly) personsEnvironment(shell string) []string {
	// These describe the terminal that the server was started in, or that it had none.
	foreign := []string{"TMUX", "TMUX_PANE", "STY", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES", "NO_COLOR", "SSH_TTY", "GPG_TTY"}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return slices.Contains(b.hidden, name) || slices.Contains(foreign, name) || len(value) >= minKey && slices.Contains(b.Secrets, value)
	})
	if cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")) == "" {
		env = append(env, "LANG=C.UTF-8")
	}
	return append(env, "SHELL="+shell, "PWD="+b.settings.Dir, "TERM=xterm-256color", "COLORTERM=truecolor")
}
