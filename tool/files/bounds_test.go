package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// judged grants what a call intends, as the runtime does when it lets the call through.
func (s *session) judged(in any) any {
	s.granted = nil
	intent := s.intent(in)
	s.granted = slices.Concat(intent.Reads, intent.Writes)
	return in
}

func (s *session) link(name, target string) {
	s.t.Helper()
	s.must(os.RemoveAll(s.path(name)))
	s.must(os.Symlink(target, s.path(name)))
}

func TestNoPathLeadsOutOfTheWorkspace(t *testing.T) {
	s, out := newSession(t, nil), newSession(t, tree{"secret": "heron"})
	s.link("link", out.dir)
	up, err := filepath.Rel(s.dir, out.dir)
	s.must(err)
	for _, dir := range []string{out.dir, up, "link"} {
		for _, in := range []any{
			readInput{Path: dir + "/secret"}, readInput{Path: dir}, readInput{Path: dir + "/secre"},
			globInput{Pattern: dir + "/*"}, grepInput{Pattern: "h", Path: dir}, grepInput{Pattern: "h", Glob: dir + "/*"},
			writeInput{dir + "/new/a", "x"}, edit(dir+"/secret", "heron", "x"), patchOf("*** Delete File: " + dir + "/secret"),
		} {
			s.fails(in, "outside the workspace")
			if i := s.intent(in); !strings.HasPrefix(slices.Concat(i.Reads, i.Writes)[0], out.dir) {
				t.Errorf("%+v intends %+v", in, i)
			}
		}
	}
	out.want(tree{"secret": "heron"})
}

func TestLinksWithinTheWorkspaceWork(t *testing.T) {
	s, added := newSession(t, tree{"real/a": "one\n"}), newSession(t, nil)
	s.dirs = []string{s.dir, added.dir}
	s.link("absolute", s.path("real"))
	s.link("added", added.dir)
	s.ok(s.judged(edit("absolute/a", "one", "two")))
	s.ok(s.judged(grepInput{Pattern: "two", Path: "absolute"}), "absolute/a:1:two")
	s.ok(s.judged(writeInput{"added/b/c", "x"}))
	added.want(tree{"b/c": "x"})
}

func TestAGrantOpensOnlyItsPath(t *testing.T) {
	s, out := newSession(t, nil), newSession(t, tree{"secret": "heron", "docs/deep/a": "one\n"})
	s.ok(s.judged(writeInput{out.path("new/dir/a"), "x"}))
	s.fails(writeInput{out.path("new/dir/b"), "x"})
	holds(t, s.intent(edit(out.path("docs/deep/a"), "one", "two")).Preview(), "+two")
	s.ok(s.judged(edit(out.path("docs/deep/a"), "one", "two")))
	s.ok(s.judged(grepInput{Pattern: ".", Path: out.path("docs")}), "deep/a:1:two")
	s.fails(s.judged(readInput{Path: out.path("secre")}), "look for it with glob")
	s.ok(s.judged(patchOf("*** Delete File: " + out.path("docs/deep/a"))))
	out.want(tree{"secret": "heron", "new/dir/a": "x"})
}

func TestALinkThatChangesAfterTheJudgementLeadsNowhere(t *testing.T) {
	s, out := newSession(t, tree{".git/hooks/keep": ""}), newSession(t, nil)
	for _, before := range []string{"harmless", "dir"} { // the second is a loop, which cannot be resolved
		for _, after := range []string{out.dir, ".git/hooks"} {
			s.link("dir", before)
			in := s.judged(writeInput{"dir/a", "x"})
			s.link("dir", after)
			s.fails(in, "leads elsewhere")
		}
	}
	s.want(tree{".git/hooks/keep": ""})
	out.want(tree{})
}

func TestHiddenFilesAreLeftOutOfEverything(t *testing.T) {
	s := newSession(t, tree{"app/.env": "TOKEN=heron", "app/notes": "TOKEN=public", "prod": "x"})
	s.link("app/AGENTS.md", ".env")
	s.link(".env", "prod")
	s.hides = func(path string) bool { return filepath.Base(path) == ".env" }
	s.says(grepInput{Pattern: "TOKEN"}, "app/notes:1:TOKEN=public")
	s.says(globInput{Pattern: "*"}, "app/AGENTS.md", "app/notes", "prod")
	s.says(readInput{Path: "app"}, "AGENTS.md", "notes")
	s.fails(readInput{Path: "app/.enw"}, "look for it with glob")
	s.fails(readInput{Path: "app/.env"}, "permission denied")
	if text := s.ok(readInput{Path: "app/notes"}).Text + s.intent(writeInput{"app/.env", "x"}).Preview(); strings.Contains(text, "heron") {
		t.Errorf("it shows in %q", text)
	}
	if reads := s.intent(readInput{Path: ".env"}).Reads; !slices.Contains(reads, s.path(".env")) {
		t.Errorf("a hidden link is judged as %q", reads)
	}
	s.ok(s.judged(readInput{Path: "app/.env"}), "heron") // as when a rule asks, and a person agrees
}

func TestNestedInstructionsDoNotComeFromOutside(t *testing.T) {
	s, out := newSession(t, tree{"a/f": "x", "b/f": "x", "rules": "Be brief."}), newSession(t, tree{"secret": "heron"})
	s.link("a/AGENTS.md", out.path("secret"))
	s.link("b/AGENTS.md", s.path("rules"))
	if text := s.ok(readInput{Path: "a/f"}).Text; strings.Contains(text, "heron") {
		t.Errorf("read says %q", text)
	}
	s.ok(readInput{Path: "b/f"}, "Be brief.")
}

func TestADeletedWorkingDirectoryIsNotMadeAgain(t *testing.T) {
	s := newSession(t, nil)
	s.must(os.Remove(s.dir))
	s.fails(s.judged(writeInput{"a/b", "x"}), "no longer exists")
	if _, err := os.Stat(s.dir); err == nil {
		t.Error("it is back")
	}
}

func TestCallsLeaveNoDescriptorOpen(t *testing.T) {
	s, out := newSession(t, tree{"a/b": "x"}), newSession(t, nil)
	open := func() int {
		for _, in := range []any{readInput{Path: "a/b"}, grepInput{Pattern: "x"}, writeInput{out.path("c/d"), "x"}, globInput{"*", out.dir}} {
			if preview := s.intent(in).Preview; preview != nil {
				preview()
			}
			s.ok(s.judged(in))
		}
		entries, err := os.ReadDir("/dev/fd")
		s.must(err)
		return len(entries)
	}
	if first, second := open(), open(); second > first {
		t.Errorf("%d descriptors, then %d", first, second)
	}
}
