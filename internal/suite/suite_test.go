package suite_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/suite"
)

const plain = "prompt = 'Go.'\ncheck = 'true'\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder takes names and contents in turn. A content that starts with -> is a link's target.
func folder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, ok := strings.CutPrefix(file[1], "->"); ok {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(file[1]), 0o600))
		}
	}
	return dir
}

func hides(path string) bool { return filepath.Base(path) == ".env" }

func TestACaseFromAnotherSystemReadsLikeAnyOther(t *testing.T) {
	cases, err := suite.Load(folder(t, "README.md", "", "_shared/x", "", "a/Files/src/x", "1", "a/CHECK/y", "2",
		"a/Case.TOML", "\ufeffPrompt = '''\r\nGo\r\non.'''\r\ncheck = 'true'\r\ncheck_timeout = '2m'\r\nheld_out = true\r\n"), hides)
	must(t, err)
	want := []suite.Case{{
		Name: "a", Prompt: "Go\non.", Check: "true", CheckSeconds: 120, HeldOut: true,
		Files: []suite.File{{Path: "src", Dir: true}, {Path: "src/x", Data: []byte("1")}}, CheckFiles: []suite.File{{Path: "y", Data: []byte("2")}},
	}}
	if !reflect.DeepEqual(cases, want) {
		t.Errorf("got %+v", cases)
	}
}

func TestAFolderThatCannotBeRunSaysWhy(t *testing.T) {
	for want, files := range map[string][]string{
		"has no cases":                 {"README.md", ""},
		"b has no case.toml":           {"a/case.toml", plain, "b/cases.toml", plain},
		`line 3: unknown key "rubrik"`: {"a/case.toml", plain + "rubrik = 'x'"},
		"case.toml: line 1":            {"a/case.toml", "prompt = "},
		"needs a check or a rubric":    {"a/case.toml", "prompt = 'Go.'"},
		`such as "90s"`:                {"a/case.toml", plain + "check_timeout = 'soon'"},
		"x is a link":                  {"a/case.toml", plain, "a/files/x", "->../case.toml"},
		"files must be a directory":    {"a/case.toml", plain, "a/files", "->."},
		".env is masked":               {"a/case.toml", plain, "a/files/.env", ""},
		"over 16 MiB":                  {"a/case.toml", plain, "a/files/x", strings.Repeat("x", suite.MaxBytes)},
	} {
		if _, err := suite.Load(folder(t, files...), hides); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFilesMustLieBelowTheWorkingDirectory(t *testing.T) {
	for _, files := range [][]suite.File{{{Path: "../x"}}, {{Path: "/x"}}, {{Path: "."}}, {{Path: "x"}, {Path: "x"}}, {{Path: "x"}, {Path: "x/y"}}} {
		if suite.Validate([]suite.Case{{Name: "a", Prompt: "Go.", Check: "true", CheckFiles: files}}) == nil {
			t.Errorf("%v is accepted", files)
		}
	}
}

func TestTheFilesOfACheckReplaceWhateverTheAgentLeftInTheirWay(t *testing.T) {
	outside := folder(t, "file", "theirs")
	dir := folder(t, "linked", "->"+filepath.Join(outside, "file"), "tests", "->"+outside, "locked/test/deep", "")
	must(t, os.Link(filepath.Join(outside, "file"), filepath.Join(dir, "hard")))
	must(t, os.Chmod(filepath.Join(dir, "locked", "test"), 0o500))
	must(t, os.Chmod(filepath.Join(dir, "locked"), 0o500))
	for _, name := range []string{"linked", "hard", "tests/file", "locked/test"} {
		must(t, suite.Lay(dir, []suite.File{{Path: name, Data: []byte("ours")}}))
		ours, _ := os.ReadFile(filepath.Join(dir, name))
		if theirs, _ := os.ReadFile(filepath.Join(outside, "file")); string(ours) != "ours" || string(theirs) != "theirs" {
			t.Errorf("%s holds %q, and the file outside %q", name, ours, theirs)
		}
	}
}

func TestTheHistoryOfAWorktreeIsMaskedToo(t *testing.T) {
	dir := folder(t, "tree/.git", "gitdir: ../main/.git/worktrees/tree\n", "tree/evals/x", "")
	masks, err := suite.Masks(filepath.Join(dir, "tree", "evals"))
	if must(t, err); !slices.Contains(masks, filepath.Join(dir, "main", ".git")) {
		t.Errorf("the masks are %v", masks)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(plain + "check_timeout = '1s'\n[x]\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := suite.Parse(data); err == nil && c.CheckSeconds < 0 {
			t.Errorf("the timeout is %v", c.CheckSeconds)
		}
	})
}
