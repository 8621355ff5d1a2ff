package syntax_test

import (
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/syntax"
)

// marked returns text with each coloured piece in brackets, after a letter for its style.
func marked(name, text string) string {
	letters := map[syntax.Kind]string{syntax.Keyword: "k", syntax.Quoted: "s", syntax.Literal: "n", syntax.Comment: "c", syntax.Added: "+", syntax.Removed: "-"}
	var out strings.Builder
	h := syntax.For(name)
	for line := range strings.SplitSeq(text, "\n") {
		h.Line(line, func(text string, s syntax.Kind) {
			if s != 0 {
				text = letters[s] + "‹" + text + "›"
			}
			out.WriteString(text)
		})
		out.WriteString("\n")
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func TestWordsAreColoured(t *testing.T) {
	for _, c := range [][3]string{
		{"cmd/Main.GO", `if x2 := 1.5; a.go { "b\"" } // c`, `k‹if› x2 := n‹1.5›; a.go { s‹"b\""› } c‹// c›`},
		{"go", "/* a\nb */ `c\nd` nil", "c‹/* a›\nc‹b */› s‹`c›\ns‹d`› n‹nil›"},
		{"python", "'''a\n''' 'open\npass", "s‹'''a›\ns‹'''› s‹'open›\nk‹pass›"},
		{"rust", "&'a x<'b> 'c'", "&'a x<'b> s‹'c'›"},
		{"sh", "echo $# --if # a", "echo $# --if c‹# a›"},
		{"SQL", "Select 'a' -- b", "k‹Select› s‹'a'› c‹-- b›"},
		{"ci.yml", "- run: it's a: b", "- k‹run›: it's a: b"},
		{"Dockerfile", "FROM a", "k‹FROM› a"},
		{"html", `<a b="c">d</a>`, `<k‹a› b=s‹"c"›>d</k‹a›>`},
		{"diff", "-a\n+b", "-‹-a›\n+‹+b›"},
		{"unheard-of", "if 1", "if 1"},
		{"", "if 1", "if 1"},
	} {
		if got := marked(c[0], c[1]); got != c[2] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[2])
		}
	}
}

func FuzzNoTextIsLost(f *testing.F) {
	f.Add("a: 'b\\\n/* \"é\n`1.` <c> # d")
	f.Fuzz(func(t *testing.T, text string) {
		for name := range strings.FieldsSeq("go py js rs sh sql lua yaml html diff") {
			h := syntax.For(name)
			for line := range strings.SplitSeq(text, "\n") {
				var got strings.Builder
				if h.Line(line, func(text string, _ syntax.Kind) { got.WriteString(text) }); got.String() != line {
					t.Fatalf("%s: %q became %q", name, line, got.String())
				}
			}
		}
	})
}
