package unidiff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/unidiff"
)

const twoFiles = `diff --git a/a b.sql b/a b.sql
index 1..2
--- a/a b.sql
+++ b/a b.sql
@@ -7,2 +7,2 @@
--- a comment
+++ its heir
 same
diff --git a/new b/new
--- /dev/null
+++ b/new
@@ -0,0 +1 @@
+diff --git a/x b/x
`

func TestLinesThatLookLikeHeadersAreLines(t *testing.T) {
	for _, text := range []string{twoFiles, strings.ReplaceAll(twoFiles, "\n", "\r\n")} {
		d := unidiff.Parse(text)
		var got strings.Builder
		for _, r := range d.Rows {
			fmt.Fprintf(&got, "%c%d %s%s|", r.Sign, r.Number, r.Path, r.Text)
		}
		if want := "f0 a b.sql|@0 |-7 -- a comment|+7 ++ its heir| 8 same|f0 new (new)|@0 |+1 diff --git a/x b/x|"; got.String() != want || d.Files != 2 || d.Added != 2 || d.Removed != 1 {
			t.Errorf("got %q of %+v", got.String(), d)
		}
	}
}

func TestSplittingNamesEachFile(t *testing.T) {
	parts := unidiff.Split(twoFiles + "diff --git a/pic.png b/pic.png\nBinary files differ\n")
	if len(parts) != 3 || parts[0].Path != "a b.sql" || parts[1].Path != "new" || parts[2].Path != "pic.png" {
		t.Errorf("got %q", parts)
	}
}

func TestSplittingReadsQuotedNamesAndFilesWithNoDiff(t *testing.T) {
	spaced := "diff --git a/a b b/a b\n--- /dev/null\n+++ b/a b\t\n@@ -0,0 +1 @@\n+# Binary file added: x\n"
	empty := `diff --git "a/\303\251" "b/\303\251"` + "\nnew file mode 100644\n"
	parts := unidiff.Split(`# Binary file added: "\303\251: 1.png"` + "\n" + spaced + "# Large file changed: big\n" + empty)
	want := []unidiff.Part{{Path: "é: 1.png", Note: "Binary file added"}, {Path: "a b", Diff: spaced}, {Path: "big", Note: "Large file changed"}, {Path: "é", Diff: empty}}
	if !slices.Equal(parts, want) {
		t.Errorf("got %q", parts)
	}
}

func FuzzNoTextHasMoreRowsThanLines(f *testing.F) {
	for _, seed := range []string{twoFiles, "", "@@ - + @@", "--- \n+++ ", "diff --git "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d := unidiff.Parse(text); len(d.Rows) > strings.Count(text, "\n")+1 || d.Added+d.Removed+d.Files > len(d.Rows) {
			t.Errorf("got %+v", d)
		}
		for _, part := range unidiff.Split(text) {
			if !strings.Contains(text, part.Diff) {
				t.Errorf("%q is not in the text", part.Diff)
			}
		}
	})
}
