package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/pawl-runtime/pawl/internal/config"
)

func TestRemovingAServerLeavesTheRestOfTheFile(t *testing.T) {
	for before, want := range map[string]string{
		"# mine\n[mcp.a] # it\ncommand = 'x'\nargs = [\n 'y', # why\n]\n[mcp.a.env]\nA = '''\n[mcp.b]\n'''\n\n# next\n[mcp.b]\ncommand = 'z' # z\n": "# mine\n# next\n[mcp.b]\ncommand = 'z' # z\n",
		"[mcp]\r\na = {command = 'x'}\r\nb.command = 'z'\r\n": "[mcp]\r\nb.command = 'z'\r\n",
		"mcp = {a = {command = 'x'}}\n":                       "mcp = {a = {command = 'x'}}\n",
	} {
		path := filepath.Join(t.TempDir(), "config.toml")
		_ = os.WriteFile(path, []byte(before), 0o600)
		err := config.RemoveMCP(path, "a")
		if got, _ := os.ReadFile(path); string(got) != want || (err != nil) != (before == want) {
			t.Errorf("%q became %q: %v", before, got, err)
		}
	}
}

func FuzzAServerThatIsReadCanBeAddedAndRemoved(f *testing.F) {
	f.Add(`{"mcpServers": {"a.b": {"command": "${X:-y}", "args": ["'\n"], "env": {"A B": "${"}}, "bad": 3}}`)
	f.Add(`{"s": {"type": "sse", "url": "https://example.com", "headers": {"A": "b"}, "oauth": {"clientId": "c"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		servers, _ := config.ParseMCPJSON("", text)
		for name, s := range servers {
			_, _ = s.Expand(func(name string, _ bool) (string, error) { return name, nil })
			path := filepath.Join(t.TempDir(), "config.toml")
			if err := config.AddMCP(path, name, s); err != nil {
				t.Fatal(err)
			}
			if c, _ := config.Load(path); c.MCP[name].Command != s.Command || !reflect.DeepEqual(c.MCP[name].OAuth, s.OAuth) {
				t.Fatalf("%+v became %+v", s, c.MCP[name])
			}
			if err := config.RemoveMCP(path, name); err != nil {
				t.Fatal(err)
			}
		}
	})
}
