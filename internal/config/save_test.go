package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/provider"
)

func savedAs(t *testing.T, before string, change func(path string) error) (string, error) {
	t.Helper()
	dir := t.TempDir()
	file, link := filepath.Join(dir, "dotfile"), filepath.Join(dir, "config.toml")
	if os.WriteFile(file, []byte(before), 0o600) != nil || os.Symlink(file, link) != nil {
		t.Fatal("no file")
	}
	err := change(link)
	after, _ := os.ReadFile(file)
	return string(after), err
}

func TestSavingAModelChangesNothingElse(t *testing.T) {
	for before, want := range map[string]string{
		"":                                 `model = "a/b"` + "\n",
		"# mine\n[advisor]\nmodel = 'x/y'": "model = \"a/b\"\n\n# mine\n[advisor]\nmodel = 'x/y'",
		"\ufeff'model'  =  '''x/y''' # why\r\nstrict = true\r\n": "\ufeff'model'  =  \"a/b\" # why\r\nstrict = true\r\n",
		"effort = 'low' # c\nbase_url = 'http://old'\n":          "effort = 'low' # c\nmodel = \"a/b\"\n",
		"model = 'x'\nbase_url = 'http://old' # note":            "model = \"a/b\"\n# note",
	} {
		if got, err := savedAs(t, before, func(path string) error { return SaveModel(path, "a/b", "") }); got != want || err != nil {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}

func saveKeyCommand(path, name, baseURL string) error {
	return Edit(path, func(c *Config) error {
		e := c.Providers[name]
		e.BaseURL, e.APIKeyCommand = baseURL, "c"
		c.Providers[name] = e
		return nil
	})
}

func TestAKeyCommandJoinsItsProvidersTable(t *testing.T) {
	for before, want := range map[string]string{
		"strict = true": "strict = true\n\n[providers.groq]\napi_key_command = \"c\"\n",
		"[providers.groq] # c\nmax_output = 9\n[shell]\n": "[providers.groq] # c\nmax_output = 9\napi_key_command = \"c\"\n[shell]\n",
		"providers = { groq = {} }":                       `providers = { groq = { api_key_command = "c" } }`,
		"providers.groq.max_output = 9 # c\n":             "providers.groq.max_output = 9 # c\nproviders.groq.api_key_command = \"c\"\n",
		"[providers.groq.headers]\nA = 'b'\n":             "[providers.groq.headers]\nA = 'b'\n\n[providers.groq]\napi_key_command = \"c\"\n",
	} {
		if got, err := savedAs(t, before, func(path string) error { return saveKeyCommand(path, "groq", "") }); got != want || err != nil {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}

func TestAFileThatCannotBeChangedSafelyIsLeft(t *testing.T) {
	for before, want := range map[string]string{"modle = 1": "modle"} {
		got, err := savedAs(t, before, func(path string) error { return saveKeyCommand(path, "groq", "") })
		if got != before || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}

func TestAnEditKeepsEveryComment(t *testing.T) {
	const before = `# mine
[Permissions]
allow = [ # tests
  "bash(go test *)", # often
] # all
deny = ["bash(rm *)"] # never

# old
[providers.old] # goes
base_url = "http://old.test"

[providers.old.price]
input = 1

[providers.Old]
base_url = 'http://stays.test'
`
	const want = `# mine
[Permissions]
# tests
# often
allow = ["read(a\"b)"] # all
# never

# old
# goes

[providers.Old]
base_url = 'http://stays.test'

[providers."a.b"]
base_url = "http://new.test"
price = { input = 3, output = 0.5 }
tools = false
`
	got, err := savedAs(t, before, func(path string) error {
		return Edit(path, func(c *Config) error {
			c.Permissions.Allow, c.Permissions.Deny = []string{`read(a"b)`}, nil
			delete(c.Providers, "old")
			c.Providers["a.b"] = provider.Entry{BaseURL: "http://new.test", Tools: new(false), Price: &provider.Price{Input: 3, Output: 0.5}}
			return nil
		})
	})
	if got != want || err != nil {
		t.Errorf("%v:\n%s", err, got)
	}
}

func TestAWrongValueIsNotSaved(t *testing.T) {
	for name, change := range map[string]func(*Config){
		"effort": func(c *Config) { c.Effort = "huge" },
		"null":   func(c *Config) { c.Plugins["p"] = map[string]any{"list": []any{nil}} },
		"1 MiB":  func(c *Config) { c.Model = strings.Repeat("m", maxSize) },
	} {
		got, err := savedAs(t, "# mine\n", func(path string) error { return Edit(path, func(c *Config) error { change(c); return nil }) })
		if got != "# mine\n" || !errors.Is(err, ErrValue) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestEditsAtOneTimeAllLand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	var writers sync.WaitGroup
	for i := range 12 {
		writers.Go(func() {
			if err := saveKeyCommand(path, fmt.Sprint("p", i), "http://model.test"); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if c, err := Load(path); err != nil || len(c.Providers) != 12 {
		t.Error(c.Providers, err)
	}
}

func FuzzAnEditIsMadeInAnyValidFile(f *testing.F) {
	f.Add("model = ''\nbase_url = \"\"\"\nhttp://x\"\"\" # c\nfallback = [\n'a',\n]\n[shell]\n", "x")
	f.Add("[providers]\ngroq = { headers = { a = 'b' } }\nxai.price.input = 1\n[ permissions ]\nallow=[]", "a\x00\"\n")
	f.Add("[providers.groq.extra_body]\nwhen = 2020-01-01\nn = [1.0, inf]\n[mcp.a]\ncommand = 'x'", "é")
	f.Fuzz(func(t *testing.T, text, value string) {
		c, err := parse("", text)
		if err != nil || !utf8.ValidString(value) {
			return
		}
		_, err = c.edited(func(c *Config) error {
			c.Model, c.BaseURL, c.Permissions.Allow, c.MCP = value, "", []string{"read"}, nil
			c.Providers["groq"] = provider.Entry{Extra: map[string]any{value: []any{value, 1e300, -0.5}}}
			delete(c.Providers, "xai")
			return nil
		})
		// Two spellings of one key are all that it may give up on.
		if err != nil && !errors.Is(err, ErrValue) && text == strings.ToLower(text) {
			t.Error(err)
		}
	})
}
