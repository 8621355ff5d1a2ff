package walk

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/disk"
)

func put(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func list(t *testing.T, top, dir string) (names []string) {
	root := filepath.Join(top, dir)
	Tree{FS: disk.Host(), Root: root, Top: top}.Files(t.Context(), func(path string, _ fs.FileMode) bool {
		name, _ := disk.Within(root, path)
		names = append(names, name)
		return true
	})
	return names
}

func TestAWalkListsWhatGitDoes(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	root := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "core.ignoreCase=false"}, args...)...)
		cmd.Dir, cmd.Env = root, []string{"HOME=" + root, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
		return string(out)
	}
	git("init", "-q")
	for _, dir := range []string{".", "a", "a/b", "a/b/a", "out", "b"} {
		for _, name := range []string{"x.log", "keep.log", "f1", "#c", "!n", "sp ", "{p,q}", "p", "]", ".dot", "é.txt"} {
			put(t, root, map[string]string{filepath.Join(dir, name): ""})
		}
	}
	patterns := []string{
		"*.log", "keep.log", "/keep.log", "a", "a/", "/a/", "b/", "a/b", "a/*", "a/**", "a/**/", "**/b", "**/b/**", "a/**/p", "a/*/p", "*", "*/",
		"**", "/*", "/**/p", "f?", "f[0-9]", "f[!2]", "f[[:digit:]]", "#c", `\#c`, `\!n`, `sp\ `, "p  ", "{p,q}", "[]]", ".*", "é*", "p/", "a**",
		"***/p", "[", `p\`, "", "/", "out/x.log", "**.log",
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		rules := map[string]string{}
		for _, name := range []string{".gitignore", "a/.gitignore", ".git/info/exclude"} {
			rules[name] = []string{"", "\ufeff"}[random.IntN(2)]
			for range random.IntN(4) {
				rules[name] += []string{"", "", "!"}[random.IntN(3)] + patterns[random.IntN(len(patterns))] + []string{"\n", "\r\n"}[random.IntN(2)]
			}
		}
		put(t, root, rules)
		want := strings.FieldsFunc(git("ls-files", "-z", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
		got := list(t, root, ".")
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("with %q\ngot  %q\nwant %q", rules, got, want)
		}
	}
}

func TestRulesComeFromAboveButNotFromOutsideTheRepository(t *testing.T) {
	top := t.TempDir()
	put(t, top, map[string]string{
		".gitignore": "outer\n", "plain/outer": "", "plain/f": "",
		"repo/.git/info/exclude": "private\n", "repo/.gitignore": "/src/gen\nvendor/**\n", "repo/.git/worktrees/w/commondir": "../..\n",
		"repo/src/gen": "", "repo/src/private": "", "repo/src/outer": "", "repo/vendor/lib/f": "",
		"w/.git": "gitdir: ../repo/.git/worktrees/w\n", "w/private": "", "w/outer": "",
	})
	for dir, want := range map[string][]string{
		"plain":           {"f"},
		"repo/src":        {"outer"},
		"repo/vendor/lib": {"f"},
		"w":               {"outer"},
		".":               {".gitignore", "plain/f", "repo/.gitignore", "repo/src/outer", "w/outer"},
	} {
		if got := list(t, top, dir); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", dir, got)
		}
	}
}
