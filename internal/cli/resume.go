package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/store"
)

func resumeCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "resume SESSION",
		Short: "Continue a waiting, paused or interrupted turn",
		Long: `Continue a waiting, paused or interrupted turn, with the settings that it began with.
If the turn has finished, print its answer again. Output and exit codes are those of exec.`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeSessions,
		PreRunE:           func(cmd *cobra.Command, _ []string) error { return fromEnvironment(cmd.Flags()) },
		RunE: withApp(func(ctx context.Context, a *app.App, args []string) error {
			w := newWatcher(a, asJSON)
			defer w.close()
			turn, err := a.Session(args[0]).Resume(ctx)
			if err != nil {
				return err
			}
			return w.see(ctx, turn)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print events as JSON lines, in place of the answer")
	return cmd
}

const drainAtOnce = 8

func drainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "drain",
		Short: "Continue every turn that can go on, then exit",
		Long: `Continue every turn that can go on, eight at a time, and print each session's id and state.

Turns that are running or waiting for a person are left alone, and so are those
that were paused because their recovery kept crashing. The exit code is 0 if all
the turns that were taken up completed, and otherwise that of the worst.`,
		Args: cobra.NoArgs,
		RunE: withApp(drain),
	}
}

func drain(ctx context.Context, a *app.App, _ []string) error {
	sessions, err := a.Sessions(ctx, store.Filter{Open: true})
	if err != nil {
		return err
	}
	sessions = slices.DeleteFunc(sessions, func(s store.Session) bool {
		if s.Paused == event.Crashes {
			say("%s is paused after repeated crashes; look at it, then: pawl resume %s", s.ID, s.ID)
		}
		return s.Status == event.Running || s.Status == event.Waiting || s.Paused == event.Crashes || s.Settings.Agent != app.AgentName
	})
	if len(sessions) == 0 {
		say("No turn can go on.")
		return nil
	}
	slices.Reverse(sessions)

	w := newWatcher(a, false)
	defer w.close()
	codes := make([]exitCode, len(sessions))
	slots := make(chan struct{}, drainAtOnce)
	var turns sync.WaitGroup
	for i, s := range sessions {
		if slots <- struct{}{}; w.signalled() {
			break
		}
		turns.Go(func() {
			defer func() { <-slots }()
			codes[i] = exitCode(report(w.drainOne(ctx, s.ID)))
		})
	}
	turns.Wait()
	for _, code := range []exitCode{exitFailed, exitUsage, exitPaused, exitWaiting} {
		if slices.Contains(codes, code) && !w.signalled() {
			return code
		}
	}
	if worst := slices.Max(codes); worst != 0 && w.signalled() {
		return worst
	}
	return nil
}

func (w *watcher) drainOne(ctx context.Context, session string) error {
	turn, err := w.app.Session(session).Resume(ctx)
	if _, taken := errors.AsType[*pawl.BusyError](err); taken {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", session, err)
	}
	outcome, _, err := w.follow(ctx, turn, session+" ")
	if err != nil {
		return err
	}
	fmt.Println(session, outcome.Status)
	explainStop(turn, outcome)
	return exitFor(outcome.Status)
}
