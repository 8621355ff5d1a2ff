package files

import (
	"os"
	"testing"
)

func TestAPatchReportsEachFileOnce(t *testing.T) {
	s := newSession(t, tree{"old": "x\n", "a": "\ufeff1\r\n2\r\n3", "b": "b\n"})
	in := patchOf("*** Add File: d/new", "+n", "*** Delete File: old",
		"*** Update File: a", "@@", " 1", "-2", "+two", "*** Update File: a", "@@", " 3", "+4",
		"*** Update File: b", "*** Move to: c")
	if intent := s.intent(in); intent.Subject != "d/new, old, a, c, b" || len(intent.Writes) != 5 {
		t.Errorf("got %+v", intent)
	}
	s.says(in, "Created d/new.", "Deleted old.", "Updated a.", "Moved b to c.")
	s.want(tree{"d/new": "n\n", "a": "\ufeff1\r\ntwo\r\n3\r\n4", "c": "b\n"})
}

func TestAPatchWithOneBadPartChangesNothing(t *testing.T) {
	for want, lines := range map[string][]string{
		"a: hunk 1 was not found":      {"*** Update File: a", "-nope", "+x"},
		"missing: file does not exist": {"*** Delete File: missing"},
		"absent: file does not exist":  {"*** Update File: absent", "*** Move to: c"},
		"b already exists":             {"*** Update File: a", "*** Move to: b"},
		"deleted or moved earlier":     {"*** Delete File: a", "*** Update File: a", "+x"},
		"moved twice":                  {"*** Update File: a", "*** Move to: t", "*** Update File: t", "*** Move to: u"},
		"as a file and as a directory": {"*** Add File: first/inside", "+x"},
		"both written and moved onto":  {"*** Update File: a", "*** Move to: first"},
		"line 5 of the patch":          {"*** Update File: a", "bare"},
	} {
		before := tree{"a": "a\n", "b": "b\n"}
		s := newSession(t, before)
		s.fails(patchOf(append([]string{"*** Add File: first", "+x"}, lines...)...), want)
		s.want(before)
	}
}

func TestDeletingASymlinkSparesItsTarget(t *testing.T) {
	s := newSession(t, tree{"target": "t\n"})
	for _, link := range []string{"gone", "replaced"} {
		s.must(os.Symlink("target", s.path(link)))
	}
	s.fails(patchOf("*** Update File: gone", "*** Move to: x"), "is a symlink")
	s.ok(patchOf("*** Delete File: gone", "*** Delete File: replaced", "*** Add File: replaced", "+r"))
	s.want(tree{"target": "t\n", "replaced": "r\n"})
	if _, err := os.Lstat(s.path("gone")); err == nil {
		t.Error("the link is still there")
	}
}
