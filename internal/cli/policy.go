package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

func policyCommand() *cobra.Command {
	var (
		bounds  boundsFlags
		session string
		asJSON  bool
	)
	explain := &cobra.Command{
		Use:   "explain TOOL [ARGUMENT]",
		Short: "Say which rule decides a call, without running it",
		Long:  "Say which rule decides a call, without running it. ARGUMENT is a command, a path, a URL, or all the arguments as JSON.",
		Example: `  pawl policy explain bash 'git status && git push'
  pawl policy explain write ../notes.txt
  pawl policy explain bash '{"command": "make", "unsandboxed": true}'`,
		Args:    cobra.MinimumNArgs(1),
		PreRunE: func(cmd *cobra.Command, _ []string) error { return fromEnvironment(cmd.Flags()) },
		RunE: withApp(func(ctx context.Context, a *app.App, args []string) (err error) {
			s, info := a.NewSession(), store.Session{}
			if session != "" {
				s = a.Session(session)
				if info, err = s.Info(ctx); err != nil {
					return err
				}
			}
			v, err := explainCall(ctx, a, s, &bounds, info, args)
			if err != nil {
				return err
			}
			return printVerdict(v, asJSON)
		}),
	}
	bounds.register(explain)
	explain.Flags().StringVarP(&session, "session", "s", "", "judge it in the session with this `name` or id")
	explain.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	return group("policy", "Look into the policy", explain)
}

func explainCall(ctx context.Context, a *app.App, s *pawl.Session, bounds *boundsFlags, info store.Session, args []string) (policy.Verdict, error) {
	settings, err := bounds.within(info)
	if err == nil {
		settings, err = a.CompletePolicy(settings, info.Settings)
	}
	if err != nil {
		return policy.Verdict{}, usageError{err}
	}
	return app.Explain(ctx, s, settings, args[0], strings.Join(args[1:], " "))
}

func printVerdict(v policy.Verdict, asJSON bool) error {
	if asJSON {
		return printLine(struct {
			Decision policy.Decision `json:"decision"`
			By       string          `json:"by"`
			Reason   string          `json:"reason,omitempty"`
			Remember []string        `json:"remember,omitempty"`
		}{v.Decision, v.By, v.Reason, v.Remember})
	}
	text := fmt.Sprintf("%s, by %s\n%s", v.Decision, v.By, v.Reason)
	if len(v.Remember) > 0 {
		text += "\nTo allow it for good: " + strings.Join(v.Remember, ", ")
	}
	_, err := fmt.Println(plain.Visible(strings.TrimSpace(text)))
	return err
}

func modeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mode SESSION MODE",
		Short: "Change a session's mode, from its next call on",
		Args:  cobra.ExactArgs(2), ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			if args[1] == "" {
				return usagef("the mode is plan, ask, edit or all")
			}
			return p.Session(args[0]).SetMode(ctx, policy.Mode(args[1]))
		}),
	}
}

func trustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust [DIR]",
		Short: "Let a project's settings count, for as long as they stay as they are",
		Long: `Let a project's .pawl/config.toml, .mcp.json and hooks count, for as long as they stay as they are.
They can loosen the sandbox, allow commands and name programs to run, so read them first.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var bounds boundsFlags
			bounds.settings.Dir = optional(args, 0)
			dir, err := bounds.dir()
			if err != nil {
				return err
			}
			paths, err := config.FindPaths()
			if err != nil {
				return usageError{err}
			}
			project, err := config.FindProject(paths, dir)
			switch {
			case err != nil:
				return err
			case revoke:
				return changeHome(cmd.Context(), paths, project.Revoke)
			case project.Text == "" && project.Untrusted() == nil && len(project.Companions()) == 0:
				say("There is nothing to trust: %s has no settings of its own.", project.Root)
				return nil
			}
			if err := changeHome(cmd.Context(), paths, project.Trust); err != nil {
				return err
			}
			for _, f := range append([]config.Companion{{Path: project.File(), Text: project.Text}}, project.Companions()...) {
				if f.Text != "" {
					fmt.Printf("Trusted %s:\n\n%s\n", plain.Visible(f.Path), plain.Visible(strings.TrimSpace(f.Text)))
				}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, `take the trust back, and forget the project's "always allow" rules`)
	return cmd
}
