package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/config"
)

func load(t testing.TB, text string) (*config.Config, error) {
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path)
}

func TestAMistakeNamesFileLineAndKey(t *testing.T) {
	const local = "[providers.local]\nbase_url = \"http://127.0.0.1/v1\"\n"
	for text, want := range map[string]string{
		"\n\nmodle = \"x\"":                      `config.toml:3: unknown key "modle" (did you mean "model"?)`,
		"[provider.local]\napi = \"chat\"":       `config.toml:1: unknown key "provider" (did you mean "providers"?)`,
		local + "baseurl = \"x\"":                `config.toml:3: unknown key "baseurl" in [providers.local] (did you mean "base_url"?)`,
		local + "model = \"a/b\"":                `config.toml:3: unknown key "model" in [providers.local] (move it above the first table)`,
		local + "context_window = \"big\"":       `config.toml:3: providers.local.context_window must be a whole number`,
		"# note\nfallback = \"a/b\"":             `config.toml:2: fallback must be a list`,
		"permissions = \"all\"":                  `config.toml:1: permissions must be a table`,
		local + "# note\napi = \"grpc\"":         `config.toml:4: providers.local.api:`,
		"\n[providers.local]\napi = \"chat\"":    `config.toml:2: providers.local.base_url:`,
		"\n[permissions]\nmode = \"yolo\"":       `config.toml:3: permissions.mode: unknown mode "yolo"`,
		"[permissions]\ndeny = [\"bash(rm\"]":    `config.toml:2: permissions.deny:`,
		"network = \"of\"":                       `config.toml:1: network: unknown network`,
		"shell = { wait = \"30\" }":              `config.toml:1: shell.wait:`,
		"effort = \"low\"\nmodel = local/m":      `config.toml:2: model: `,
		"model = \"a/b\"\r\nmodel = \"c/d\"\r\n": `config.toml:2: model: `,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestFilesAsPeopleSaveThemReadLikeCleanOnes(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split("model = \"a/b\"\r\n", ""), "\x00") + "\x00"
	for _, text := range []string{"\uFEFFmodel = \"a/b\"\r\n", utf16, "Model = 'a/b'", "# caf\xe9\nmodel = \"a/b\""} {
		if c, err := load(t, text); err != nil || c.Model != "a/b" {
			t.Errorf("%q gave %q, %v", text, c.Model, err)
		}
	}
}

func TestPathsFollowPawlHomeThenXDG(t *testing.T) {
	for name, value := range map[string]string{"PAWL_HOME": "", "HOME": "/u", "XDG_CONFIG_HOME": "/c", "XDG_DATA_HOME": "relative", "XDG_STATE_HOME": ""} {
		t.Setenv(name, value)
	}
	want := config.Paths{ConfigDir: "/c/pawl", DataDir: "/u/.local/share/pawl", StateDir: "/u/.local/state/pawl"}
	if got, err := config.FindPaths(); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	t.Setenv("HOME", "")
	if _, err := config.FindPaths(); err == nil {
		t.Error("with no home, state would land in the working directory")
	}
	t.Setenv("PAWL_HOME", "/p")
	if got, _ := config.FindPaths(); got != config.PathsIn("/p") {
		t.Errorf("got %+v", got)
	}
}

func FuzzEveryErrorNamesTheFile(f *testing.F) {
	f.Add("model = 1\n[providers.a]\nprice = { input = 'x' }\n[[shell]]")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := load(t, text); err != nil && !strings.Contains(err.Error(), "config.toml:") {
			t.Error(err)
		}
	})
}
