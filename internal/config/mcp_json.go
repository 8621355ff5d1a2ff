package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// mcpEntry is a server in the format of .mcp.json. Other programs add keys of their own, which are ignored.
type mcpEntry struct {
	Type, Command, Cwd, URL string
	Args                    []string
	Env, Headers            map[string]string
	Disabled                bool
	OAuth                   struct {
		ClientID, ClientSecret string
		CallbackPort           int
	}
}

// ParseMCPJSON reads a file in the format of .mcp.json. The errors are those of the servers that it leaves out.
func ParseMCPJSON(path, text string) (servers MCP, errs []error) {
	var entries map[string]json.RawMessage
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	err := json.Unmarshal([]byte(text), &entries)
	// A plugin's file may have the servers at its top.
	for _, key := range []string{"mcpServers", "servers"} {
		if inner := entries[key]; inner != nil {
			entries = nil
			err = json.Unmarshal(inner, &entries)
			break
		}
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, []error{&Error{path, 1 + strings.Count(text[:min(int(syntax.Offset), len(text))], "\n"), err.Error()}}
	}
	if err != nil {
		return nil, []error{&Error{File: path, Problem: `it must look like {"mcpServers": {"NAME": {"command": "…"}}}`}}
	}
	servers = MCP{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if s, err := parseMCPEntry(name, entries[name]); err == nil {
			servers[name] = s
		} else {
			errs = append(errs, &Error{File: path, Problem: fmt.Sprintf("MCP server %s is left out: %v", name, err)})
		}
	}
	return servers, errs
}

func parseMCPEntry(name string, raw json.RawMessage) (MCPServer, error) {
	var e mcpEntry
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(raw, &e)); ok {
		return MCPServer{}, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.ToLower(wrong.Field), "a server"), wrong.Value)
	}
	kind := strings.ToLower(e.Type)
	if !slices.Contains([]string{"", "stdio", "http", "streamable-http", "streamablehttp", "sse"}, kind) {
		return MCPServer{}, fmt.Errorf("its type is %q, not stdio, http or sse", e.Type)
	}
	s := MCPServer{Command: e.Command, Args: e.Args, Env: e.Env, Cwd: e.Cwd, Disabled: e.Disabled}
	if e.URL != "" {
		s = MCPServer{
			Command: e.Command, URL: e.URL, SSE: kind == "sse", Headers: e.Headers, Disabled: e.Disabled,
			OAuth: MCPOAuth{ClientID: e.OAuth.ClientID, ClientSecret: e.OAuth.ClientSecret, Port: e.OAuth.CallbackPort},
		}
	}
	field, err := s.Validate(name)
	if field != "" {
		err = fmt.Errorf("%s: %w", field, err)
	}
	return s, err
}

// IsAddressedBy reports whether a variable decides which host gets the server's headers.
func (s MCPServer) IsAddressedBy(variable string) bool {
	const mark = "\x00"
	expanded, _ := MCPServer{URL: s.URL}.Expand(func(name string, _ bool) (string, error) {
		if name == variable {
			return mark, nil
		}
		return "x", nil
	})
	origin := strings.Replace(expanded.URL, "://", "", 1)
	return strings.Contains(origin[:strings.IndexAny(origin+"/", "/?#")], mark)
}

// Expand returns the server with each ${NAME} and ${NAME:-default} replaced. The
// lookup is told whether the value goes on a command line, where others can see it.
func (s MCPServer) Expand(lookup func(name string, visible bool) (string, error)) (_ MCPServer, err error) {
	expand := func(text string, visible bool) string {
		var out strings.Builder
		for {
			before, rest, _ := strings.Cut(text, "${")
			inside, after, closed := strings.Cut(rest, "}")
			if !closed {
				return out.String() + text
			}
			name, fallback, hasDefault := strings.Cut(inside, ":-")
			value, failure := lookup(name, visible)
			if value == "" && !hasDefault {
				failure = cmp.Or(failure, fmt.Errorf("${%s} is not set: export it, or run: pawl secrets set %[1]s", name))
			}
			out.WriteString(before + cmp.Or(value, fallback))
			text, err = after, cmp.Or(err, failure)
		}
	}
	s.Command = expand(s.Command, true)
	s.Args = slices.Clone(s.Args)
	s.Env = maps.Clone(s.Env)
	s.Headers = maps.Clone(s.Headers)
	for i, arg := range s.Args {
		s.Args[i] = expand(arg, true)
	}
	for _, table := range []map[string]string{s.Env, s.Headers} {
		for _, key := range slices.Sorted(maps.Keys(table)) {
			table[key] = expand(table[key], false)
		}
	}
	for _, text := range []*string{&s.Cwd, &s.URL, &s.OAuth.ClientID, &s.OAuth.ClientSecret} {
		*text = expand(*text, false)
	}
	return s, err
}
