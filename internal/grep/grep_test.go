package grep

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/textfile"
)

func FuzzTheShortcutFindsWhatTheExpressionDoes(f *testing.F) {
	const text = "func Main() {\r\n\tfoo(bar)\n\n}\ncaf\xe9 \u212aelvin\nBAZ"
	for _, expr := range []string{"", "^$", `func \w+\(`, "foo|baz|}", "(?i:baz)|Main", "café", "kelvin", `\{$`, "(foo)?bar", "o{2}", "x*", `\)\s+\}`} {
		f.Add(expr, false, text)
		f.Add(expr, true, strings.Repeat(text, 2000)) // several blocks
	}
	f.Fuzz(func(t *testing.T, expr string, ignoreCase bool, text string) {
		p, err := Compile(expr, ignoreCase)
		decoded, textErr := textfile.Decode([]byte(text))
		if err != nil || textErr != nil || strings.Contains(text, "\r\r") || strings.HasSuffix(decoded.String(), "\r") {
			return
		}
		var got, want []int
		for i, line := range slices.Collect(strings.Lines(decoded.String())) {
			if p.re.MatchString(strings.TrimSuffix(line, "\n")) {
				want = append(want, i+1)
			}
		}
		err = p.Searcher().Search(t.Context(), strings.NewReader(text), func(m Match) bool {
			got = append(got, m.Line)
			return true
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestAMatchBetweenThePiecesOfALongLineIsFoundOnce(t *testing.T) {
	p, _ := Compile("needle", false)
	for _, at := range []int{maxLine - 3, maxLine - 100, maxLine - overlap - 3} {
		found := 0
		text := strings.Repeat("x", at) + "needle" + strings.Repeat("x", maxLine)
		err := p.Searcher().Search(t.Context(), strings.NewReader(text), func(Match) bool { found++; return true })
		if err != nil || found != 1 {
			t.Errorf("at %d: found %d, %v", at, found, err)
		}
	}
}
