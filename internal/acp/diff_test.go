package acp

import (
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

func TestDiffNamesAFileOutsideTheDirectory(t *testing.T) {
	content := diffs(udiff.Unified("a/etc/x", "b/etc/x", "1\n", "2\n"), "/work", []string{"/etc/x"})
	if len(content) != 1 || content[0].Diff.Path != "/etc/x" {
		t.Errorf("got %+v", content)
	}
}

func FuzzHunksTurnTheOldTextIntoTheNew(f *testing.F) {
	f.Add("-- a/x\nsame\n", "++ b/y\nsame")
	f.Add("@@ -1 +1 @@\n", "")
	f.Add("a\n"+strings.Repeat("same\n", 20)+"b\n", "c\n"+strings.Repeat("same\n", 20)+"d\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		diffs(before, "/work", nil)
		size := len(before)
		for _, c := range diffs(udiff.Unified("a/f", "b/f", before, after), "/work", nil) {
			if d := c.Diff; d == nil || d.Path != "/work/f" || !strings.Contains(before, *d.OldText) || !strings.Contains(after, d.NewText) {
				t.Fatalf("got %+v", d)
			}
			size += len(c.Diff.NewText) - len(*c.Diff.OldText)
		}
		if size != len(after) {
			t.Errorf("the hunks give %d bytes, not %d", size, len(after))
		}
	})
}
