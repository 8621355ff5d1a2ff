package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
)

func doctorCommand() *cobra.Command {
	var d doctor
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the store, the model, the sandbox and the shell",
		Long:  "Check the settings, the store, the model, the sandbox and the shell. It spends no tokens, and exits 1 if anything is wrong.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := fromEnvironment(cmd.Flags()); err != nil {
				return err
			}
			return d.run(cmd.Context())
		},
	}
	cmd.Flags().StringVarP(&d.settings.Model, "model", "m", "", "check this `provider/model`")
	cmd.Flags().StringVar(&d.settings.BaseURL, "base-url", "", "the `URL` of its server")
	cmd.Flags().StringVar(&d.settings.Sandbox, "sandbox", "", "check this `kind` of sandbox")
	cmd.Flags().StringVar(&d.settings.Network, "network", "", "and this `kind` of network")
	cmd.Flags().BoolVar(&d.reindex, "reindex", false, "rebuild the lists of sessions and requests from the logs")
	return cmd
}

type doctor struct {
	settings event.Settings
	reindex  bool
	failed   bool
}

func (d *doctor) line(what, fine string, err error) {
	verdict := "ok  "
	if err != nil {
		d.failed, verdict, fine = true, "FAIL", strings.ReplaceAll(err.Error(), "\n", "\n"+strings.Repeat(" ", 15))
	}
	fmt.Printf("%s %-9s %s\n", verdict, what, plain.Visible(fine))
}

func (d *doctor) run(ctx context.Context) error {
	d.line("pawl", fmt.Sprintf("%s, %s, %s/%s", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH), nil)
	paths, err := config.FindPaths()
	if err != nil {
		return usageError{err}
	}
	summary, err := d.checkStore(ctx)
	d.line("store", summary, err)

	// The rest needs no store, and must be checked without one.
	a, err := app.Open(ctx, app.Options{Paths: paths, Ephemeral: true, Warn: warn})
	if err != nil {
		return err
	}
	defer a.Close()
	file := paths.ConfigFile()
	if _, err := os.Stat(file); err != nil {
		file += " (none; the defaults apply)"
	}
	if d.settings.Dir, err = new(boundsFlags).dir(); err != nil {
		return err
	}
	c, err := a.Config(d.settings)
	d.line("settings", file, err)
	if err == nil {
		settings, err := a.Complete(ctx, d.settings, event.Settings{})
		if err == nil {
			err = a.CheckModel(ctx, c, settings.Model, settings.BaseURL)
		}
		d.line("model", settings.Model, err)
		for _, name := range settings.Fallback {
			d.line("fallback", name, a.CheckModel(ctx, c, name, ""))
		}
	}
	names, err := a.Vault.Read()
	d.line("secrets", fmt.Sprint(len(names), " in the vault"), err)
	for _, line := range app.Sandboxes() {
		fmt.Printf("     %-9s %s\n", "sandbox", plain.Visible(line))
	}
	settings, _ := a.CompletePolicy(d.settings, event.Settings{})
	shell, err := checkShell(ctx, settings.Sandbox, settings.Network)
	d.line("commands", fmt.Sprintf("%s, with sandbox %s and network %s", shell, settings.Sandbox, settings.Network), err)
	if d.failed {
		return exitFailed
	}
	return nil
}

func (d *doctor) checkStore(ctx context.Context) (summary string, err error) {
	a, err := openApp(ctx, false)
	if err != nil {
		return "", err
	}
	defer a.Close()
	if err := a.CheckHome(ctx); err != nil {
		return "", err
	}
	if d.reindex {
		if err := a.Store.Reindex(ctx); err != nil {
			return "", err
		}
	}
	summary = a.Paths.Database()
	if a.Cluster() != nil {
		summary = fmt.Sprint(a.Store)
	}
	open, err := a.Sessions(ctx, store.Filter{Open: true})
	if len(open) > 0 {
		summary += fmt.Sprintf(" (unfinished turns: %d; see pawl sessions list --open)", len(open))
	}
	return summary, err
}

// checkShell runs a real command through a real keeper, in a scratch home.
func checkShell(ctx context.Context, sandbox, network string) (string, error) {
	scratch, err := os.MkdirTemp("", "pawl-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	script := modeltest.Script(
		modeltest.Reply(modeltest.Call("bash", `{"command": "echo \"$0\""}`)), modeltest.Reply(modeltest.Say("Done.")))
	a, err := app.Open(ctx, app.Options{Paths: config.PathsIn(filepath.Join(scratch, "home")), Model: script})
	if err != nil {
		return "", err
	}
	defer a.Close()
	turn, err := a.NewSession().Prompt(ctx, "Check.", pawl.WithSettings(event.Settings{
		Agent: app.AgentName, Mode: "all", Dir: scratch, Sandbox: sandbox, Network: network,
	}))
	if err != nil {
		return "", err
	}
	for e, err := range turn.Events(ctx) {
		if err != nil {
			return "", err
		}
		if result, ok := e.Data.(event.ToolFinished); ok && result.Failed {
			return "", errors.New(result.Text)
		} else if ok {
			shell, _, _ := strings.Cut(result.Text, "\n")
			return shell, nil
		}
	}
	return "", errors.New("the command never ran")
}
