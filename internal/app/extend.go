package app

import (
	"context"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
)

func (a *App) addExtensions(context.Context, *assembly) error { return nil }

// pluginServers returns the MCP servers of the plugins that are on.
func (a *App) pluginServers(*config.Config) []mcpFile { return nil }

// A namedAgent is an agent that a Markdown file defines.
type namedAgent struct {
	name, description, instructions string
	// model, effort and mode are empty where the file leaves them to the caller.
	model, effort, mode string
	// allows reports whether it has the tool of that name.
	allows func(tool string) bool
}

// namedAgents returns those of the user, the project and the plugins, sorted by name.
func (a *App) namedAgents(*config.Project, *config.Config) []namedAgent { return nil }

// Expand turns a prompt that starts with /NAME into what that template, skill or
// MCP prompt says. Any other prompt is returned as it is.
func (a *App) Expand(_ context.Context, _ event.Settings, prompt string) (string, error) {
	return prompt, nil
}
