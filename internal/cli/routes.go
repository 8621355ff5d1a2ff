package cli

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/api"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// routes are the API of a desk. Those of a home run in this process, so a command is written once for both.
type routes struct {
	*client.Client
	desk desk
}

// withRoutes makes a command of a function that calls the API. Mark the command with [onServer].
func withRoutes(run func(ctx context.Context, r routes, args []string) error) func(*cobra.Command, []string) error {
	return withDesk(func(ctx context.Context, d desk, args []string) error { return d.withRoutes(ctx, args, run) })
}

func (d desk) withRoutes(ctx context.Context, args []string, run func(ctx context.Context, r routes, args []string) error) error {
	if d.server != nil {
		return run(ctx, routes{d.server, d}, args)
	}
	own := api.New(d.hub, api.Options{Version: version()}).Routes()
	c := client.Within(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		own.ServeHTTP(w, r.WithContext(access.With(r.Context(), d.caller)))
	}))
	defer c.Close()
	return run(ctx, routes{c, d}, args)
}

// isRemote reports whether paths mean nothing to the other end.
func (r routes) isRemote() bool { return r.desk.server != nil }

// routesTable makes a command that lists a path, as a table or as JSON.
func routesTable[T any](use, short, header string, path func(args []string) string, row func(T) []string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(len(strings.Fields(use)) - 1), ValidArgsFunction: cobra.NoFileCompletions}
	list := func(ctx context.Context, r routes, args []string) ([]T, error) {
		return client.List[T](ctx, r.Client, path(args))
	}
	return asTable(onServer(cmd), withRoutes, header, list, row)
}

// choiceFlags say how the sessions of something that outlives the command will run. They have no variables.
type choiceFlags struct {
	boundsFlags
	project, agent, model, effort string
}

func (f *choiceFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.project, "project", "", "in the project of this `name`")
	flags.StringVar(&f.agent, "agent", "", "run as the named agent of this `name`")
	flags.StringVarP(&f.model, "model", "m", "", "the model, as `provider/model`")
	flags.StringVar(&f.effort, "effort", "", "the `level` of reasoning")
	f.boundsFlags.register(cmd)
}

// choices have this directory unless a project or a server has its own, since a server may be started anywhere.
func (f *choiceFlags) choices(r routes) (c resource.Choices, err error) {
	b := f.settings
	c = resource.Choices{
		Cwd: b.Dir, Agent: f.agent, Model: f.model, Effort: f.effort, Permissions: b.Mode,
		Sandbox: b.Sandbox, Network: b.Network, AddDirs: b.AddDirs, Mask: b.Masked,
	}
	if f.flags.Changed("unattended") {
		c.Unattended = &b.Unattended
	}
	if r.isRemote() {
		return c, nil
	}
	for i, dir := range c.AddDirs {
		if c.AddDirs[i], err = filepath.Abs(dir); err != nil {
			return c, err
		}
	}
	if f.project == "" || c.Cwd != "" {
		c.Cwd, err = f.dir()
	}
	return c, err
}
