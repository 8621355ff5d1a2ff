package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/oauth"
)

func mcpCommands() []*cobra.Command {
	logout := &cobra.Command{
		Use: "logout NAME", Short: "Forget the login to a server", Args: cobra.ExactArgs(1),
		RunE: withApp(func(_ context.Context, a *app.App, args []string) error {
			s, err := mcpAccountOf(a, args[0])
			if err != nil {
				return err
			}
			return s.Account.Logout()
		}),
	}
	remove := &cobra.Command{
		Use: "remove NAME", Short: "Take a server out of your config.toml, and forget its login", Args: cobra.ExactArgs(1),
		RunE: withApp(func(_ context.Context, a *app.App, args []string) error {
			s, none := mcpAccountOf(a, args[0])
			err := a.Change(func() error { return config.RemoveMCP(a.Paths.ConfigFile(), args[0]) })
			if err != nil || none != nil || s.Source != a.Paths.ConfigFile() {
				return err
			}
			return s.Account.Logout()
		}),
	}
	return []*cobra.Command{group("mcp", "Use the tools of MCP servers, or be one",
		mcpAddCommand(), mcpListCommand(), mcpLoginCommand(), logout, remove, mcpServeCommand())}
}

func mcpAddCommand() *cobra.Command {
	var (
		s            config.MCPServer
		env, headers []string
	)
	cmd := &cobra.Command{
		Use:   "add NAME (URL | -- COMMAND [ARG...])",
		Short: "Add a server to your config.toml",
		Example: `  pawl mcp add files -- mcp-server-files /srv/docs
  pawl mcp add issues https://mcp.example.com/mcp
  pawl mcp add db --env 'PGPASSWORD=${DB_PASSWORD}' -- mcp-server-postgres`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, target := args[0], args[1:]
			if len(target) == 1 && s.URL == "" && config.IsWebURL(target[0]) {
				s.URL = target[0]
			} else if len(target) > 0 {
				s.Command, s.Args = target[0], target[1:]
			}
			var envErr, headerErr error
			s.Env, envErr = splitPairs(env, "=", "--env takes NAME=VALUE")
			s.Headers, headerErr = splitPairs(headers, ":", "--header takes 'Name: value'")
			field, err := s.Validate(name)
			if field != "" {
				err = fmt.Errorf("%s: %w", field, err)
			}
			if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
				err = errors.New("the server's name comes first, and is made of letters, digits, - and _")
			}
			paths, pathsErr := config.FindPaths()
			if err := cmp.Or(envErr, headerErr, err, pathsErr); err != nil {
				return usageError{err}
			}
			if err := changeHome(cmd.Context(), paths, func() error { return config.AddMCP(paths.ConfigFile(), name, s) }); err != nil {
				return err
			}
			say("Added to %s. Try it with: pawl mcp list %s", paths.ConfigFile(), name)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&env, "env", "e", nil, "give the command a variable, as `NAME=VALUE`; may be repeated")
	flags.StringVar(&s.URL, "url", "", "the server's `address`")
	flags.StringArrayVarP(&headers, "header", "H", nil, "send a header, as `'Name: value'`; may be repeated")
	flags.BoolVar(&s.SSE, "sse", false, "speak the older HTTP+SSE transport")
	flags.StringVar(&s.OAuth.ClientID, "client-id", "", "log in as the OAuth client with this `id`")
	return cmd
}

func splitPairs(pairs []string, separator, hint string) (map[string]string, error) {
	table := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, separator)
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, errors.New(hint)
		}
		table[name] = strings.TrimSpace(value)
	}
	return table, nil
}

func mcpLoginCommand() *cobra.Command {
	var device bool
	cmd := &cobra.Command{
		Use: "login NAME", Short: "Log in to a server with OAuth", Args: cobra.ExactArgs(1),
		RunE: withApp(func(ctx context.Context, a *app.App, args []string) error {
			s, err := mcpAccountOf(a, args[0])
			if err != nil {
				return err
			}
			_, before := s.List(ctx) // a refusal says where to log in, and for what
			if err := s.Account.Login(ctx, device, visit); err != nil {
				if !errors.Is(before, oauth.ErrLogin) {
					err = errors.Join(before, err)
				}
				return fmt.Errorf("logging in to %s: %w", s.Name, err)
			}
			say("Logged in to %s.", s.Name)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&device, "device", false, "enter a code in a browser on any machine")
	return cmd
}

func visit(page, code string) {
	if code != "" {
		say("Open this page on any device, and enter the code %s:\n  %s", code, page)
		return
	}
	say("Log in on this page (with no browser on this machine, use --device):\n  %s", page)
	opener := strings.Fields(os.Getenv("BROWSER"))
	if len(opener) == 0 && runtime.GOOS == "darwin" {
		opener = []string{"open"}
	} else if len(opener) == 0 && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
		opener = []string{"xdg-open"}
	}
	if len(opener) > 0 && config.IsWebURL(page) {
		_ = exec.Command(opener[0], append(opener[1:], page)...).Start() // it may outlive this command, and the page has been shown
	}
}

// mcpServersHere returns the servers of the working directory: all of them, or those named.
func mcpServersHere(a *app.App, names ...string) ([]app.MCPServer, error) {
	dir, err := (&boundsFlags{}).dir()
	if err != nil {
		return nil, err
	}
	servers, err := a.MCPServers(event.Settings{Dir: dir})
	if err != nil || len(names) == 0 {
		return servers, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(servers, func(s app.MCPServer) bool { return s.Name == name }) {
			return nil, usagef("there is no MCP server named %q; see: pawl mcp list", name)
		}
	}
	return slices.DeleteFunc(servers, func(s app.MCPServer) bool { return !slices.Contains(names, s.Name) }), nil
}

func mcpAccountOf(a *app.App, name string) (app.MCPServer, error) {
	servers, err := mcpServersHere(a, name)
	if err != nil {
		return app.MCPServer{}, err
	}
	if s := servers[0]; s.Account == nil {
		return s, usageError{cmp.Or(s.Err, fmt.Errorf("%s has no login: it is disabled, is a command, or has its credential in the settings", name))}
	}
	return servers[0], nil
}
