package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestResolveFollowsLinksToWhatDoesNotExistYet(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.MkdirAll(dir+"/a/b", 0o755))
	for link, target := range map[string]string{"deep": "a/b", "a/b/up": "../new", "absolute": dir + "/deep", "through": "deep/../x", "loop": "loop"} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	for name, want := range map[string]string{"deep/up": "a/new", "absolute/c/d": "a/b/c/d", "through": "a/x"} {
		if got, err := Resolve(Host(), filepath.Join(dir, name)); err != nil || got != filepath.Join(dir, want) {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
	if _, err := Resolve(Host(), dir+"/loop"); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a loop gave %v", err)
	}
}

// On an unwritable disk files can be made, but take no data.
type unwritable struct{ FS }

func (u unwritable) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return u.FS.OpenFile(name, flag&^os.O_WRONLY, perm)
}

func TestADraftThatCannotBeWrittenLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	if NewDraft(unwritable{Host()}, dir+"/f", "key").Write([]byte("new"), nil) == nil {
		t.Error("no error")
	}
	if entries, _, err := List(Host(), dir, 10); err != nil || len(entries) > 0 {
		t.Errorf("got %v, %v", entries, err)
	}
}

func TestListingAPipeDoesNotWait(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o644))
	if _, _, err := List(Host(), pipe, 1); !errors.Is(err, syscall.ENOTDIR) {
		t.Errorf("got %v", err)
	}
}
