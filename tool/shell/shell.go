// Package shell is the tools that run commands: bash, and job for those in the background.
//
// Commands survive the runtime. They run in a keeper process, which is this same
// program started again: importing the package is all that it takes. The keeper
// takes over while packages are initialised, so main never runs in it, but the
// init functions of other packages may.
package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/tool"
)

// Options configure a [Shell]. The zero value is fine.
type Options struct {
	// Wait is how long a command with no timeout is waited for before it becomes
	// a background job. The default is 30 seconds.
	Wait time.Duration
	// Hide names environment variables that commands do not get.
	Hide []string
	// Env, if set, returns NAME=value entries for each command. They reach it through
	// sockets alone, never a command line or the disk.
	Env func() []string
	// CacheDir is where sandboxed builds keep their caches. The default is pawl/sandbox under [os.UserCacheDir].
	CacheDir string
}

// A Shell runs commands for any number of sessions.
type Shell struct {
	wait   time.Duration
	hide   []string
	env    func() []string
	cache  string
	path   func() (string, error)
	keeper keeper.Client
}

// New returns a Shell. It starts no process before the first command.
func New(o Options) *Shell {
	s := &Shell{wait: cmp.Or(o.Wait, 30*time.Second), hide: o.Hide, env: o.Env, cache: o.CacheDir, path: sync.OnceValues(findShell)}
	s.keeper.Env = s.inherited
	return s
}

// Tools returns the tools bash and job.
func (s *Shell) Tools() []tool.Tool {
	return []tool.Tool{
		canceller{tool.New("bash", s.describeBash(), s.bash, tool.Detached, tool.NeedsApproval)},
		tool.New("job", jobDescription, job, tool.Idempotent, tool.NeedsApproval),
	}
}

// Close lets go of the keeper, which exits when its last command has ended.
func (s *Shell) Close() error {
	s.keeper.Close()
	return nil
}

// canceller makes the bash tool a [tool.Canceller].
type canceller struct{ tool.Tool }

func (c canceller) Inspect(ctx context.Context, args json.RawMessage) tool.Intent {
	return c.Tool.(tool.Inspector).Inspect(ctx, args)
}

// Cancel stops a turn's commands, in the background or not, whichever keeper has them.
func (canceller) Cancel(ctx context.Context) error {
	call := tool.CallOf(ctx)
	records := keeper.Running(call.OutputDir)
	errs := make([]error, len(records))
	var stops sync.WaitGroup
	for i, record := range records {
		if strings.HasPrefix(record.Name(), call.Turn) {
			stops.Go(func() { _, errs[i] = record.Stop(ctx) })
		}
	}
	stops.Wait()
	return errors.Join(errs...)
}

// findShell prefers bash, which is what models write.
func findShell() (string, error) {
	for _, name := range []string{"bash", "/bin/bash", "sh", "/bin/sh"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither bash nor sh was found; install one, or mend PATH")
}

// inherited is this process's environment, less what is hidden.
func (s *Shell) inherited() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		// The first two name start-up files, which may print or hang.
		return name == "BASH_ENV" || name == "ENV" || slices.Contains(s.hide, name)
	})
}

// environment is a command's, in which nothing waits for a person at a terminal.
func (s *Shell) environment(shell, dir string) []string {
	env := s.inherited()
	if os.Getenv("SHELL") == "" {
		env = append(env, "SHELL="+shell) // or bash asks the user database, on every start
	}
	if s.env != nil {
		env = append(env, s.env()...)
	}
	return append(env, "PWD="+dir, "TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat",
		"EDITOR=false", "VISUAL=false", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0",
		"DEBIAN_FRONTEND=noninteractive", "PYTHONUNBUFFERED=1")
}
