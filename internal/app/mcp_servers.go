package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/oauth"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/tool/mcp"
)

// An MCPServer is a server that the settings name.
type MCPServer struct {
	Name string
	// Source is the file that defines it.
	Source string
	// Client is nil if the server is disabled, or if Err says why it cannot be used.
	Client *mcp.Client
	Err    error
	// Account is nil unless the server may want a login.
	Account *oauth.Account

	written config.MCPServer
	lent    bool // its values are taken as they are, and nothing of it is stored
	vars    map[string]string
	secrets []string
}

// MCPServers returns the servers that a turn with these settings would have, by name. None is started.
func (a *App) MCPServers(s event.Settings) ([]MCPServer, error) {
	a.freshen()
	b, err := a.assemble(s)
	if err != nil {
		return nil, err
	}
	return a.mcpServers(b, nil), nil
}

// List connects, and returns what the server has.
func (s MCPServer) List(ctx context.Context) (mcp.Listing, error) {
	if s.Client == nil {
		return mcp.Listing{}, s.Err
	}
	listing, err := s.Client.List(ctx)
	return listing, withoutSecrets(err, s.secrets)
}

// Target returns the command or the address as it is written, without the secrets that can be told.
func (s MCPServer) Target() string {
	address, _, _ := strings.Cut(s.written.URL, "?")
	return redact.String(cmp.Or(address, strings.Join(append([]string{s.written.Command}, s.written.Args...), " ")), s.secrets)
}

// Usage returns the slash command of one of the server's prompts, with its arguments.
func (s MCPServer) Usage(p mcp.Prompt) string {
	words := []string{"/" + s.Client.Qualify(p.Name)}
	for _, a := range p.Arguments {
		if a.Required {
			words = append(words, a.Name)
		} else {
			words = append(words, "["+a.Name+"]")
		}
	}
	return strings.Join(words, " ")
}

// mcpServers adds the servers' secrets to b. Of servers with one name, one that is lent
// wins unless it is disabled, then config.toml's, then .mcp.json's, then a plugin's.
func (a *App) mcpServers(b *assembly, lent config.MCP) (servers []MCPServer) {
	files := a.pluginServers(b.config)
	if own, err := b.project.Companion(".mcp.json"); err != nil {
		a.warn(err)
	} else {
		files = append(files, mcpFile{path: own.Path, text: own.Text})
	}
	byName := map[string]MCPServer{}
	for _, f := range files {
		defined, errs := config.ParseMCPJSON(f.path, f.text)
		for _, err := range errs {
			a.warn(err)
		}
		for name, s := range defined {
			byName[name] = MCPServer{Name: name, Source: f.path, written: s, vars: f.vars}
		}
	}
	for name, s := range b.config.MCP {
		byName[name] = MCPServer{Name: name, Source: b.config.MCPFile(name), written: s}
	}
	for name, s := range lent {
		b.redactLent(s)
		if !byName[name].written.Disabled {
			byName[name] = MCPServer{Name: name, written: s, lent: true}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s := byName[name]
		if !s.written.Disabled {
			if err := a.openMCP(b, &s); err != nil {
				s.Err = fmt.Errorf("MCP server %s: %w", name, err)
			}
		}
		s.secrets = b.Secrets
		servers = append(servers, s)
	}
	return servers
}

// expand fills in the variables that the server's settings name.
func (s *MCPServer) expand(b *assembly) (config.MCPServer, error) {
	if s.lent {
		return s.written, nil
	}
	return s.written.Expand(func(name string, visible bool) (string, error) {
		if s.vars[name] == "" && b.vault[name] != "" && visible {
			return "", fmt.Errorf("${%s} is a secret, and any user can see a command's arguments: pass it in env", name)
		}
		value := cmp.Or(s.vars[name], b.vault[name], os.Getenv(name))
		b.redactIfSecret(name, value)
		return value, nil
	})
}

// openMCP gives a server its client, which all turns that want the same of it share.
func (a *App) openMCP(b *assembly, s *MCPServer) error {
	c, err := s.expand(b)
	if err != nil {
		return err
	}
	b.redact(c.OAuth.ClientSecret)
	server := mcp.Server{
		Name: s.Name, Command: c.Command, Args: c.Args, URL: c.URL, SSE: c.SSE, Header: http.Header{},
		Tools: c.Tools, TrustHints: c.TrustHints, Roots: append([]string{b.settings.Dir}, b.settings.AddDirs...),
	}
	server.StartTimeout, server.CallTimeout = c.Timeouts()
	if !a.options.Ephemeral && !s.lent {
		server.Cache = filepath.Join(a.Paths.StateDir, "mcp", fingerprint(s.Name, s.written, s.vars, b.project.Root)+".json")
	}
	if c.URL == "" {
		b.asProgram(&server, c)
	} else if s.Account, err = a.asEndpoint(b, &server, c); err != nil {
		return err
	}
	server.Secrets = slices.Clone(b.Secrets)
	type key string
	s.Client = keep(a, key(fingerprint(s.Name, c, server.Roots, server.Dir, b.hidden)), func() *mcp.Client { return mcp.New(server) })
	return nil
}

func (b *assembly) asProgram(server *mcp.Server, c config.MCPServer) {
	// A project's files name programs from its root, which a worktree has a copy of.
	root := cmp.Or(b.settings.Worktree, b.project.Root)
	server.Dir = cmp.Or(append(resolveAll(root, []string{c.Cwd}), root)...)
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(c.Command, "~/") {
		server.Command = home + c.Command[1:]
	}
	server.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "PWD" || slices.Contains(b.hidden, name)
	})
	server.Env = append(server.Env, "PWD="+server.Dir)
	for name, value := range c.Env {
		server.Env = append(server.Env, name+"="+value)
		b.redactIfSecret(name, value)
	}
}

// asEndpoint returns no account for a server that is given its credential.
func (a *App) asEndpoint(b *assembly, server *mcp.Server, c config.MCPServer) (*oauth.Account, error) {
	address, err := url.Parse(c.URL)
	if err != nil || !config.IsWebURL(c.URL) || address.Host == "" {
		return nil, errors.New("its url is no address such as https://example.com/mcp")
	}
	b.redactIfSecret("", c.URL)
	for name, values := range address.Query() {
		b.redactIfSecret(name, values[0])
	}
	for name, value := range c.Headers {
		server.Header.Set(name, strings.TrimSpace(value))
		b.redactIfSecret(name, value)
	}
	if server.Header.Get("Authorization") != "" || address.User != nil {
		return nil, nil
	}
	account := &oauth.Account{
		Name: server.Name, URL: c.URL, File: filepath.Join(a.Paths.Vaults(), "mcp", fingerprint(server.Name, c.URL), "login"),
		Key: func() ([]byte, error) { return a.key("mcp") }, Guard: a.guard,
		Client: oauth.Client{
			ID: c.OAuth.ClientID, Secret: c.OAuth.ClientSecret, Scopes: c.OAuth.Scopes, Port: c.OAuth.Port, Machine: c.OAuth.ClientCredentials,
		},
	}
	b.redact(account.Secrets()...)
	server.Transport = account
	return account, nil
}

// redactIfSecret goes by the name, since redacting a path or a region would spoil
// what the model reads. A URL's password is a secret under any name.
func (b *assembly) redactIfSecret(name, value string) {
	if address, err := url.Parse(value); err == nil {
		password, _ := address.User.Password()
		b.redact(password)
	}
	if value = strings.TrimSpace(value); namesSecret(name) && !isFile(value) {
		_, afterScheme, _ := strings.Cut(value, " ")
		b.redact(value, afterScheme)
	}
}

// namesSecret reports whether a variable, a header or a parameter of this name holds a secret.
func namesSecret(name string) bool {
	name = strings.ReplaceAll(strings.ToUpper(name), "-", "_")
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
	}
	if endsIn("_NAME", "_FILE", "_PATH", "_DIR", "_ARN", "_REGION", "_PROJECT", "PROJECT_KEY", "PUBLIC_KEY", "PARTITION_KEY", "BYPASS") {
		return false
	}
	return strings.Contains(name, "SECRET") || endsIn("KEY", "KEYS", "TOKEN", "PASSWORD", "PASSWD", "PASS", "_PAT",
		"AUTH", "AUTHORIZATION", "COOKIE", "CREDENTIAL", "HONEYCOMB_TEAM", "UPTRACE_DSN")
}

// isFile tells where a key is kept, as in SSH_KEY=/home/ada/.ssh/id, from a key.
func isFile(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

// fingerprint names a file after values. Logins are found by it, so it must not change.
func fingerprint(values ...any) string {
	text, _ := json.Marshal(values) // they are plain data
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:16])
}
