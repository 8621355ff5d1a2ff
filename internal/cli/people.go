package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/policy"
)

func requestsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "requests",
		Short: "List the open approvals and questions",
		Args:  cobra.NoArgs,
		RunE: withApp(func(ctx context.Context, a *app.App, _ []string) error {
			requests, err := a.Requests(ctx)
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
	resolve func(ctx context.Context, a *app.App, r event.RequestOpened, text string) error,
) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: args, ValidArgsFunction: completeRequests,
		RunE: withApp(func(ctx context.Context, a *app.App, args []string) error {
			r, err := a.Request(ctx, args[0])
			if err == nil {
				err = resolve(ctx, a, r.RequestOpened, strings.Join(args[1:], " "))
			}
			if err == nil {
				say("Recorded. Unless a process is waiting on it, go on with: pawl resume %s", r.Session)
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
		func(ctx context.Context, a *app.App, r event.RequestOpened, _ string) error {
			options := []pawl.DecisionOption{pawl.ThenMode(policy.Mode(mode))}
			if args != "" {
				options = append(options, pawl.WithArgs(json.RawMessage(args)))
			}
			return approve(ctx, a, r.ID, strings.ToLower(always), options...)
		})
	flags := cmd.Flags()
	flags.SetInterspersed(true)
	flags.StringVar(&always, "always", "", "also allow such calls for the rest of the session, or with --always=project in all its sessions")
	flags.Lookup("always").NoOptDefVal = "session"
	flags.StringVar(&args, "args", "", "run it with these arguments in `JSON` instead")
	flags.StringVar(&mode, "mode", "", "for a plan, the `mode` to carry it out in (default edit)")
	return cmd
}

func approve(ctx context.Context, a *app.App, request, always string, options ...pawl.DecisionOption) error {
	options = append(options, pawl.By(person()))
	switch always {
	case "":
		return a.Approve(ctx, request, options...)
	case "session":
		return a.Approve(ctx, request, append(options, pawl.Always())...)
	case "project":
		return a.AllowInProject(ctx, request, options...)
	}
	return usagef("--always is session or project")
}

func denyCommand() *cobra.Command {
	return resolveCommand("deny REQUEST [REASON]", "Refuse a call, or decline a question", cobra.MinimumNArgs(1),
		func(ctx context.Context, a *app.App, r event.RequestOpened, reason string) error {
			return a.Deny(ctx, r.ID, reason, pawl.By(person()))
		})
}

func answerCommand() *cobra.Command {
	return resolveCommand("answer REQUEST TEXT", "Answer a question, in words or with an option's number", cobra.MinimumNArgs(2),
		func(ctx context.Context, a *app.App, r event.RequestOpened, text string) error {
			return a.Answer(ctx, r.ID, pickOption(r, text), pawl.By(person()))
		})
}

func steerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "steer SESSION TEXT",
		Short:             "Send a message to a turn under way, for its next step",
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: completeSessions,
		RunE: withApp(func(ctx context.Context, a *app.App, args []string) error {
			session := a.Session(args[0])
			err := session.Steer(ctx, strings.Join(args[1:], " "))
			if errors.Is(err, pawl.ErrNoTurn) {
				return fmt.Errorf("%w; start one with pawl exec --session", err)
			} else if err != nil {
				return err
			}
			if info, err := session.Info(ctx); err == nil && info.Status.Open() && info.Status != event.Running {
				say("Recorded. The turn is %s, and gets it after: pawl resume %s", info.Status, cmp.Or(info.Settings.Parent.Session, info.ID))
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
		RunE: withApp(func(ctx context.Context, a *app.App, args []string) error {
			err := a.Session(args[0]).Pause(ctx)
			if err == nil {
				say("Recorded. Once it has paused, go on with: pawl resume %s", args[0])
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
		RunE: withApp(func(ctx context.Context, a *app.App, args []string) error {
			slow := errors.New("the cancel is recorded, but the process that holds the turn has not acted on it; it may be suspended")
			ctx, stop := context.WithTimeoutCause(ctx, 15*time.Second, slow)
			defer stop()
			err := a.Session(args[0]).Cancel(ctx)
			if err != nil && ctx.Err() != nil {
				return slow
			}
			return err
		}),
	}
}
