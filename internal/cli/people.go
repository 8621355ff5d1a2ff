package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
)

func requestsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "requests",
		Short: "List the open approvals and questions",
		Args:  cobra.NoArgs,
		RunE: withPlace(func(ctx context.Context, p place, _ []string) error {
			requests, err := p.Requests(ctx)
			if err != nil {
				return err
			} else if asJSON {
				return printArray(requests)
			}
			if len(requests) == 0 {
				say("No request is open.")
			}
			for _, r := range requests {
				fmt.Printf("%s  session %s  %s\n%s\n", r.ID, r.Session, progress.Ago(r.Opened), progress.StyleOf(os.Stdout).Request(r.RequestOpened))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

// resolveCommand makes a command that resolves the request in its first argument, with the rest as text.
func resolveCommand(use, short string, args cobra.PositionalArgs,
	decide func(r event.RequestOpened, text string) (resource.Decision, error),
) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: args, ValidArgsFunction: completeRequests,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			r, err := p.Request(ctx, args[0])
			if err != nil {
				return err
			}
			d, err := decide(r.RequestOpened, strings.Join(args[1:], " "))
			if err == nil {
				err = p.Decide(ctx, r.ID, d)
			}
			if err == nil && p.server != nil {
				say("Recorded. Follow the turn with: %s resume %s", p.program, r.Session)
			} else if err == nil {
				say("Recorded. Unless a process is waiting on it, go on with: %s resume %s", p.program, r.Session)
			}
			return err
		}),
	}
	cmd.Flags().SetInterspersed(false) // text may start with a dash
	return cmd
}

func approveCommand() *cobra.Command {
	var always, args, mode string
	cmd := resolveCommand("approve REQUEST", "Let a call run, or accept a plan", cobra.ExactArgs(1),
		func(event.RequestOpened, string) (resource.Decision, error) {
			d := resource.Decision{Decision: event.Approve, Always: strings.ToLower(always), Mode: mode}
			if args != "" {
				d.Args = json.RawMessage(args)
			}
			if !slices.Contains([]string{"", "session", "project"}, d.Always) {
				return d, usagef("--always is session or project")
			}
			return d, nil
		})
	flags := cmd.Flags()
	flags.SetInterspersed(true)
	flags.StringVar(&always, "always", "", "also allow such calls for the rest of the session, or with --always=project in all its sessions")
	flags.Lookup("always").NoOptDefVal = "session"
	flags.StringVar(&args, "args", "", "run it with these arguments in `JSON` instead")
	flags.StringVar(&mode, "mode", "", "for a plan, the `mode` to carry it out in (default edit)")
	return cmd
}

func denyCommand() *cobra.Command {
	return resolveCommand("deny REQUEST [REASON]", "Refuse a call, or decline a question", cobra.MinimumNArgs(1),
		func(_ event.RequestOpened, reason string) (resource.Decision, error) {
			return resource.Decision{Decision: event.Deny, Reason: reason}, nil
		})
}

func answerCommand() *cobra.Command {
	return resolveCommand("answer REQUEST TEXT", "Answer a question, in words or with an option's number", cobra.MinimumNArgs(2),
		func(r event.RequestOpened, text string) (resource.Decision, error) {
			return resource.Decision{Answer: pickOption(r, text)}, nil
		})
}

func steerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "steer SESSION TEXT",
		Short:             "Send a message to a turn under way, for its next step",
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			session := p.Session(args[0])
			err := session.Steer(ctx, strings.Join(args[1:], " "))
			if errors.Is(err, pawl.ErrNoTurn) {
				return fmt.Errorf("%w; start one with %s exec --session", err, p.program)
			} else if err != nil {
				return err
			}
			if info, err := session.Info(ctx); err == nil && info.Status.Open() && info.Status != event.Running {
				say("Recorded. The turn is %s, and gets it after: %s resume %s", info.Status, p.program, cmp.Or(info.Settings.Parent.Session, info.ID))
			}
			return nil
		}),
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "pause SESSION",
		Short:             "Pause a running turn once its model call or its tool calls have ended",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			err := p.Session(args[0]).Pause(ctx)
			if err == nil {
				say("Recorded. Once it has paused, go on with: %s resume %s", p.program, args[0])
			}
			return err
		}),
	}
}

func cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "cancel SESSION",
		Short:             "End a turn and its commands, and keep the text so far",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			slow := errors.New("the cancel is recorded, but the process that holds the turn has not acted on it; it may be suspended")
			ctx, stop := context.WithTimeoutCause(ctx, 15*time.Second, slow)
			defer stop()
			err := p.Session(args[0]).Cancel(ctx)
			if err != nil && ctx.Err() != nil {
				return slow
			}
			return err
		}),
	}
}
