package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/acp"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

func acpCommand() *cobra.Command {
	f := &execFlags{}
	cmd := f.command("acp", "Serve an editor over the Agent Client Protocol", `Serve an editor, such as Zed, over the Agent Client Protocol on standard input and output.

The editor chooses the directory and the session. --permissions is the mode of new
sessions; one that is loaded keeps its own. When the input ends, turns are
interrupted, and go on when their sessions are loaded again.`, func(ctx context.Context, _ []string) error {
		warnings := make(chan error, 64)
		return f.serveStdio(ctx, warnings, func(ctx context.Context, a *app.App) error {
			acp.Serve(ctx, a, os.Stdin, os.Stdout, acp.Options{Wish: f.wishIn, Person: person(), Version: version(), Warnings: warnings})
			return nil
		})
	})
	cmd.Args = cobra.NoArgs
	f.refuse(cmd, "dir", "session", "continue", "ephemeral", "worktree", "attach", "json")
	return cmd
}

// wishIn is wish for a directory that an editor chose. The mode of a session that exists is the editor's to change.
func (f execFlags) wishIn(dir string, before store.Session) (app.Wish, error) {
	f.settings.Dir = dir
	if before.ID != "" {
		f.settings.Mode = ""
	}
	return f.wish(before)
}

// serveStdio runs a server for the program that started this one. No signal cancels
// a turn: Ctrl-C here is meant for that program, which says so if it wants a cancel.
func (f *execFlags) serveStdio(ctx context.Context, warnings chan<- error, serve func(context.Context, *app.App) error) error {
	// Said now, a mistake reaches the person who is setting this up.
	_, errMode := policy.ParseMode(f.settings.Mode)
	_, errWrites := sandbox.ParseWrites(f.settings.Sandbox)
	_, _, errNetwork := sandbox.ParseNetwork(f.settings.Network)
	_, errEffort := model.ParseEffort(f.settings.Effort)
	if err := errors.Join(errMode, errWrites, errNetwork, errEffort, app.CheckBaseURL(f.settings.BaseURL)); err != nil {
		return usageError{err}
	}
	a, err := openAppWith(ctx, app.Options{Warn: func(err error) {
		warn(err)
		select {
		case warnings <- err:
		default:
		}
	}})
	if err != nil {
		return err
	}
	defer a.Close()

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, stop := context.WithCancelCause(ctx)
	var handler sync.WaitGroup
	defer handler.Wait()
	defer stop(nil)
	handler.Go(func() {
		defer signal.Stop(signals) // one more ends the process, whatever it is waiting for
		select {
		case sig := <-signals:
			stop(exitCode(128 + sig.(syscall.Signal)))
			_ = a.Runtime.Close()
		case <-ctx.Done():
		}
	})
	if err := serve(ctx, a); err != nil {
		return err
	}
	return context.Cause(ctx)
}
