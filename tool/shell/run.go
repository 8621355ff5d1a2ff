package shell

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"time"

	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/tool"
)

// Run runs a script for a hook or a tool, as the bash tool would: in the sandbox and
// the directory of the call that ctx belongs to. The script gets args as $1 and so
// on, which no shell reads as commands. Each use starts it anew.
func (s *Shell) Run(ctx context.Context, timeout time.Duration, script string, args ...string) (tool.Result, error) {
	call := tool.CallOf(ctx)
	if call.OutputDir == "" {
		return tool.Result{}, errors.New("a script runs only as a part of a turn")
	}
	shell, err := s.path()
	if err != nil {
		return tool.Result{}, err
	}
	// A name that starts with the turn's is stopped when that is cancelled.
	record := keeper.Record(filepath.Join(call.OutputDir, call.Turn+"-"+rand.Text()[:10]))
	cmd := keeper.Command{
		Record: record, Argv: append([]string{shell, "-c", script, filepath.Base(shell)}, args...), Dir: call.Dir,
		Env: s.environment(shell, call.Dir), Timeout: timeout, Secrets: call.Secrets,
	}
	if call.Sandbox.On() {
		if cmd.Sandbox, err = s.confinement(call); err != nil {
			return tool.Result{}, err
		}
	}
	hint, err := s.keeper.Start(cmd)
	if err != nil {
		return tool.Result{}, err
	}
	status, err := record.Wait(ctx, hint, func(status keeper.Status) bool { return status.Exit != nil })
	if err != nil {
		_, _ = record.Stop(context.WithoutCancel(ctx))
		return tool.Result{}, err
	}
	return report(ctx, record, status)
}
