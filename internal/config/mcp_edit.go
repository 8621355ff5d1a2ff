package config

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/pawl-runtime/pawl/internal/private"
)

// AddMCP appends a server to a config.toml.
func AddMCP(path, name string, s MCPServer) error {
	return editMCP(path, name, func(c *Config) (string, error) {
		if _, taken := c.MCP[name]; taken {
			return "", c.Blame(fmt.Errorf("there is such a server already; to replace it, first run: pawl mcp remove %s", name), "mcp", name)
		}
		table, err := toml.Marshal(map[string]MCP{"mcp": {name: s}})
		added := "\n" + strings.TrimPrefix(string(table), "[mcp]\n")
		if c.text == "" {
			added = added[1:]
		} else if !strings.HasSuffix(c.text, "\n") {
			added = "\n" + added
		}
		return c.text + added, err
	})
}

// RemoveMCP takes a server's lines out of a config.toml, and leaves the lines that are comments.
func RemoveMCP(path, name string) error {
	return editMCP(path, name, func(c *Config) (string, error) {
		if _, ok := c.MCP[name]; !ok {
			return "", &Error{File: path, Problem: fmt.Sprintf("it has no MCP server named %q; pawl mcp list shows where each is from", name)}
		}
		return withoutServer(c.text, name), nil
	})
}

func withoutServer(text, name string) string {
	var (
		p        = unstable.Parser{KeepComments: true}
		kept     strings.Builder
		table    []string
		from     int // where the last expression's line began
		dropping bool
	)
	for p.Reset([]byte(text)); p.NextExpression(); {
		node := p.Expression()
		at, path := int(node.Raw.Offset), []string(nil)
		if node.Kind != unstable.Comment {
			for parts := node.Key(); parts.Next(); {
				if path = append(path, string(parts.Node().Data)); len(path) == 1 {
					at = int(parts.Node().Raw.Offset)
				}
			}
			if node.Kind == unstable.KeyValue {
				path = slices.Concat(table, path)
			} else {
				table = path
			}
		}
		at = strings.LastIndexByte(text[:at], '\n') + 1
		if !dropping {
			kept.WriteString(text[from:at])
		}
		from = at
		dropping = len(path) > 1 && strings.EqualFold(path[0], "mcp") && path[1] == name
	}
	if dropping {
		return strings.TrimRight(kept.String(), "\n") + "\n"
	}
	return kept.String() + text[from:]
}

// editMCP writes an edit only if it adds or removes that one server, and changes no other setting.
func editMCP(path, name string, edit func(*Config) (string, error)) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return private.Update(path, func(old []byte) ([]byte, error) {
		before, err := Load(path)
		if err != nil {
			return nil, err
		}
		text, err := edit(before)
		if err != nil {
			return nil, err
		}
		after, err := parse(path, text)
		_, had := before.MCP[name]
		if _, has := after.MCP[name]; err != nil || had == has || !reflect.DeepEqual(besides(*before, name), besides(*after, name)) {
			return nil, &Error{File: path, Problem: "its servers are not written as tables [mcp.NAME], so edit it by hand"}
		}
		if bytes.Contains(old, []byte("\r\n")) {
			text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
		}
		return []byte(text), nil
	})
}

func besides(c Config, name string) Config {
	others := MCP{}
	maps.Copy(others, c.MCP)
	delete(others, name)
	c.text, c.MCP = "", others
	return c
}
