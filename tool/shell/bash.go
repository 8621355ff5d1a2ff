package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/spill"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	maxArgument = 100 << 10 // Linux refuses one of 128 KiB
	maxTimeout  = 30 * 24 * time.Hour
	// glimpse is how long a background command is watched, so that one that fails at once says so.
	glimpse       = 250 * time.Millisecond
	progressEvery = 100 * time.Millisecond
)

func (s *Shell) describeBash() string {
	return fmt.Sprintf("Run a command with bash in the working directory, and get its output and exit code. "+
		"Each call is a new shell, with no terminal and no input. A command that is still running after %s "+
		"becomes a background job, unless you set a timeout.", s.wait)
}

type bashInput struct {
	Command     string  `json:"command"`
	Timeout     float64 `json:"timeout,omitempty" jsonschema:"Seconds to wait for it, after which it is killed."`
	Background  bool    `json:"background,omitempty" jsonschema:"Start it as a job and return at once: for servers, and for programs that need input."`
	Wake        bool    `json:"wake,omitempty" jsonschema:"If it is a job when you answer, wait for its end and tell you. Not for servers."`
	Unsandboxed bool    `json:"unsandboxed,omitempty" jsonschema:"Ask the user to run it outside the sandbox. Only for a command that the sandbox blocked."`
}

func (in bashInput) Intent(ctx context.Context) tool.Intent {
	policy := tool.CallOf(ctx).Sandbox
	return tool.Intent{
		Subject: in.Command, Command: in.Command,
		Sandboxed: policy.LimitsWrites() && !in.Unsandboxed, Escapes: policy.On() && in.Unsandboxed,
	}
}

func (s *Shell) bash(ctx context.Context, in bashInput) (tool.Result, error) {
	call := tool.CallOf(ctx)
	if in.Wake {
		tool.SetNote(ctx, noteWake+call.Key, "1")
	}
	return s.run(ctx, call, in)
}

func (s *Shell) run(ctx context.Context, call tool.Call, in bashInput) (tool.Result, error) {
	if call.Key == "" {
		return tool.Result{}, errors.New("bash runs only as a call of a turn")
	}
	record := keeper.Record(filepath.Join(call.OutputDir, call.Key))
	var hint <-chan struct{}
	status, err := record.Status()
	switch {
	case status.Alive || status.Exit != nil:
		// It was started before a crash, and is only waited for.
	case errors.Is(err, os.ErrNotExist) && time.Since(call.Started) > spill.Retention:
		return report(ctx, record, keeper.Status{}) // it may have run, and its record expired
	case ctx.Err() != nil:
		return tool.Result{}, fmt.Errorf("the command was not run: %w", context.Cause(ctx))
	default:
		if hint, err = s.start(call, record, in); err != nil {
			return tool.Result{}, fmt.Errorf("the command was not run: %w", err)
		}
	}

	patience := s.wait
	if in.Background {
		patience = glimpse
	} else if in.Timeout > 0 {
		patience = 2 * maxTimeout
	}
	began, shown, shownAt := time.Now(), int64(0), time.Now()
	status, err = record.Wait(ctx, hint, func(status keeper.Status) bool {
		if time.Since(shownAt) > progressEvery {
			var text string
			text, shown, _ = record.Output(shown, 4<<10)
			tool.Progress(ctx, plain.Output(text))
			shownAt = time.Now()
		}
		return status.Exit != nil || time.Since(began) > patience
	})
	if errors.Is(err, tool.ErrCancelled) {
		status, err = record.Stop(context.WithoutCancel(ctx))
	}
	if errors.Is(err, os.ErrNotExist) {
		return report(ctx, record, keeper.Status{}) // the command removed its own record
	}
	if err != nil {
		return tool.Result{}, err
	}
	return report(ctx, record, status)
}

func (s *Shell) start(call tool.Call, record keeper.Record, in bashInput) (<-chan struct{}, error) {
	switch {
	case strings.TrimSpace(in.Command) == "":
		return nil, errors.New("it is empty")
	case strings.Contains(in.Command, "\x00"):
		return nil, errors.New("it holds a NUL character")
	case in.Timeout < 0 || in.Timeout > maxTimeout.Seconds():
		return nil, fmt.Errorf("the timeout is in seconds, up to %.0f", maxTimeout.Seconds())
	}
	if _, err := os.Stat(call.Dir); err != nil {
		return nil, fmt.Errorf("the working directory was deleted or moved; tell the user: %w", err)
	}
	shell, err := s.path()
	if err != nil {
		return nil, err
	}
	var box *confine.Spec
	if call.Sandbox.On() && !in.Unsandboxed {
		if box, err = s.confinement(call); err != nil {
			return nil, err
		}
	}
	argv := []string{shell, "-c", in.Command}
	if len(in.Command) > maxArgument {
		script := string(record) + ".sh"
		if err := errors.Join(os.MkdirAll(call.OutputDir, 0o700), os.WriteFile(script, []byte(in.Command), 0o600)); err != nil {
			return nil, err
		}
		argv = []string{shell, script}
	}
	return s.keeper.Start(keeper.Command{
		Record: record, Argv: argv, Dir: call.Dir, Env: s.environment(shell, call.Dir),
		Timeout: time.Duration(in.Timeout * float64(time.Second)), Input: in.Background, Secrets: call.Secrets, Sandbox: box,
	})
}
