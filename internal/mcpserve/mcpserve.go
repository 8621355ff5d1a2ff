// Package mcpserve offers Pawl's agents as the tools of an MCP server.
//
// The caller is a model, so a tool's arguments hold a prompt and a session and nothing
// else. Decisions come by elicitation, which the caller's program puts to a person.
package mcpserve

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/rpcline"
	"github.com/pawl-runtime/pawl/policy"
)

// source marks the sessions that a caller began. It can reach no others.
const source = "mcp"

// Options are what the person who set the server up has chosen.
type Options struct {
	// Wish holds for every turn. If it names an agent, no other is offered.
	Wish app.Wish
	// Person is who decides requests, for the log.
	Person  string
	Version string
}

// A Server has a tool for each agent.
type Server struct {
	Options
	app    *app.App
	agents []agent
}

type agent struct {
	tool, description string
	wish              app.Wish // with the whole policy, so that nothing is taken from a session's turn before
}

// New finds the agents, and checks their settings.
func New(a *app.App, o Options) (*Server, error) {
	s := &Server{Options: o, app: a}
	library, err := a.Library(o.Wish.Settings)
	if err != nil {
		return nil, err
	}
	only := o.Wish.Settings.Agent
	if only == "" || only == app.AgentName {
		err = s.add(app.AgentName, "A general agent that reads and edits files and runs commands.", "")
	}
	for _, named := range library.Agents() {
		if err == nil && named.Name != app.AgentName && (only == "" || strings.EqualFold(only, named.Name)) {
			err = s.add(named.Name, named.Description(), named.Mode)
		}
	}
	if err == nil && s.agents == nil {
		err = s.add(only, "", "") // one that is built in, or an error that lists the names
	}
	return s, err
}

func (s *Server) add(name, description string, most policy.Mode) error {
	wish := s.Wish
	wish.Settings.Agent, wish.Settings.Owner.Source = name, source
	settings, err := s.app.CompletePolicy(wish.Settings, event.Settings{})
	if err != nil {
		return err
	}
	mode, err := policy.ParseMode(settings.Mode)
	if err != nil {
		return err
	}
	settings.Mode, settings.AddDirs = string(mode.Stricter(most)), slices.Clone(settings.AddDirs)
	for i, dir := range settings.AddDirs {
		if dir, err = filepath.Abs(dir); err == nil {
			settings.AddDirs[i], err = filepath.EvalSymlinks(dir)
		}
		if err != nil {
			return fmt.Errorf("added directory: %w", err)
		}
	}
	wish.Settings = settings
	description = fmt.Sprintf("Give a task to the agent %s, which works in %s, and get its answer. %s", name, settings.Dir, description)
	s.agents = append(s.agents, agent{s.toolName(name), strings.TrimSpace(description), wish})
	return nil
}

// toolName keeps to the characters and the length that every provider takes.
func (s *Server) toolName(name string) string {
	stem := fmt.Sprintf("%.48s", strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name))
	name = stem
	for n := 2; slices.ContainsFunc(s.agents, func(a agent) bool { return a.tool == name }); n++ {
		name = fmt.Sprint(stem, "_", n)
	}
	return name
}

// Serve returns when in or ctx has ended. Turns that are under way are left for [app.App.Close] to interrupt.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	lines, ctx := rpcline.Open(ctx, in, out)
	defer lines.Close()
	server := mcp.NewServer(&mcp.Implementation{Name: "pawl", Title: "Pawl", Version: s.Version},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	for _, a := range s.agents {
		mcp.AddTool(server, &mcp.Tool{Name: a.tool, Description: a.description},
			func(asked context.Context, request *mcp.CallToolRequest, in input) (*mcp.CallToolResult, *output, error) {
				return (&call{Server: s, agent: a, request: request}).serve(ctx, asked, in)
			})
	}
	session, err := server.Connect(context.WithoutCancel(ctx), &mcp.IOTransport{Reader: lines, Writer: lines}, nil)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		lines.Settle()
		_ = lines.Close()
	})()
	if err := session.Wait(); ctx.Err() == nil {
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return nil
}
