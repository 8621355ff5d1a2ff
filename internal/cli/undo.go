package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
)

func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

func diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff SESSION [TURN]",
		Short: "Show what a session did to files",
		Long:  "Show what a session did to files, in all or from a turn on. TURN is a turn's id, or its number from 1.",
		Args:  cobra.RangeArgs(1, 2), ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			var forTerminal strings.Builder
			var w io.Writer = os.Stdout
			if progress.IsTerminal(os.Stdout) {
				w = &forTerminal
			}
			gaps, err := p.Session(args[0]).Diff(ctx, w, optional(args, 1))
			fmt.Print(progress.StyleOf(os.Stdout).Diff(forTerminal.String()))
			if gaps > 0 {
				say("pawl: warning: %d calls had no checkpoint or left a job running, so not all that they did may be shown", gaps)
			}
			return err
		}),
	}
}

func rewindCommand() *cobra.Command {
	var r pawl.Rewind
	cmd := &cobra.Command{
		Use:   "rewind SESSION [TURN]",
		Short: "Take back the last turn, or all from TURN on",
		Long: `Take back the last turn, or all from TURN on: a turn's id, or its number from 1.

Only files that those turns changed are restored. If you have changed one of them
since, nothing happens and the exit code is 1. A rewind can itself be undone.`,
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			r.Turn = optional(args, 1)
			done, err := p.Session(args[0]).Rewind(ctx, r)
			if _, changed := errors.AsType[*pawl.ChangedError](err); changed {
				return fmt.Errorf("%w\nAdd --force to overwrite them, or --conversation to leave all files alone", err)
			}
			if err != nil {
				return err
			}
			for _, path := range done.Restored {
				fmt.Println(plain.Visible(path))
			}
			for _, path := range done.Left {
				say("pawl: warning: %s is left as it is: it was too large to keep, something is in the way, or it changed while the turn stood interrupted", path)
			}
			if done.Gaps > 0 {
				say("pawl: warning: %d calls had no checkpoint or left a job running, so not all that they did may be undone", done.Gaps)
			}
			say("Rewound; files restored: %d. To take this back: %s sessions rewind %s --undo", len(done.Restored), p.program, args[0])
			return nil
		}),
	}
	cmd.Flags().BoolVar(&r.KeepConversation, "files", false, "only the files; the model is told")
	cmd.Flags().BoolVar(&r.KeepFiles, "conversation", false, "only the conversation")
	cmd.Flags().BoolVar(&r.Force, "force", false, "overwrite your own later changes")
	cmd.Flags().BoolVar(&r.Undo, "undo", false, "take back the latest rewind")
	cmd.PreRun = func(*cobra.Command, []string) {
		if r.KeepConversation && r.KeepFiles { // both were asked for
			r.KeepConversation, r.KeepFiles = false, false
		}
	}
	return cmd
}

func forkCommand() *cobra.Command {
	var name string
	var at int64
	cmd := &cobra.Command{
		Use:   "fork SESSION",
		Short: "Branch a conversation, and print the new session's id",
		Long:  "Branch a conversation, and print the new session's id. The two share their directory, and no file changes.",
		Args:  cobra.ExactArgs(1), ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			fork, err := p.Session(args[0]).Fork(ctx, name, at)
			if err != nil {
				return err
			}
			info, err := fork.Info(ctx)
			if err == nil {
				fmt.Println(info.ID)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&name, "name", "", "a `name` for the fork")
	cmd.Flags().Int64Var(&at, "at", 0, "the `seq` of the last event that it keeps (default: all)")
	return cmd
}
