package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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

func TestAKeyCommandJoinsItsProvidersTable(t *testing.T) {
	for before, want := range map[string]string{
		"strict = true": "strict = true\n\n[providers.groq]\napi_key_command = \"c\"\n",
		"[providers.groq] # c\nmax_output = 9\n[shell]\n": "[providers.groq] # c\napi_key_command = \"c\"\nmax_output = 9\n[shell]\n",
	} {
		if got, err := savedAs(t, before, func(path string) error { return SaveKeyCommand(path, "groq", "", "c") }); got != want || err != nil {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}

func TestAFileThatCannotBeChangedSafelyIsLeft(t *testing.T) {
	for before, want := range map[string]string{"modle = 1": "modle", "providers = { groq = {} }": "by hand"} {
		got, err := savedAs(t, before, func(path string) error { return SaveKeyCommand(path, "groq", "", "c") })
		if got != before || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}

func FuzzNoValidFileBreaksTheEditor(f *testing.F) {
	f.Add("model = ''\nbase_url = \"\"\"\nhttp://x\"\"\" # c\nfallback = [\n'a',\n]\n[shell]\n")
	f.Fuzz(func(_ *testing.T, text string) {
		if _, err := parse("", text); err == nil {
			withValue(withValue(text, nil, "model", "a/b"), nil, "base_url", "")
		}
	})
}
