package words_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/words"
)

func TestASnippetShowsTheMatchInALongText(t *testing.T) {
	text := strings.Repeat("é ", 500) + "the\nHÉRON stands" + strings.Repeat(" 鷺", 500)
	got := words.Terms("heron")[0].Snippet(text)
	if !strings.Contains(got, "the HÉRON stands") || len(got) > 210 || !utf8.ValidString(got) {
		t.Errorf("got %q", got)
	}
}

func TestNoCharacterPutsAnythingButLettersAndDigitsInAWord(t *testing.T) {
	for r := range rune(0x20000) {
		for _, word := range words.Split(string(r)) {
			if word == "" || strings.ContainsFunc(word, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }) {
				t.Errorf("%U gives %q", r, word)
			}
		}
	}
}

func FuzzEachTermOfATextFindsItAndHoldsNoSyntax(f *testing.F) {
	for _, seed := range []string{`a "b" -c* NEAR(d)`, "42-heron src/main.go", "青鷺がいる ﬁn İ ª", "e\u0301 \xff \u0301"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, term := range words.Terms(text) {
			if term.Index(words.Split(text)) < 0 || !utf8.ValidString(term.Snippet(text)) {
				t.Errorf("%q does not find %q", term, text)
			}
			if strings.ContainsFunc(strings.Join(term, ""), func(r rune) bool { return r < 128 && (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
				t.Errorf("%q holds more than letters and digits", term)
			}
		}
	})
}
