package checkpoint

import (
	"os"
	"path/filepath"
	"testing"
)

func TestUndoRestoresAndCanBeUndone(t *testing.T) {
	for name, c := range map[string]struct{ setup, agent string }{
		"added, changed and deleted": {"echo a >a; echo b >b", "echo x >a; rm b; echo c >c"},
		"permissions":                {"echo a >a; chmod 600 a; echo b >b; chmod 755 b; mkdir d", "chmod 777 a; rm b; chmod 700 d"},
		"symlinks":                   {"ln -s a l; ln -s loop loop; echo a >a", "rm l loop a; ln -s / l; ln -s l a"},
		"file to directory":          {"echo a >a", "rm a; mkdir -p a/b; echo c >a/b/c"},
		"directory to file":          {"mkdir -p a/b; echo c >a/b/c", "rm -r a; echo a >a"},
		"directory to symlink":       {"mkdir a b; echo 1 >a/f; echo 2 >b/f", "rm -r a; ln -s b a"},
		"empty directories":          {"mkdir -p a/b", "rm -r a; mkdir -p c/d"},
		"moved directory":            {"mkdir -p a/b; echo c >a/b/c", "mv a z"},
		"read-only directory":        {"mkdir d; echo a >d/a; chmod 555 d", "chmod 755 d; echo b >d/a; touch d/b; chmod 555 d"},
		"odd names":                  {`echo a >"$(printf 'a\nb')"; echo b >' -*'`, `rm ./*; echo c >'\"'`},
		"small ignored file":         {"echo .env >.gitignore; echo secret >.env", "rm .env"},
		"nested repository":          {"echo '*.go' >.gitignore; mkdir -p sub/.git; echo a >sub/a.go", "echo b >sub/a.go"},
		"hard links":                 {"mkdir d e; echo a >d/a; ln d/a e/a", "echo b >d/a"},
		"the workspace itself":       {"mkdir d; echo a >d/a", "cd ..; rm -r work; mkdir work"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.setup)
			defer r.sh("chmod -R u+w .")
			r.watched()
			before := r.state()
			r.agent(c.agent)
			after := r.state()
			r.restart()
			r.span(func() { r.undo(false) })
			r.is(before)
			r.changes("")
			r.spans = r.spans[1:]
			r.undo(false)
			r.is(after)
		})
	}
}

func TestUndoBringsBackADeletedWorkspace(t *testing.T) {
	r := newRig(t, "mkdir d; echo a >d/a")
	r.watched()
	was, id := r.state(), r.take()
	r.agent("cd ..; rm -r work")
	r.undo(false)
	r.is(was)
	if r.take() != id {
		t.Error("the same state has another id")
	}
}

func TestNamesNeedNotBeUTF8(t *testing.T) {
	r := newRig(t, "")
	path := filepath.Join(r.dir, "\xff\xfe")
	if os.WriteFile(path, []byte("a"), 0o644) != nil {
		t.Skip("the file system refuses such names")
	}
	was := r.state()
	r.span(func() { r.must(os.Remove(path)) })
	r.undo(false)
	r.is(was)
}

func TestUndoRefusesToOverwriteTheUsersChange(t *testing.T) {
	r := newRig(t, "echo 0 >since; echo 0 >between; echo 0 >other")
	was := r.state()
	r.agent("echo 1 >since; echo 1 >between; echo 1 >other")
	r.sh("echo mine >>between")
	r.agent("echo 2 >>between")
	r.sh("echo mine >since")
	r.refused("between", "since")
	r.undo(true)
	r.is(was)
}

func TestUndoLeavesWhatTheUserDidElsewhere(t *testing.T) {
	r := newRig(t, "echo 0 >a; echo 0 >b")
	r.agent("mkdir -p d/e; echo 1 >d/e/f; echo 1 >a")
	r.sh("echo mine >b; echo mine >d/mine")
	r.agent("echo 2 >a")
	r.changes("changed a, added d/e/f")
	r.undo(true)
	r.sh("grep 0 a; grep mine b; grep mine d/mine; test ! -e d/e")
}

func TestNotEvenForceRemovesAFileThatTheUserAdded(t *testing.T) {
	r := newRig(t, "echo 0 >a")
	r.agent("rm a; mkdir -p a/b")
	r.sh("echo mine >a/b/mine")
	r.refused("a/b/mine")
	r.paths(r.undo(true), "a")
	r.sh("grep mine a/b/mine")
}

func TestFirstStatesThatContradictEachOtherAreAConflict(t *testing.T) {
	r := newRig(t, "echo 0 >a")
	r.agent("echo 1 >a")
	r.sh("rm a; mkdir a; touch a/b")
	r.agent("rm a/b")
	r.refused("a")
	r.paths(r.undo(true), "a/b")
}

func TestUndoFollowsNoSymlink(t *testing.T) {
	for _, target := range []string{"../outside", "inside"} {
		r := newRig(t, "mkdir d inside ../outside; echo 0 >d/gone")
		r.agent("rm d/gone; echo 1 >d/new")
		r.sh("mv d/new " + target + "; rmdir d; ln -s " + target + " d")
		r.refused("d")
		r.paths(r.undo(true), "d/gone")
		r.sh("test -e d/new; test ! -e d/gone")
	}
}

func TestUndoRefusesAWorkspaceThatBecameASymlink(t *testing.T) {
	r := newRig(t, "")
	r.agent("echo 1 >a")
	r.sh("cd ..; mv work elsewhere; ln -s elsewhere work")
	if _, _, err := r.store.Undo(t.Context(), r.spans, true); err == nil {
		t.Error("no error")
	}
	r.sh("test -e a")
}

func TestUndoThatWasCutShortRunsAgain(t *testing.T) {
	r := newRig(t, "echo 0 >a; echo 0 >b; echo 0 >swap; mkdir d; echo 0 >d/f")
	was := r.state()
	r.agent("echo 1 >a; echo 1 >b; rm -r swap d; mkdir swap; touch swap/f")
	r.sh("echo 0 >a; rm -r swap; mkdir -m 700 d")
	r.undo(false)
	r.is(was)
	if changed, _, err := r.store.Undo(t.Context(), r.spans, false); err != nil || len(changed) > 0 {
		t.Errorf("a second undo: %v, %v", changed, err)
	}
}

func TestChangeOfIgnoreRulesChangesNoOtherPath(t *testing.T) {
	r := newRig(t, "mkdir a b; touch a/f b/f; head -c 500000 /dev/zero | tee a.big >b.big; echo 'a*' >.gitignore")
	r.watched()
	was := r.state()
	r.agent("echo 'b*' >.gitignore")
	r.changes("changed .gitignore")
	r.paths(r.undo(false))
	r.is(was)
}

func TestIgnoredAndDependencyDirectoriesStayOut(t *testing.T) {
	r := newRig(t, "mkdir -p ../.git .git build node_modules/x sub/out; echo build/ >.gitignore; echo out >sub/.gitignore")
	r.agent("touch .git/index build/a node_modules/x/a sub/out/a; mkdir .venv; touch .venv/a; mkfifo pipe")
	r.changes("")
	r.agent("rm -r build")
	r.paths(r.undo(false), "build")
}

func TestRulesAboveTheWorkspaceCount(t *testing.T) {
	r := newRig(t, "mkdir -p ../.git/info a b; echo a >../.gitignore; echo b >../.git/info/exclude")
	r.agent("touch a/f b/f c")
	r.changes("added c")
}

func TestLargeFilesAreNeverDeleted(t *testing.T) {
	const grow = "dd if=/dev/null bs=1 seek=5000000000 of="
	r := newRig(t, grow+"shrunk; "+grow+"moved; "+grow+"still; echo 0 >grown")
	r.agent("echo 1 >shrunk; mv moved there; " + grow + "grown")
	r.changes("changed grown, deleted moved, changed shrunk, added there")
	r.paths(r.undo(false), "moved", "shrunk", "there")
	r.sh("test -s there; test -s shrunk; test $(wc -c <grown) = 2")
}

func TestUnreadableFilesAndDirectoriesAreNoError(t *testing.T) {
	r := newRig(t, "mkdir d e; echo 0 | tee a b d/f >e/f; chmod 0 a d")
	defer r.sh("chmod 700 d e")
	r.agent("chmod 0 b e")
	r.changes("changed b, changed e")
	r.undo(false)
	r.sh("grep 0 b; grep 0 e/f")
}

func TestExcludedPathsAreNotTouched(t *testing.T) {
	r := newRig(t, "mkdir home")
	r.opts = Options{Dir: filepath.Join(r.dir, "store"), Exclude: []string{filepath.Join(r.dir, "home"), filepath.Dir(r.dir)}}
	r.restart()
	r.agent("touch home/db a")
	r.changes("added a")
}

func TestAddedDirectoriesAreCovered(t *testing.T) {
	r := newRig(t, "mkdir sub ../added; echo 0 >../added/a")
	dirs := []string{r.dir, r.dir + "/sub", r.dir + "/../added"}
	before, err := r.store.Take(t.Context(), dirs)
	r.must(err)
	r.sh("rm ../added/a; touch sub/b")
	after, err := r.store.Take(t.Context(), dirs)
	r.must(err)
	r.spans = []Span{{Before: before, After: after}}
	r.undo(false)
	r.sh("grep 0 ../added/a; test ! -e sub/b")
}
