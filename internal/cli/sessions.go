package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/store"
)

func sessionsCommand() *cobra.Command {
	return group("sessions", "List, show, search, rewind, fork, move and delete sessions",
		inProject(listCommand()), inProject(searchCommand()), inProject(importCommand()), onServer(exportCommand()), onServer(titleCommand()),
		onServer(showCommand()), onServer(diffCommand()), onServer(rewindCommand()), onServer(forkCommand()), onServer(modeCommand()),
		onServer(compactCommand()), onServer(deleteCommand()))
}

func listCommand() *cobra.Command {
	var asJSON, children, all bool
	var filter store.Filter
	cmd := &cobra.Command{
		Use: "list", Short: "List sessions, the most recently active first", Args: cobra.NoArgs,
		RunE: withPlace(func(ctx context.Context, p place, _ []string) error {
			filter.Roots, filter.Own = !children, !all
			sessions, err := p.Sessions(ctx, filter)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printArray(sessions)
			case len(sessions) == 0:
				say("There are no sessions. Start one with: %s exec PROMPT", p.program)
				return nil
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tNAME\tSTATUS\tACTIVE\tCOST\tTITLE")
			for _, s := range sessions {
				name, cost := cmp.Or(s.Name, "-"), "-"
				if parent := s.Settings.Parent.Session; parent != "" {
					name = "(child of " + parent + ")"
				}
				if s.Usage != (event.Usage{}) {
					cost = progress.Cost(s.Usage)
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
					s.ID, plain.Line(name, 40), s.Status, progress.Ago(s.Updated), cost, plain.Line(s.Title, 50))
			}
			return table.Flush()
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	cmd.Flags().BoolVar(&filter.Open, "open", false, "only those whose latest turn has not finished")
	cmd.Flags().BoolVar(&all, "all", false, "include those of teams, residents and evaluations")
	cmd.Flags().BoolVar(&children, "children", false, "include the sessions of children")
	cmd.Flags().IntVarP(&filter.Limit, "limit", "n", 0, "at most this `many`")
	return cmd
}

func showCommand() *cobra.Command {
	var asJSON, audit, follow bool
	var after int64
	cmd := &cobra.Command{
		Use: "show SESSION", Short: "Show a session's conversation", Args: cobra.ExactArgs(1), ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			session := p.Session(args[0])
			info, err := session.Info(ctx)
			if err != nil {
				return err
			}
			if audit {
				return printAudit(session.Log(ctx, 0), after, asJSON)
			}
			printer := progress.New(os.Stdout, progress.Options{Transcript: true})
			defer printer.Close()
			if !asJSON {
				header := fmt.Sprintf("%s · %s · %s · %s", cmp.Or(info.Name, info.ID), info.Status, info.Settings.Model, info.Settings.Dir)
				fmt.Println(progress.StyleOf(os.Stdout).Dim(plain.Visible(header)))
			}
			events := session.Log(ctx, after)
			if follow && info.Status.Open() {
				events = session.Events(ctx, after)
			}
			for e, err := range events {
				if err == nil && asJSON {
					err = printLine(e)
				} else if err == nil {
					printer.Print(e)
				}
				if _, ended := e.Data.(event.TurnFinished); err != nil || ended && e.Seq > info.Seq {
					return err
				}
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the events as JSON lines")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on showing it until the turn under way has finished")
	cmd.Flags().BoolVar(&audit, "audit", false, "list each decision, with who or what made it")
	cmd.Flags().Int64Var(&after, "after", 0, "start after the event with this `seq`")
	cmd.MarkFlagsMutuallyExclusive("follow", "audit")
	return cmd
}

func compactCommand() *cobra.Command {
	return &cobra.Command{
		Use: "compact SESSION [FOCUS]", Short: "Replace a conversation with a summary, which attends to FOCUS",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			done, err := p.Session(args[0]).Compact(ctx, strings.Join(args[1:], " "))
			if err == nil && done.Reason == "" {
				say("Recorded. The turn under way does it before its next step.")
			} else if err == nil {
				say("%s", progress.Compaction(done))
			}
			return err
		}),
	}
}

func deleteCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "delete SESSION", Short: "Delete a session, its children and its output, and stop its jobs",
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			info, err := p.Session(args[0]).Info(ctx)
			if err == nil && !yes {
				err = confirm(fmt.Sprintf("Delete session %s (%s) for good?", info.ID, plain.Line(info.Title, 50)))
			}
			if err != nil {
				return err
			}
			if err := p.Session(info.ID).Delete(ctx); err != nil {
				return err
			}
			if tree := info.Settings.Worktree; isDir(tree) || tree != "" && p.server != nil {
				say("Its worktree is kept, with any work in it. Remove it with: git worktree remove %s", tree)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func confirm(question string) error {
	tty, err := openTerminal(false)
	if err != nil {
		return usagef("there is no terminal to ask on: add --yes")
	}
	defer tty.Close()
	tty.discardInput()
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	if line, _ := tty.readLine(func() error { return nil }); !strings.EqualFold(line, "y") && !strings.EqualFold(line, "yes") {
		say("Nothing was deleted.")
		return exitFailed
	}
	return nil
}
