package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/schedule"
)

// A desk is a server, or else this home's hub, with the rights of the home's token. That hub runs nothing.
type desk struct {
	server *client.Client
	hub    *hub.Hub
	caller access.Caller
}

func withDesk(run func(ctx context.Context, d desk, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		ctx, d := cmd.Context(), desk{}
		if d.server, err = serverOf(ctx); err != nil {
			return err
		}
		if d.server != nil {
			defer d.server.Close()
			return wrongUsage(nameFlags(cmd, run(ctx, d, args)))
		}
		if d.hub, err = openHub(ctx); err != nil {
			return err
		}
		defer d.hub.Close()
		if d.caller, err = d.hub.Access.Actor(ctx, access.LocalUser, ""); err != nil {
			return err
		}
		return wrongUsage(nameFlags(cmd, run(ctx, d, args)))
	}
}

// nameFlags rewrites a refusal by the API's schema, so that body.daily.cost is the --daily-cost that was typed.
func nameFlags(cmd *cobra.Command, err error) error {
	p, refused := errors.AsType[*resource.Problem](err)
	if !refused {
		return err
	}
	p.Detail = regexp.MustCompile(`\bbody\.[a-z_.]+:`).ReplaceAllStringFunc(p.Detail, func(field string) string {
		path := strings.Split(strings.NewReplacer("_", "-", ":", "").Replace(field), ".")
		for i := range path {
			if name := strings.Join(path[i:], "-"); cmd.Flags().Changed(name) {
				return "--" + name + ":"
			}
		}
		return field
	})
	return err
}

// openHub takes the defaults and the bounds that `pawl serve` would have here with no flags.
func openHub(ctx context.Context) (_ *hub.Hub, err error) {
	var f serveFlags
	s := &f.settings
	s.Model, s.BaseURL, s.Sandbox, s.Network = os.Getenv("PAWL_MODEL"), os.Getenv("PAWL_BASE_URL"), os.Getenv("PAWL_SANDBOX"), os.Getenv("PAWL_NETWORK")
	o := hub.Options{Log: slog.New(slog.DiscardHandler)}
	if o.App.Paths, err = config.FindPaths(); err != nil {
		return nil, usageError{err}
	}
	if o.Dir, err = f.dir(); err != nil {
		return nil, err
	}
	o.App.Override = f.override
	return hub.Open(ctx, o)
}

// isServed reports whether anything will act on what is stored.
func (d desk) isServed(ctx context.Context) bool {
	return d.server != nil || d.hub.IsLed(ctx, schedule.Job)
}

func (d desk) sayIfUnserved(ctx context.Context, what string) {
	if !d.isServed(ctx) {
		say("No server is running on this home, and %s only while `pawl serve` does.", what)
	}
}

func oneOnDesk(use, short string, run func(ctx context.Context, d desk, arg string) error) *cobra.Command {
	return onServer(&cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withDesk(func(ctx context.Context, d desk, args []string) error { return run(ctx, d, args[0]) }),
	})
}

func deskTable[T any](short, header string, list func(context.Context, desk) ([]T, error), row func(T) []string) *cobra.Command {
	cmd := onServer(&cobra.Command{Use: "list", Short: short, Args: cobra.NoArgs})
	return asTable(cmd, withDesk, header, func(ctx context.Context, d desk, _ []string) ([]T, error) { return list(ctx, d) }, row)
}
