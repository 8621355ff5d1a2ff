package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/extend/plugin"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/workbench"
)

func pluginsCommand() *cobra.Command {
	var f installFlags
	var ref, path string
	install := &cobra.Command{
		Use:   "install DIR|GIT-URL",
		Short: "Copy a plugin into Pawl's home, and turn it on",
		Long:  "Copy a plugin into Pawl's home, and turn it on. Its hooks and servers run with your rights, outside the sandbox.",
		Args:  cobra.ExactArgs(1),
		RunE: withPlugins(func(ctx context.Context, a *app.App, args []string) error {
			source, err := plugin.ParseSource(args[0], ref, path)
			if err != nil {
				return err
			}
			return f.install(ctx, a, plugin.Record{Source: source})
		}),
	}
	install.Flags().StringVar(&ref, "ref", "", "the `branch` or tag to take")
	install.Flags().StringVar(&path, "path", "", "the plugin's `directory` in the source")

	update := &cobra.Command{
		Use: "update [NAME]", Short: "Fetch a plugin again from where it came, or all of them", Args: cobra.MaximumNArgs(1),
		RunE: withPlugins(func(ctx context.Context, a *app.App, args []string) error {
			records, err := a.Shelf().List()
			if err == nil && len(args) == 1 {
				var i int
				if i, err = plugin.Index(records, args[0]); err != nil {
					return err
				}
				records = records[i : i+1]
			}
			for _, r := range records {
				if ctx.Err() == nil {
					err = errors.Join(err, f.install(ctx, a, r))
				}
			}
			return err
		}),
	}
	for _, cmd := range []*cobra.Command{install, update} {
		cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask, even at a terminal")
		cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "only show what it holds and would run")
	}

	return group("plugins", "Install bundles of skills, commands, agents, hooks and MCP servers", install, listPluginsCommand(), update, &cobra.Command{
		Use: "remove NAME", Short: "Remove a plugin and its data", Args: cobra.ExactArgs(1),
		RunE: withPlugins(func(_ context.Context, a *app.App, args []string) error {
			return a.Change(func() error { return a.Shelf().Remove(args[0]) })
		}),
	})
}

// withPlugins lets a signal end a clone, which runs apart from the terminal.
func withPlugins(run func(context.Context, *app.App, []string) error) func(*cobra.Command, []string) error {
	return withApp(func(ctx context.Context, a *app.App, args []string) error {
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		switch err := run(ctx, a, args); {
		case err != nil && ctx.Err() != nil:
			return exitCancelled
		case errors.Is(err, plugin.ErrInvalid):
			return usageError{err}
		default:
			return err
		}
	})
}

type installFlags struct{ yes, dryRun bool }

// install fetches what a record names. The record has a name if it is of a version that is installed.
func (f *installFlags) install(ctx context.Context, a *app.App, old plugin.Record) error {
	r, p, err := a.Shelf().Fetch(ctx, old.Source)
	if err != nil {
		return err
	}
	installed := false
	defer func() {
		if !installed {
			a.Shelf().Discard(r)
		}
	}()
	parts := partsOf(p)
	switch _, broken := a.Shelf().Open(old); {
	case old.Name != "" && r.Name != old.Name:
		return usagef("plugin %s now calls itself %s; remove it, and install it again", old.Name, r.Name)
	case r.Commit != "" && r.Commit == old.Commit && broken == nil:
		say("%s is up to date.", r.Name)
		return nil
	case len(parts) == 0:
		return usagef("%s holds no skills, commands, agents, hooks or servers that Pawl can use; if the plugin lies deeper in it, give --path", old.Location)
	}
	fmt.Println(plain.Visible(strings.TrimSpace(fmt.Sprintf("%s %s %.12s", p.Name, p.Version, r.Commit))))
	for _, part := range parts {
		fmt.Println("  " + strings.ReplaceAll(plain.Visible(part), "\n", `\n`))
	}
	if f.dryRun {
		return nil
	}
	if t, err := openTerminal(false); err == nil && !f.yes {
		defer t.Close()
		fmt.Fprint(os.Stderr, "Hooks and servers run with your rights, outside the sandbox. Install it? [y/N] ")
		if line, err := t.readLine(ctx.Err); err != nil || !slices.Contains([]string{"y", "yes"}, strings.ToLower(line)) {
			return fmt.Errorf("%s was not installed", p.Name)
		}
	}
	if err := a.Change(func() error { return a.Shelf().Install(r) }); err != nil {
		return err
	}
	installed = true
	say("Installed %s.", p.Name)
	if _, err := a.OpenPlugin(configHere(a), r); err != nil {
		warn(err)
	}
	return nil
}

// configHere returns as much as can be read of the settings, so that a mistake in them never keeps a plugin from being mended.
func configHere(a *app.App) *config.Config {
	dir, _ := new(boundsFlags).dir()
	c, err := a.Config(event.Settings{Dir: dir})
	if err != nil {
		warn(err)
	}
	return c
}

// partsOf returns a line for each thing that a plugin brings, and warns of those that are left out.
func partsOf(p plugin.Plugin) (parts []string) {
	for _, problem := range p.Problems {
		warn(problem)
	}
	for _, item := range itemsOf(extend.Library{Plugins: []plugin.Plugin{p}, Warn: warn}) {
		parts = append(parts, fmt.Sprintf("%-8s%s", item.Kind, item.Name))
	}
	for _, c := range p.Hooks() {
		parts = append(parts, fmt.Sprintf("hook    %s runs: %s", strings.TrimSpace(string(c.Event)+" "+c.Matcher), strings.Join(append([]string{c.Run}, c.Args...), " ")))
	}
	servers := p.Declared()
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		parts = append(parts, fmt.Sprintf("server  %s: %s", name, servers[name]))
	}
	for _, d := range workbench.Declared(p.Name, p.Root, warn) {
		part := fmt.Sprintf("%-8s%s", d.Show, d.Name)
		if d.Run != "" {
			part += " runs in the sandbox: " + d.Run
		}
		parts = append(parts, part)
	}
	for _, key := range slices.Sorted(maps.Keys(p.Settings)) {
		s := p.Settings[key]
		traits := cmp.Or(s.Type, "string")
		if s.Sensitive {
			traits = "secret"
		}
		if s.Required {
			traits += ", required"
		}
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("setting %s (%s) %s", key, traits, s.Description)))
	}
	return parts
}

func listPluginsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the installed plugins", Args: cobra.NoArgs,
		RunE: withApp(func(_ context.Context, a *app.App, _ []string) error {
			records, err := a.Shelf().List()
			if err != nil {
				return err
			}
			type item struct {
				ID          string `json:"id"`
				Version     string `json:"version,omitempty"`
				Description string `json:"description,omitempty"`
				plugin.Source
				Commit   string                    `json:"commit,omitempty"`
				Root     string                    `json:"root"`
				Status   string                    `json:"status"`
				Problem  string                    `json:"problem,omitempty"`
				Settings map[string]plugin.Setting `json:"settings,omitempty"`
			}
			var items []item
			c, w := configHere(a), tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			for _, r := range records {
				p, err := a.OpenPlugin(c, r)
				i := item{r.Name, p.Version, p.Description, r.Source, r.Commit, p.Root, "on", "", p.Settings}
				if c.Plugins.Off(r.Name) {
					i.Status = "off"
				} else if err != nil {
					i.Status, i.Problem = "unusable", err.Error()
				}
				items = append(items, i)
				if !asJSON {
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", i.ID, plain.Line(cmp.Or(i.Version, "-"), 20), i.Status, plain.Line(cmp.Or(i.Problem, i.Location), 300))
				}
			}
			if asJSON {
				return printArray(items)
			}
			return w.Flush()
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}
