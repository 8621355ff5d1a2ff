package frontmatter

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func parse(t *testing.T, head string) Doc {
	t.Helper()
	d, err := Parse("---\n" + head + "\nother: 1\n--- \nBody.\n---\n")
	if err != nil || d.Body != "Body.\n---" || d.Text("other") != "1" {
		t.Fatalf("%q: %+v, %v", head, d, err)
	}
	return d
}

func TestTextIsReadAsPeopleWriteIt(t *testing.T) {
	for head, want := range map[string]string{
		"k: Use when: a heron":                "Use when: a heron",
		"k:\n  Use when: a\n  heron":          "Use when: a heron",
		"k: >-\n  a\n\n  b: c":                "a b: c",
		"k: |\n\ta\n\tb":                      "a b",
		`k: "a \"b\"\n"`:                      `a "b"`,
		`k: "say "hi" twice"`:                 `say "hi" twice`,
		"k: 'it''s' # a comment":              "it's",
		"k: [file]":                           "[file]",
		"k: [a] <b>":                          "[a] <b>",
		"k:tight":                             "tight",
		"K : `code` @you":                     "`code` @you",
		"k: one\n<example>\ntwo\n</example>":  "one <example> two </example>",
		"k: a\n# a comment\nm:\n  k: nested":  "a",
		"k: ~":                                "",
		"k: &a [*a, *a]":                      "&a [*a, *a]",
		"k: \"one\nContext: two\"\nlast: yes": "one Context: two",
	} {
		if got := parse(t, head).Text("k"); got != want {
			t.Errorf("%q gives %q, want %q", head, got, want)
		}
	}
}

func TestListsAreReadInAnyStyle(t *testing.T) {
	for _, head := range []string{
		"the-tools: Read, Bash(git add *)", "theTools: Read Bash(git add *)", `the_tools: ["Read", "Bash(git add *)"]`,
		"the-tools:\n- Read\n- Bash(git add *)", "the-tools:\n\t- Read\n\t- Bash(git add *)",
	} {
		if got := parse(t, head).List("the-tools"); !slices.Equal(got, []string{"Read", "Bash(git add *)"}) {
			t.Errorf("%q gives %q", head, got)
		}
	}
}

func TestABrokenFileCostsOnlyItself(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"bom.md": "\ufeff---\r\ndescription: x\r\n---\r\n", "cr.md": "---\rdescription: x\r---\r", "wide.MD": "\xff\xfex\x00", "sub/two words.md": "# x",
		"empty.md": "", "binary.md": "\x00\x01\x00\x00", "large.md": strings.Repeat("x", maxFile+1), "open.md": "---\nx: y",
	} {
		if path := filepath.Join(dir, name); os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal(name)
		}
	}
	if syscall.Mkfifo(dir+"/pipe.md", 0o600) != nil || os.Symlink("loop.md", dir+"/loop.md") != nil {
		t.Fatal("making the odd files")
	}
	f := Finder{Admit: func(string) error { return nil }}
	var got []string
	for _, d := range f.Files(dir) {
		got = append(got, d.Name+"="+d.Description())
	}
	if !slices.Equal(got, []string{"bom=x", "cr=x", "sub:two-words=x", "wide=x"}) || len(f.Problems) != 6 {
		t.Errorf("found %q, with %q", got, f.Problems)
	}
}

func TestASearchThroughLinksToItselfEnds(t *testing.T) {
	dir := t.TempDir()
	for name := range strings.SplitSeq("abcdefghijklmnopqrstuvwxyz", "") {
		if err := os.Symlink(".", filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	var f Finder
	if f.Skills(dir); len(f.Problems) != 1 {
		t.Errorf("the problems are %q", f.Problems)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("---\nk: [a, {b: c}]\nj: >\n x\n---\nbody")
	f.Add("---\nk: \"\n\n---")
	f.Add("0\r0")
	f.Fuzz(func(t *testing.T, text string) {
		d, _ := Parse(text)
		lines := strings.NewReplacer("\r", "\n").Replace
		if _ = d.List("k"); strings.Contains(d.Text("k")+d.Description(), "\n") || !strings.Contains(lines(text), lines(d.Body)) {
			t.Errorf("%+v", d)
		}
	})
}
