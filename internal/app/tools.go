package app

import (
	"context"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/mcp"
)

// An OfferedTool is one that the settings offer, or an MCP server with all of its own.
type OfferedTool struct {
	ID, Server, Description string
	Allowed                 bool
}

// Tools returns those of a turn in a directory, and which of them an agent has. No server is started.
func (a *App) Tools(ctx context.Context, dir, agent string) (tools []OfferedTool, _ error) {
	s := event.Settings{Dir: dir, Agent: AgentName}
	if !strings.EqualFold(agent, AgentName) {
		s.Agent += "/" + agent
	}
	b, err := a.assemble(s)
	if err != nil {
		return nil, settingsError{err}
	}
	allows := b.named.allows
	has := func(name string) bool { return allows == nil || allows(name) }
	b.named.allows = nil // so that it gets all that there is
	all, err := a.equip(ctx, b, nil)
	for _, t := range all.Tools {
		if spec := t.Spec(); !strings.HasPrefix(spec.Name, "mcp__") {
			tools = append(tools, OfferedTool{ID: spec.Name, Description: spec.Description, Allowed: has(spec.Name)})
		}
	}
	for _, server := range a.mcpServers(b, nil) {
		if server.Client != nil {
			prefix := server.Client.Qualify("")
			some := slices.ContainsFunc(mcp.KnownTools(server.Client), func(t tool.Tool) bool {
				return strings.HasPrefix(t.Spec().Name, prefix) && has(t.Spec().Name)
			})
			tools = append(tools, OfferedTool{ID: strings.TrimSuffix(prefix, "__"), Server: server.Name, Allowed: some || has(prefix)})
		}
	}
	return tools, err
}
