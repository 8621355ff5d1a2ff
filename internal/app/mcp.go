package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/tool/mcp"
)

// An mcpFile is a list of servers in the format of .mcp.json.
type mcpFile struct {
	path, text string
	// vars are expanded in it, as the environment's are, and win over those.
	vars map[string]string
}

// addMCP never fails the turn: a server costs only its own tools.
func (a *App) addMCP(ctx context.Context, b *assembly) error {
	var clients []*mcp.Client
	for _, s := range a.mcpServers(b, a.lentTo(ctx, b.settings)) {
		if s.Client != nil {
			clients = append(clients, s.Client)
		} else if b.running {
			a.warn(s.Err)
		}
	}
	if !b.running || clients == nil {
		b.Tools = append(b.Tools, mcp.KnownTools(clients...)...)
		return nil
	}
	tools, err := mcp.Tools(ctx, clients...)
	if each, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range each.Unwrap() {
			a.warn(withoutSecrets(err, b.Secrets))
		}
	}
	b.Tools = append(b.Tools, tools...)
	for _, c := range clients {
		if said := c.Known().Instructions; said != "" {
			b.sections = append(b.sections, fmt.Sprintf("The server of the tools %s* says of them:\n%s", c.Qualify(""), redact.String(said, b.Secrets)))
		}
	}
	return nil
}

func withoutSecrets(err error, secrets []string) error {
	if err == nil {
		return nil
	}
	if text := redact.String(err.Error(), secrets); text != err.Error() {
		return errors.New(text)
	}
	return err
}

// mcpPrompt fetches the prompt that a command such as mcp__SERVER__NAME stands for.
// It reports false if the command names no server.
func (a *App) mcpPrompt(ctx context.Context, settings event.Settings, command, arguments string) (text string, ok bool, err error) {
	if !strings.HasPrefix(command, "mcp__") {
		return "", false, nil
	}
	servers, err := a.MCPServers(settings)
	i := slices.IndexFunc(servers, func(s MCPServer) bool { return s.Client != nil && strings.HasPrefix(command, s.Client.Qualify("")) })
	if i < 0 {
		return "", err != nil, err
	}
	s := servers[i]
	listing, err := s.List(ctx)
	if err != nil {
		return "", true, err
	}
	i = slices.IndexFunc(listing.Prompts, func(p mcp.Prompt) bool { return s.Client.Qualify(p.Name) == command })
	if i < 0 {
		return "", true, fmt.Errorf("%w: MCP server %s has no prompt /%s; see: pawl mcp list", pawl.ErrInvalid, s.Name, command)
	}
	prompt := listing.Prompts[i]
	values, err := promptArguments(prompt, arguments)
	if err != nil {
		return "", true, fmt.Errorf("%w: %w; write: %s", pawl.ErrInvalid, err, s.Usage(prompt))
	}
	text, err = s.Client.Prompt(ctx, prompt.Name, values)
	return text, true, withoutSecrets(err, s.secrets)
}

// promptArguments gives a prompt's arguments a word or a quoted phrase each, in
// order or as NAME=VALUE. The last one takes the rest of the text.
func promptArguments(p mcp.Prompt, text string) (map[string]string, error) {
	values, open := map[string]string{}, slices.Clone(p.Arguments)
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		if len(open) == 0 {
			return nil, errors.New("there are too many arguments")
		}
		i := slices.IndexFunc(open, func(a mcp.Argument) bool { return strings.HasPrefix(text, a.Name+"=") })
		if i >= 0 {
			text = text[len(open[i].Name)+1:]
		}
		i = max(i, 0)
		values[open[i].Name], text = cutArgument(text, len(open) == 1)
		open = slices.Delete(open, i, i+1)
	}
	for _, a := range open {
		if a.Required {
			return nil, fmt.Errorf("%s is missing", a.Name)
		}
	}
	return values, nil
}

func cutArgument(text string, last bool) (value, rest string) {
	for _, quote := range []string{`"`, `'`} {
		if inside, quoted := strings.CutPrefix(text, quote); quoted {
			if value, rest, closed := strings.Cut(inside, quote); closed && (!last || rest == "") {
				return value, rest
			}
		}
	}
	if end := strings.IndexAny(text, " \t\n"); end >= 0 && !last {
		return text[:end], text[end:]
	}
	return text, ""
}
