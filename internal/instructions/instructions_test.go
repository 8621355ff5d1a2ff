package instructions

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func load(t *testing.T, root, userDir, dir string) string {
	t.Helper()
	text, err := Load(filepath.Join(root, userDir), filepath.Join(root, dir))
	if err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer("Instructions from "+root+"/", "", ":\n\n", "=", "\n\n", " ").Replace(text)
}

func TestInstructionsRunFromTheUserDownToTheDirectory(t *testing.T) {
	root := tree(t, map[string]string{
		"AGENTS.md": "outside", "user/AGENTS.md": "mine", "loose/AGENTS.md": "loose",
		"r/.git": "", "r/AGENTS.md": "root", "r/CLAUDE.md": "shadowed", "r/a/b/CLAUDE.md": "near", "r/a/b/c/AGENTS.md": "below",
	})
	for _, c := range []struct{ userDir, dir, want string }{
		{"user", "r/a/b", "user/AGENTS.md=mine r/AGENTS.md=root r/a/b/CLAUDE.md=near"},
		{"none", "loose", "loose/AGENTS.md=loose"},
		{"user", "user", "user/AGENTS.md=mine"},
		{"none", "gone", ""},
	} {
		if got := load(t, root, c.userDir, c.dir); got != c.want {
			t.Errorf("%s: got %q", c.dir, got)
		}
	}
}

func TestUntidyFilesReadLikeCleanOnes(t *testing.T) {
	for name, content := range map[string]string{
		"AGENTS.md": "\ufeffé\r\nb\r\n", "agents.md": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "Agents.MD": "\xe9\nb", "claude.md": "\n\né\nb\n",
	} {
		if got := load(t, tree(t, map[string]string{name: content}), "none", "."); !strings.EqualFold(got, name+"=é\nb") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestWhatIsNotAFileIsPassedOver(t *testing.T) {
	root := tree(t, map[string]string{"user/AGENTS.md/f": "", "CLAUDE.md": "next"})
	if err := syscall.Mkfifo(filepath.Join(root, "AGENTS.md"), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := load(t, root, "user", "."); got != "CLAUDE.md=next" {
		t.Errorf("got %q", got)
	}
}

func TestAHugeFileIsCutAndCrowdsOutNoOther(t *testing.T) {
	root := tree(t, map[string]string{"user/AGENTS.md": strings.Repeat("é", 1<<20), "AGENTS.md": "short"})
	got := load(t, root, "user", ".")
	if len(got) > maxText+200 || !strings.Contains(got, "é\n[Cut after") || !strings.HasSuffix(got, "=short") {
		t.Errorf("%d bytes, ending in %q", len(got), got[len(got)-100:])
	}
}

func TestOnlyTheUsersOwnInstructionsMayLinkOutside(t *testing.T) {
	root := tree(t, map[string]string{"secret": "heron", "dotfile": "mine", "user/x": "", "r/.git/config": "token", "r/rules.md": "inside", "r/.env": "key", "r/a/b/c/x": ""})
	for link, target := range map[string]string{"user": "dotfile", "r": "secret", "r/a": "r/.git/config", "r/a/b": "r/rules.md", "r/a/b/c": "r/.env"} {
		if err := os.Symlink(filepath.Join(root, target), filepath.Join(root, link, "AGENTS.md")); err != nil {
			t.Fatal(err)
		}
	}
	if got := load(t, root, "user", "r/a/b/c"); got != "user/AGENTS.md=mine r/a/b/AGENTS.md=inside" {
		t.Errorf("got %q", got)
	}
}
