package config

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"
)

// MCP is the tables [mcp.NAME].
type MCP map[string]MCPServer

// An MCPServer is a program or an address. Its strings may hold ${NAME} and ${NAME:-default}.
type MCPServer struct {
	Command string            `toml:"command,omitempty"`
	Args    []string          `toml:"args,omitempty"`
	Env     map[string]string `toml:"env,omitempty,inline"`
	Cwd     string            `toml:"cwd,omitempty"`

	URL     string            `toml:"url,omitempty"`
	SSE     bool              `toml:"sse,omitempty"`
	Headers map[string]string `toml:"headers,omitempty,inline"`
	OAuth   MCPOAuth          `toml:"oauth,omitempty,inline"`

	StartTimeout string   `toml:"start_timeout,omitempty"`
	Timeout      string   `toml:"timeout,omitempty"`
	Tools        []string `toml:"tools,omitempty"`
	TrustHints   bool     `toml:"trust_hints,omitempty"`
	Disabled     bool     `toml:"disabled,omitempty"`
}

// MCPOAuth is the table [mcp.NAME.oauth].
type MCPOAuth struct {
	ClientID          string   `toml:"client_id,omitempty"`
	ClientSecret      string   `toml:"client_secret,omitempty"`
	Scopes            []string `toml:"scopes,omitempty"`
	Port              int      `toml:"port,omitempty"`
	ClientCredentials bool     `toml:"client_credentials,omitempty"`
}

// Timeouts returns how long the server may take to start and to answer, or zero for the defaults.
func (s MCPServer) Timeouts() (start, call time.Duration) {
	start, _ = time.ParseDuration(s.StartTimeout)
	call, _ = time.ParseDuration(s.Timeout)
	return start, call
}

func (t MCP) validate() (key []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if field, err := t[name].Validate(name); err != nil {
			return append([]string{"mcp", name}, strings.Fields(field)...), err
		}
	}
	return nil, nil
}

// Validate returns the first wrong value, and its key if one is to blame.
func (s MCPServer) Validate(name string) (field string, err error) {
	start, call := s.Timeouts()
	hasOAuth := !reflect.ValueOf(s.OAuth).IsZero()
	switch {
	case strings.TrimSpace(name) == "":
		return "", errors.New("a server needs a name")
	case s.Command == "" && s.URL == "" && !s.Disabled, s.Command != "" && s.URL != "":
		return "", errors.New("a server has either a command or a url")
	case s.URL != "" && (len(s.Args)+len(s.Env) > 0 || s.Cwd != ""):
		return "", errors.New("args, env and cwd belong to a server with a command")
	case s.Command != "" && (len(s.Headers) > 0 || s.SSE || hasOAuth):
		return "", errors.New("headers, sse and oauth belong to a server with a url")
	case s.URL != "" && !strings.HasPrefix(s.URL, "${") && !IsWebURL(s.URL):
		return "url", errors.New("it starts with https:// or http://")
	case s.StartTimeout != "" && start <= 0:
		return "start_timeout", fmt.Errorf(`%q is no length of time, such as "30s" or "2m"`, s.StartTimeout)
	case s.Timeout != "" && call <= 0:
		return "timeout", fmt.Errorf(`%q is no length of time, such as "30s" or "2m"`, s.Timeout)
	case s.OAuth.ClientID == "" && s.OAuth.ClientSecret != "", s.OAuth.ClientCredentials && s.OAuth.ClientSecret == "":
		return "oauth", errors.New("client_credentials needs a client_secret, and that needs a client_id")
	case s.OAuth.Port < 0 || s.OAuth.Port > 65535:
		return "oauth port", errors.New("a port is at most 65535")
	}
	for _, pattern := range s.Tools {
		if _, err := path.Match(pattern, ""); err != nil {
			return "tools", fmt.Errorf("%q is neither a name nor a pattern such as get_*", pattern)
		}
	}
	return "", nil
}

// IsWebURL reports whether text starts with the scheme http or https.
func IsWebURL(text string) bool {
	scheme, _, ok := strings.Cut(strings.ToLower(text), "://")
	return ok && (scheme == "http" || scheme == "https")
}

// over replaces a server whole, so that the user's headers never go to a project's address.
func (t MCP) over(user MCP) MCP {
	if len(t) == 0 {
		return user
	}
	merged := MCP{}
	maps.Copy(merged, user)
	maps.Copy(merged, t)
	return merged
}

// MCPFile returns the path of the config.toml that defines a server.
func (c *Config) MCPFile(name string) string {
	if c.under == nil {
		return c.path
	}
	if own, err := parse(c.path, c.text); err == nil {
		if _, ok := own.MCP[name]; ok {
			return c.path
		}
	}
	return c.under.path
}
