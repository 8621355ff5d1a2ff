package app

import (
	"context"

	"github.com/pawl-runtime/pawl/event"
)

// An mcpFile is a list of servers in the format of .mcp.json.
type mcpFile struct {
	path, text string
	// vars are expanded in it, as the environment's are, and win over those.
	vars map[string]string
}

func (a *App) addMCP(context.Context, *assembly) error { return nil }

// mcpPrompt fetches the prompt that a command such as mcp__SERVER__NAME stands for.
// It reports false if the command names no server.
func (a *App) mcpPrompt(_ context.Context, _ event.Settings, command, arguments string) (text string, ok bool, err error) {
	return "", false, nil
}
