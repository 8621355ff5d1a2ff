package patch

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

func TestParseForgivesHowModelsWrapAndSpaceAPatch(t *testing.T) {
	const plain = "*** Begin Patch\n*** Add File: a b\n+1\n+\n+2\n*** Delete File: c\n*** Update File: d\n*** Move to: e\n" +
		"@@ class\n@@ method\n x\n \n-y\n+z\n*** End of File\n*** End Patch"
	want := []File{
		{Kind: Add, Path: "a b", Content: "1\n\n2\n"},
		{Kind: Delete, Path: "c"},
		{Kind: Update, Path: "d", MoveTo: "e", Hunks: []Hunk{{
			Anchors: []string{"class", "method"}, Old: []string{"x\n", "\n", "y\n"}, New: []string{"x\n", "\n", "z\n"}, AtEnd: true,
		}}},
	}
	for _, text := range []string{
		plain,
		"\n " + plain + " \n\n",
		"apply_patch <<'EOF'\n" + plain + "\nEOF\n",
		"```diff\n" + plain + "\n```",
		strings.ReplaceAll(plain, "\n", "\r\n"),
		strings.NewReplacer("\n+\n", "\n\n", "\n \n", "\n\n", "*** Delete", "\n*** Delete", "*** End", "\n*** End").Replace(plain),
		strings.Replace(plain, "@@ class", "@@ -1,3 +1,3 @@ class", 1),
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "must start with",
		"*** Begin Patch\n*** Add File: a\n+x": "must end with",
		"*** Begin Patch\n*** End Patch":       "names no file",
		"*** Begin Patch\n*** Edit File: a\n*** End Patch":       "line 2 of the patch: expected",
		"*** Begin Patch\n*** Add File: a\nx\n*** End Patch":     "line 3 of the patch: each line of a new file",
		"*** Begin Patch\n*** Update File: a\n@@\n*** End Patch": "has no hunk",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func update(text, hunks string) (string, error) {
	files, err := Parse("*** Begin Patch\n*** Update File: f\n" + hunks + "\n*** End Patch")
	if err != nil {
		return "", err
	}
	edits, err := Edits(text, files[0].Hunks)
	if err != nil {
		return "", err
	}
	return udiff.Apply(text, edits)
}

func TestHunksFindTheirPlace(t *testing.T) {
	for name, c := range map[string]struct{ text, hunks, want string }{
		"in order":                 {"x\na\nx\n", "@@\n-x\n+1\n@@\n-x\n+2", "1\na\n2\n"},
		"after a header":           {"f() {\nx\ng() {\nx\n", "@@ g()\n-x\n+y", "f() {\nx\ng() {\ny\n"},
		"quoting its header":       {"f\nx\n", "@@ f\n f\n-x", "f\n"},
		"with a wrong header":      {"a\nx\n", "@@ nowhere\n-x\n+y", "a\ny\n"},
		"at the end":               {"x\nx\n", "-x\n+y\n*** End of File", "x\ny\n"},
		"only adding":              {"a\nb\n", "@@\n+z\n@@\n-a", "b\nz\n"},
		"only adding, at a header": {"a\nb\n", "@@ a\n+z", "a\nz\nb\n"},
		"in an empty file":         {"", "+a", "a\n"},
		"after an open last line":  {"a", "+b", "a\nb"},
		"deleting to an open end":  {"a\nb\nc", "@@\n-b\n@@\n-c", "a"},
		"nearly":                   {"\tif “a” { \n\t\tb\n", "     if \"a\" {\n-        b\n+        c", "\tif “a” { \n\t\tc\n"},
	} {
		if got, err := update(c.text, c.hunks); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAHunkIsNeverGuessedAt(t *testing.T) {
	for _, c := range []struct{ text, hunks, want string }{
		{"a \na\t\n", "-a", "(2, at lines 1, 2)"},
		{"a\na\n", "@@ nowhere\n-a", "more than one place"},
		{"a\nb\n", "@@\n-b\n@@\n-a", "hunk 2 is out of place"},
		{"return total\n", "-return totals", "1\treturn total"},
		{"a\n", "@@ nowhere\n+b", "header @@ nowhere"},
	} {
		if _, err := update(c.text, c.hunks); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: %v", c.hunks, err)
		}
	}
}

func FuzzAnyPatchIsRefusedOrGivesSoundEdits(f *testing.F) {
	f.Add("a\n\tb\nc", "*** Begin Patch\n*** Update File: f\n@@ a\n-  b\n+x\n@@\n+y\n@@\n-c\n*** End of File\n*** End Patch")
	f.Add("", "<<E\n*** Begin Patch\n*** Add File: f\n+x\n*** Delete File: g\n*** End Patch\nE")
	f.Fuzz(func(t *testing.T, text, patch string) {
		files, _ := Parse(patch)
		for _, file := range files {
			if file.Path == "" {
				t.Fatal("a section has no path")
			}
			if !utf8.ValidString(text) {
				return
			}
			edits, _ := Edits(text, file.Hunks)
			end := 0
			for _, e := range edits {
				if e.Start < end || e.End < e.Start || e.End > len(text) {
					t.Fatalf("edits %v of %d bytes", edits, len(text))
				}
				end = e.End
			}
		}
	})
}
