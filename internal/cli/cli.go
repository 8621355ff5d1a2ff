// Package cli is the command line. It turns arguments into calls of the
// library, and events into text; it holds no agent logic.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/plain"
)

// commands returns the root of all.
func commands() *cobra.Command {
	root := inProject(rootCommand())
	root.Version, root.SilenceErrors, root.SilenceUsage = version(), true, true
	root.Example = `  pawl                               # open the terminal interface
  pawl demo                          # see it survive kill -9; needs no key
  pawl exec "fix the failing test"   # run a turn in this directory, from a script
  pawl resume SESSION                # go on after a crash, an outage or an approval`
	root.AddGroup(&cobra.Group{ID: "turns", Title: "Run turns:"}, &cobra.Group{ID: "people", Title: "Answer and direct them:"},
		&cobra.Group{ID: "safety", Title: "Say what they may do:"}, &cobra.Group{ID: "extend", Title: "Give them more to work with:"},
		&cobra.Group{ID: "serve", Title: "Serve them to a team and to other programs:"})
	add := func(id string, commands ...*cobra.Command) {
		for _, c := range commands {
			c.GroupID = id
			root.AddCommand(c)
		}
	}
	add("turns", inProject(execCommand()), inProject(goalCommand()), reviewCommand(), onServer(resumeCommand()), drainCommand())
	add("turns", acpCommand())
	add("turns", evalCommand(), replayCommand())
	add("people", inProject(requestsCommand()), onServer(approveCommand()), onServer(denyCommand()), onServer(answerCommand()))
	add("people", onServer(steerCommand()), onServer(pauseCommand()), onServer(cancelCommand()))
	add("safety", policyCommand(), trustCommand(), secretsCommand())
	add("extend", slices.Concat(mcpCommands(), extensionCommands(), memoryCommands())...)
	add("", append(recordCommands(), sessionsCommand(), modelsCommand(), doctorCommand(), demoCommand(), versionCommand())...)
	add("serve", serveCommand(), workerCommand(), workersCommand(), usersCommand(), projectsCommand(), keysCommand(), schedulesCommand(), webhooksCommand(), upgradeCommand(), backupCommand())
	add("serve", migrateCommand(), teamCommand(), residentCommand())
	add("serve", chatCommand())
	root.PersistentFlags().String("server", "", "act on the Pawl server at this `URL`, in place of this home")
	root.SetUsageFunc(withPlainSwitches(root.UsageFunc()))
	return root
}

// withPlainSwitches blanks what pflag prints after each flag that needs no value.
func withPlainSwitches(usage func(*cobra.Command) error) func(*cobra.Command) error {
	const noise = "[=true|false]"
	return func(cmd *cobra.Command) error {
		var text strings.Builder
		out := cmd.OutOrStderr()
		cmd.SetOut(&text)
		defer cmd.SetOut(out)
		if err := usage(cmd); err != nil {
			return err
		}
		_, err := fmt.Fprint(out, strings.ReplaceAll(text.String(), noise, strings.Repeat(" ", len(noise))))
		return err
	}
}

// Main runs the command that args name, and returns the exit code.
func Main(args []string) int {
	// Whatever fails before a command begins is a mistake in the arguments.
	root, began := commands(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		if err := cmd.ValidateFlagGroups(); err != nil {
			return err
		}
		began = true
		return aim(cmd, args)
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	if err != nil && !began {
		err = usagef("%s\nSee: %s --help", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	return report(err, readTarget(cmd).program())
}

// withApp makes a command of a function that needs the user's home.
func withApp(run func(ctx context.Context, a *app.App, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a, err := openApp(cmd.Context(), false)
		if err != nil {
			return err
		}
		defer a.Close()
		return run(cmd.Context(), a, args)
	}
}

// changeHome is [app.App.Change] for a command that opens no SQLite.
func changeHome(ctx context.Context, paths config.Paths, change func() error) error {
	if paths.DatabaseURL == "" {
		return change()
	}
	a, err := openApp(ctx, false)
	if err != nil {
		return err
	}
	defer a.Close()
	return a.Change(change)
}

func openApp(ctx context.Context, ephemeral bool) (*app.App, error) {
	return openAppWith(ctx, app.Options{Ephemeral: ephemeral, Warn: warn})
}

func openAppWith(ctx context.Context, o app.Options) (_ *app.App, err error) {
	if o.Paths, err = config.FindPaths(); err != nil {
		return nil, usageError{err}
	}
	return app.Open(ctx, o)
}

// fromEnvironment gives each flag that was not typed the value of its variable:
// PAWL_BASE_URL for --base-url, and so on.
func fromEnvironment(flags *pflag.FlagSet, except ...string) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "PAWL_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !f.Changed && !slices.Contains(except, f.Name) && err == nil {
			if f.Value.Set(value) != nil {
				err = usagef("%s=%q is not a value for --%s", name, value, f.Name)
			}
		}
	})
	return err
}

// group makes a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.Annotations = map[string]string{onlyHelp: "yes"}
	cmd.AddCommand(commands...)
	return cmd
}

// person names whoever runs this command, for the log.
func person() string {
	return cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME"), fmt.Sprint("user ", os.Getuid()))
}

func warn(err error) { say("pawl: warning: %v", err) }

// say tells the person something on standard error, with any control characters spelled out.
func say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, plain.Visible(fmt.Sprintf(format, args...)))
}
