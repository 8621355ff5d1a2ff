package match

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

func TestANearMatchIsIndentedAsTheFileIs(t *testing.T) {
	for _, c := range []struct{ text, quote, replacement, want string }{
		{"\t\ta\n", "        a\n", "        a\n            b\n", "\t\ta\n\t\t\tb\n"},
		{"    a\n", "\ta\n", "\tb\n\t\tc\n", "    b\n        c\n"},
		{"a\n    b\n", "a\n  b\n", "a\n  b\n    c\n", "a\n    b\n        c\n"},
		{"a\n  b\n", "    a\n      b\n", "    a\n    c\n", "a\nc\n"},
		{"  a\n\n  b\n", "a\n \nb", "a\n\nc\n\nb", "  a\n\n  c\n\n  b\n"},
		{"x := f(a,  b)\n", "f(a, b)", "g(a, b)", "x := g(a,  b)\n"},
		{"wait… no\n", "wait... no", "wait.. no", "wait.. no\n"},
		{"a\u00a0b c\n", "a b c", "a b d", "a\u00a0b d\n"},
	} {
		edits, near, err := Replace(c.text, c.quote, c.replacement, false)
		if got, _ := udiff.Apply(c.text, edits); err != nil || !near || got != c.want {
			t.Errorf("%q in %q: got %q, %v, %v", c.quote, c.text, got, near, err)
		}
	}
}

func FuzzAMatchDiffersOnlyInWhatFolds(f *testing.F) {
	f.Add("a {\n\tb “c” …\n}\n", "    b \"c\" ...\n}", "    d\n\n}")
	f.Add("x  y\n z", " y\nz ", "q")
	f.Fuzz(func(t *testing.T, text, quote, replacement string) {
		if quote == "" || !utf8.ValidString(text) || !utf8.ValidString(quote) || !utf8.ValidString(replacement) {
			return
		}
		edits, _, err := Replace(text, quote, replacement, false)
		if err != nil {
			return
		}
		e := edits[0]
		if found := text[e.Start:e.End]; Fold(found) != Fold(quote) || !utf8.ValidString(found) {
			t.Fatalf("matched %q", found)
		}
		if strings.TrimSpace(Fold(e.New)) != strings.TrimSpace(Fold(replacement)) || !utf8.ValidString(e.New) {
			t.Fatalf("put %q", e.New)
		}
	})
}
