package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/mcpserve"
	"github.com/pawl-runtime/pawl/store"
)

func mcpServeCommand() *cobra.Command {
	f := &execFlags{}
	cmd := f.command("serve", "Offer Pawl's agents as MCP tools", `Offer Pawl's own agent and each named agent as MCP tools, on standard input and output.
With --agent, that is the only one.

The directory, the mode and the sandbox are those of this command. The caller
cannot change them, and only a person decides what a turn asks.`, func(ctx context.Context, _ []string) error {
		wish, err := f.wish(store.Session{})
		if err != nil {
			return err
		}
		return f.serveStdio(ctx, nil, func(ctx context.Context, a *app.App) error {
			server, err := mcpserve.New(a, mcpserve.Options{Wish: wish, Person: person(), Version: version()})
			if err != nil {
				return usageError{err}
			}
			return server.Serve(ctx, os.Stdin, os.Stdout)
		})
	})
	cmd.Args = cobra.NoArgs
	f.refuse(cmd, "session", "continue", "ephemeral", "worktree", "attach", "json")
	return cmd
}
