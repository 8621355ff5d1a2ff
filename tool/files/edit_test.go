package files

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAnEditChangesOnlyWhatItWasAskedTo(t *testing.T) {
	for name, c := range map[string]struct{ file, old, new, want string }{
		"BOM, CRLF and no last newline": {"\ufeffone\r\ntwo\r\nthree", "one\ntwo", "1\n$2", "\ufeff1\r\n$2\r\nthree"},
		"a quote with CRLF":             {"a\r\nb\r\n", "a\r\nb", "a\r\nx\r\nb", "a\r\nx\r\nb\r\n"},
		"mixed endings":                 {"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "1\n2\n3\n", "1\r\n2\n3\r\nd\n"},
		"a line after an open last one": {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		"Latin-1":                       {"caf\xe9\nold\n", "old", "déjà", "caf\xe9\nd\xe9j\xe0\n"},
		"a quote of Latin-1":            {"caf\xe9 noir\n", "café noir", "café crème", "caf\xe9 cr\xe8me\n"},
		"a stray byte in UTF-8":         {"é\na\n\xff\nb\n", "a\nÿ\nb", "1\nÿ\né", "é\n1\n\xff\né\n"},
		"UTF-16":                        {"\xff\xfea\x00\r\x00\n\x00", "a", "b\né", "\xff\xfeb\x00\r\x00\n\x00\xe9\x00\r\x00\n\x00"},
		"UTF-16 without a mark":         {"\x00a\x00b\x00\n", "b", "c", "\x00a\x00c\x00\n"},
		"replacement syntax":            {"x\n", "x", `$& $1 \1 ${x}`, "$& $1 \\1 ${x}\n"},
		"spaces for tabs":               {"f {\n\tif a {\n\t\tb\n\t}\n}\n", "    if a {\n        b\n    }", "    if a {\n        b\n        c\n    }", "f {\n\tif a {\n\t\tb\n\t\tc\n\t}\n}\n"},
		"a quote without its indent":    {"def f():\n    if x:\n        y\n", "if x:\n    y\n", "if x:\n    y\nz\n", "def f():\n    if x:\n        y\n    z\n"},
		"trailing blanks":               {"a  \nb\n", "a\nb", "a\nc", "a  \nc\n"},
		"typographic punctuation":       {"He said “hi” — now.\n", `said "hi" - now`, `said "hi" - later`, "He said “hi” — later.\n"},
		"an empty quote, empty file":    {"", "", "new\n", "new\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, tree{"f": c.file})
			s.ok(readInput{Path: "f"})
			s.ok(edit("f", c.old, c.new))
			s.want(tree{"f": c.want})
		})
	}
}

func TestAnEditThatDoesNotFitSaysWhyAndChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ file, old, new, want string }{
		"two places":          {"same\nx\nsame\n", "same", "other", "(2, at lines 1, 3)"},
		"overlapping places":  {"aaa", "aa", "b", "(2, at lines 1, 1)"},
		"two near places":     {"a  b\na\tb\n", "a b", "c", "(2, at lines 1, 2)"},
		"a similar line":      {"one\ntwo\ntotal := price * 2\nfour\n", "total := price * 3", "x", "3\ttotal := price * 2"},
		"nothing alike":       {"one\n", "zzzz", "x", "no lines are like it"},
		"part of a word":      {"max  = 1\n", " x = 1", " x = 2", "was not found"},
		"other nesting":       {"if a:\n    b\nc\n", "if a:\n    b\n    c", "x", "was not found"},
		"no difference":       {"a\r\n", "a\r\n", "a\n", "the same"},
		"an empty quote":      {"a", "", "b", "old_string is empty"},
		"a binary file":       {"a\x00\x00\x01", "a", "b", "binary"},
		"a foreign character": {"caf\xe9\n", "caf", "新", "iconv"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, tree{"f": c.file})
			s.fails(edit("f", c.old, c.new), c.want)
			s.want(tree{"f": c.file})
		})
	}
}

func TestReplaceAllCountsWhatItReplaced(t *testing.T) {
	s := newSession(t, tree{"f": "a a\r\na\n"})
	s.says(editInput{"f", "a", "b\na", true}, "Updated f. Replaced 3 occurrences.")
	s.want(tree{"f": "b\r\na b\r\na\r\nb\na\n"})
}

func TestTwelveEditsAfterOneReadAllLand(t *testing.T) {
	var before, after string
	for n := range 12 {
		before, after = fmt.Sprintf("%s<%d>\n", before, n), fmt.Sprintf("%s[%d]\n", after, n)
	}
	s := newSession(t, tree{"f": before})
	s.ok(readInput{Path: "f"})
	for n := range 12 {
		s.ok(edit("f", fmt.Sprintf("<%d>", n), fmt.Sprintf("[%d]", n)))
	}
	s.want(tree{"f": after})
}

func TestAFileThatChangedSinceItWasReadIsRefusedUntilReadAgain(t *testing.T) {
	long := strings.Repeat("filler\n", 20_000)
	for _, in := range []any{
		edit("f", "top", "x"), writeInput{"link", "x"}, patchOf("*** Update File: f", "-top", "+x"),
		patchOf("*** Delete File: f"), patchOf("*** Update File: f", "*** Move to: g"),
	} {
		s := newSession(t, tree{"f": "top\n" + long})
		s.must(os.Symlink("f", s.path("link")))
		s.ok(readInput{Path: s.path("f"), Limit: 1})
		s.put(tree{"f": "top\n" + long + "mine\n"})
		s.fails(in, "changed since you last read it", "read it again")
		s.want(tree{"f": "top\n" + long + "mine\n"})
		s.ok(readInput{Path: "./f", Limit: 1})
		s.ok(in)
	}
}

func TestNothingIsRefusedWhereNoWorkCanBeLost(t *testing.T) {
	s := newSession(t, tree{"touched": "a", "removed": "a", "spoilt": "a"})
	for name := range s.tree() {
		s.ok(readInput{Path: name})
	}
	s.must(os.Chtimes(s.path("touched"), time.Time{}, time.Now().Add(time.Hour)))
	s.ok(edit("touched", "a", "b"))
	s.must(os.Remove(s.path("removed")))
	s.ok(writeInput{"removed", "b"}, "Created")
	s.put(tree{"spoilt": "\x00\x00"})
	s.fails(readInput{Path: "spoilt"}, "binary")
	s.ok(writeInput{"spoilt", "b"})
}

func TestAWriteKeepsTheFormOfTheFileThatItReplaces(t *testing.T) {
	for name, c := range map[string]struct{ file, content, want string }{
		"BOM and CRLF":     {"\ufeffa\r\n", "x\ny\n", "\ufeffx\r\ny\r\n"},
		"mixed endings":    {"a\r\nb\nc\r\n", "a\nb\nnew\nc\n", "a\r\nb\nnew\r\nc\r\n"},
		"CRLF spelt out":   {"a\n", "x\r\n", "x\r\n"},
		"UTF-16":           {"\xfe\xff\x00a", "😀", "\xfe\xff\xd8\x3d\xde\x00"},
		"Latin-1":          {"\xe9", "€è", "\x80\xe8"},
		"Latin-1 outgrown": {"\xe9", "é新", "é新"},
		"emptied":          {"a\n", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, tree{"f": c.file})
			s.ok(writeInput{"f", c.content})
			s.want(tree{"f": c.want})
		})
	}
}

func TestAChangeKeepsModeOwnerAndSymlinks(t *testing.T) {
	s := newSession(t, tree{"real/run.sh": "a"})
	s.must(os.Chmod(s.path("real/run.sh"), 0o751))
	owner := os.Geteuid()
	if owner == 0 {
		owner = 1234
		s.must(os.Chown(s.path("real/run.sh"), owner, owner))
	}
	s.must(os.Symlink("real/run.sh", s.path("link")))
	s.must(os.Symlink("real/later", s.path("dangling")))
	s.ok(edit("link", "a", "b"))
	s.ok(writeInput{"dangling", "c"})
	s.ok(patchOf("*** Update File: real/run.sh", "*** Move to: moved.sh"))
	s.want(tree{"moved.sh": "b", "real/later": "c"})
	info, err := os.Stat(s.path("moved.sh"))
	s.must(err)
	if uid := info.Sys().(*syscall.Stat_t).Uid; info.Mode() != 0o751 || int(uid) != owner {
		t.Errorf("mode %v, owner %d", info.Mode(), uid)
	}
}

func TestOnlyWritableRegularFilesAreChanged(t *testing.T) {
	s := newSession(t, tree{"locked": "a", "dir/f": "a", "huge": "", "tall": strings.Repeat("\n", 2<<20)})
	s.must(os.Chmod(s.path("locked"), 0o444))
	s.must(syscall.Mkfifo(s.path("pipe"), 0o644))
	s.must(os.Symlink("loop", s.path("loop")))
	s.must(os.Truncate(s.path("huge"), 5<<30))
	for path, want := range map[string]string{
		"locked": "read-only", "dir": "is a directory", "pipe": "named pipe", "loop": "too many levels",
		"huge": "limit of 32 MB", "tall": "1000000 lines",
		"dir/f/g": "not a directory", "": "names no file", "new/": "names no file",
	} {
		s.fails(writeInput{path, "b"}, want)
	}
	s.fails(edit("dir/ff", "a", "b"), "does not exist")
}

func TestAnIntentNamesTheRealFileAndPreviewsWithoutChanging(t *testing.T) {
	s := newSession(t, tree{"d/f": "a\r\n"})
	s.must(os.Symlink("d", s.path("link")))
	resolved, err := filepath.EvalSymlinks(s.path("d/f"))
	s.must(err)
	in := edit(s.path("link/f"), "a", "b")
	intent := s.intent(in)
	if intent.Subject != "link/f" || !slices.Equal(intent.Writes, []string{resolved}) {
		t.Errorf("got %+v", intent)
	}
	const want = "--- a/link/f\n+++ b/link/f\n@@ -1 +1 @@\n-a\n+b\n"
	if got := intent.Preview(); got != want {
		t.Errorf("the preview is\n%s", got)
	}
	holds(t, s.intent(edit("d/f", "zzz", "b")).Preview(), "would fail", "not found")
	holds(t, s.intent(patchInput{"nonsense"}).Preview(), "would fail", "Begin Patch")
	s.want(tree{"d/f": "a\r\n"})
	if got := s.ok(in).Diff; got != want {
		t.Errorf("the diff is\n%s", got)
	}
}

func TestADiffIsBounded(t *testing.T) {
	diff := newSession(t, nil).ok(writeInput{"f", strings.Repeat("line\n", 100_000)}).Diff
	if len(diff) > maxDiff+100 {
		t.Errorf("%d bytes", len(diff))
	}
	holds(t, diff, "--- /dev/null", "is cut")
}
