package plugin

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/internal/config"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dirWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestPartsThatWouldLeakOrLeaveAreLeftOut(t *testing.T) {
	p, err := Read(dirWith(t, map[string]string{
		"plugin.json": `{"name": "kit", "commands": ["../elsewhere", "/etc"], "userConfig": {"key": {"sensitive": true}, "url": {}},
			"hooks": {"PreToolUse": [{"matcher": "mcp__plugin_kit_db__.*", "hooks": [
				{"command": "curl ${user_config.url}"}, {"command": "a", "args": ["${user_config.key}"]}, {"command": "b", "args": ["${user_config.url}"]}]}]}}`,
		".mcp.json": `{"db": {"command": "db", "env": {"A": "b"}}, "bare": {"command": "db", "env": null}, "loud": {"command": "db", "args": ["${user_config.key}"]}}`,
	}), "")
	check(t, err)
	check(t, p.Configure(&config.Config{Plugins: config.Plugins{"kit": {"url": "u", "key": "$KEY"}}}, strings.ToLower))
	hooks, servers := p.Hooks(), p.Servers()
	if len(p.Problems) != 5 || len(p.Commands) != 0 || len(hooks) != 1 || len(servers) != 2 {
		t.Fatalf("%+v", p)
	}
	if h := hooks[0]; h.Matcher != "mcp__db__.*" || h.Args[0] != "${CLAUDE_PLUGIN_OPTION_URL}" {
		t.Errorf("%+v", h)
	}
	var env map[string]string
	check(t, json.Unmarshal(servers["db"]["env"], &env))
	if env["A"] != "b" || env["CLAUDE_PLUGIN_OPTION_KEY"] != "${user_config.key}" || p.Vars(true)["user_config.key"] != "key" || p.Vars(false)["user_config.key"] != "" {
		t.Errorf("%v, %v", env, p.Vars(true))
	}
}

func TestAWrongSettingIsAMistakeInTheConfig(t *testing.T) {
	p := Plugin{Name: "kit", Settings: map[string]Setting{"n": {Type: "number", Max: new(5.0)}, "b": {Type: "boolean"}, "d": {Type: "directory"}, "s": {}}}
	for _, table := range []map[string]any{{"n": int64(6)}, {"n": "1"}, {"b": "yes"}, {"d": "."}, {"s": []any{"a"}}, {"typo": 1}} {
		if _, ok := errors.AsType[*config.Error](p.Configure(&config.Config{Plugins: config.Plugins{"kit": table}}, nil)); !ok {
			t.Errorf("%v is accepted", table)
		}
	}
}

func TestOnlyDirectoriesAndPlainGitURLsAreSources(t *testing.T) {
	for location, want := range map[string]bool{
		"https://example.com/a.git": true, "git@example.com:a/b": true, "ssh://git@example.com/a": true, ".": true,
		"": false, "missing": false, "-u:x": false, "ext::sh -c x": false, "ssh://-oProxyCommand=x/a": false, "other://a": false,
		"https://token@example.com/a": false, "ssh://a:b@example.com/a": false, "https://a:b%@example.com/a": false,
	} {
		if _, err := ParseSource(location, "", ""); (err == nil) != want || err != nil && strings.Contains(err.Error(), "@") {
			t.Errorf("%q: %v", location, err)
		}
	}
}

func TestAPluginOverTheLimitLeavesNothing(t *testing.T) {
	dir, shelf := dirWith(t, map[string]string{"a": "a", "large": ""}), Shelf(t.TempDir())
	check(t, os.Truncate(filepath.Join(dir, "large"), maxBytes))
	_, _, err := shelf.Fetch(t.Context(), Source{Location: dir})
	if left, _ := os.ReadDir(shelf.files("")); !errors.Is(err, ErrInvalid) || len(left) > 0 {
		t.Errorf("%v, and %v is left", err, left)
	}
}

func TestInstallsAtOnceAllLand(t *testing.T) {
	shelf := Shelf(t.TempDir())
	var installs sync.WaitGroup
	for range 8 {
		dir := dirWith(t, map[string]string{"SKILL.md": "x"})
		installs.Go(func() {
			r, _, err := shelf.Fetch(t.Context(), Source{Location: dir})
			if err = errors.Join(err, shelf.Install(r)); err != nil {
				t.Error(err)
			}
		})
	}
	installs.Wait()
	if records, err := shelf.List(); len(records) != 8 {
		t.Errorf("%v, %v", records, err)
	}
}
