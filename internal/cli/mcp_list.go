package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/oauth"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/tool/mcp"
)

type mcpStatus struct {
	ID        string    `json:"id"`
	State     string    `json:"state"` // connected, needs_login, failed or disabled
	Error     string    `json:"error,omitempty"`
	Target    string    `json:"target"`
	Source    string    `json:"source"`
	Tools     []mcpItem `json:"tools"`
	Prompts   []mcpItem `json:"prompts"`
	Resources bool      `json:"resources"`
}

type mcpItem struct {
	ID          string          `json:"id"`
	Usage       string          `json:"usage,omitempty"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema,omitempty"`
}

func mcpListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list [NAME...]", Short: "Connect to the servers, and show their tools and prompts",
		RunE: withApp(func(ctx context.Context, a *app.App, names []string) error {
			servers, err := mcpServersHere(a, names...)
			if err != nil {
				return err
			}
			statuses := make([]mcpStatus, len(servers))
			var asking sync.WaitGroup
			for i, s := range servers {
				asking.Go(func() { statuses[i] = mcpStatusOf(ctx, s) })
			}
			asking.Wait()
			if asJSON {
				return printArray(statuses)
			}
			if len(statuses) == 0 {
				say("There are no MCP servers; see: pawl mcp add --help")
			}
			for _, s := range statuses {
				s.print()
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func mcpStatusOf(ctx context.Context, s app.MCPServer) mcpStatus {
	listing, err := s.List(ctx)
	status := mcpStatus{
		ID: s.Name, State: "disabled", Target: s.Target(), Source: s.Source, Tools: []mcpItem{}, Prompts: []mcpItem{}, Resources: listing.Resources,
	}
	switch {
	case errors.Is(err, oauth.ErrLogin):
		status.State, status.Error = "needs_login", err.Error()
	case err != nil:
		status.State, status.Error = "failed", err.Error()
	case s.Client != nil:
		status.State = "connected"
		for _, t := range mcp.KnownTools(s.Client)[:len(listing.Tools)] {
			status.Tools = append(status.Tools, mcpItem{ID: t.Spec().Name, Description: t.Spec().Description, Schema: t.Spec().Schema})
		}
		for _, p := range listing.Prompts {
			status.Prompts = append(status.Prompts, mcpItem{ID: s.Client.Qualify(p.Name), Usage: s.Usage(p), Description: p.Description})
		}
	}
	return status
}

func (s mcpStatus) print() {
	lines := []string{fmt.Sprintf("%s: %s  %s  (%s)", s.ID, strings.ReplaceAll(s.State, "_", " "), plain.Line(s.Target, 100), s.Source)}
	if s.Error != "" {
		lines = append(lines, strings.Split(s.Error, "\n")...)
	}
	for _, item := range slices.Concat(s.Tools, s.Prompts) {
		lines = append(lines, strings.TrimSpace(cmp.Or(item.Usage, item.ID)+"  "+plain.Line(item.Description, 60)))
	}
	if s.Resources {
		lines = append(lines, "It has resources.")
	}
	fmt.Println(plain.Visible(strings.Join(lines, "\n  ")))
}
