package markdown_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/markdown"
)

func TestBlocksAreLaidOut(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"heading":   {"text\n## A *title*\n\n\n\nmore\n\n", "text\n\nA title\n\nmore"},
		"lists":     {"1. one two three four five six seven\n  - a\n    - b\n10. ten\n- [x] done\n- [ ] not", "1. one two three four five six\n   seven\n   ◦ a\n     ◦ b\n10. ten\n✓ done\n○ not"},
		"quote":     {"> a\n>\n> - b\n\nc", "│ a\n│\n│ • b\n\nc"},
		"rule":      {"* * *", strings.Repeat("─", 30)},
		"fence":     {"```go\r\nif *a* {\r\n\r\n\tb\r\n```\r\nafter", "╭─ go\nif *a* {\n\n    b\n╰─\nafter"},
		"nested":    {"- a\n  ````md\n  ```\n  ````\n- b", "• a\n  ╭─ md\n  ```\n  ╰─\n• b"},
		"open":      {"> ~~~\n> a", "  ╭─\n  a\n  ╰─"},
		"link":      {"[the **docs**](http://a/(b))\n<http://c> f[i](x)", "the docs (http://a/(b))\nhttp://c f[i](x)"},
		"literal":   {`a_b_c 2*3*4 __init__ \*x* *.go`, "a_b_c 2*3*4 __init__ *x* *.go"},
		"table":     {"| a | n |\n|:-|-:|\n| `x|y` | 1 |\n| 日本 | 100 |", "a        n\n────   ───\nx|y      1\n日本   100"},
		"wrapped":   {"|k|v|\n|-|-|\n|a|one two three four five six seven|\n|b|c|", "k   v\n─   ──────────────────────────\na   one two three four five\n    six seven\n\nb   c"},
		"records":   {"|a|b|c|\n|-|-|-|\n|first_column|second_column|third_column|", "a: first_column\nb: second_column\nc: third_column"},
		"no table":  {"| a\n| b", "| a\n| b"},
		"wide":      {strings.Repeat("日本語", 5) + "。終", strings.Repeat("日本語", 4) + "日本\n語。終"},
		"sequences": {"a\x1b[2Jb\u202e", `a\x1b[2Jb\u202e`},
	} {
		if got := ansi.Strip(strings.Join(markdown.Render(look.Theme{}, c.text, 30), "\n")); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

func TestEmphasisNests(t *testing.T) {
	var th look.Theme
	got := markdown.Render(th, "**a *b* `*`** ***c** d* ~~e~~", 80)
	want := th.Bold("a ") + th.Styled(look.Bold|look.Italic, "b") + th.Bold(" ") + th.Styled(look.Bold|look.Accent, "*") + " " +
		th.Styled(look.Bold|look.Italic, "c") + th.Italic(" d") + " " + th.Styled(look.Strike, "e")
	if !slices.Equal(got, []string{want}) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCodeKeepsItsTicksWithoutColours(t *testing.T) {
	if got := markdown.Render(look.Theme{Plain: true}, "run `ls`", 80); got[0] != "run `ls`" {
		t.Errorf("got %q", got)
	}
}

func TestRowsOfALongLineAreFinalBeforeItEnds(t *testing.T) {
	s := markdown.NewStream(look.Theme{}, 40)
	final := s.Write(strings.Repeat("some `code` and **bold** ", 12) + "**open")
	if live := ansi.Strip(strings.Join(s.Live(), "\n")); len(final) < 5 || !strings.HasSuffix(live, "bold\nopen") {
		t.Errorf("%d lines are final, and live is %q", len(final), live)
	}
}

func TestLittleIsLiveHoweverLongTheText(t *testing.T) {
	for _, c := range [][2]string{
		{"", "word "}, {"", "x"}, {"", "*a "}, {"", "[`"}, {"", "\u0301"}, {"```go\n", "f(1) "}, {"```go\n", "f(1)\n"},
		{"|a|\n|-|\n", "|a row of a table|\n"}, {"|", "x|"}, {"", "> - "},
	} {
		s := markdown.NewStream(look.Theme{}, 80)
		s.Write(c[0])
		for range 100_000 / len(c[1]) / 4 {
			s.Write(strings.Repeat(c[1], 4))
		}
		if size := len(ansi.Strip(strings.Join(s.Live(), ""))); size > 20_000 {
			t.Errorf("%q: %d bytes are live", c, size)
		}
	}
}

var painting = regexp.MustCompile("\x1b\\[[0-9;]+m")

// checkStream feeds text in fragments of the given sizes, in turn.
func checkStream(t interface{ Fatalf(string, ...any) }, th look.Theme, text string, width int, sizes []int) {
	want := markdown.Render(th, text, width)
	var got, live []string
	s := markdown.NewStream(th, width)
	for i := 0; text != ""; i++ {
		n := min(sizes[i%len(sizes)], len(text))
		got, text = append(got, s.Write(text[:n])...), text[n:]
		if i < 50 {
			live = append(live, s.Live()...)
		}
	}
	if got = append(got, s.Close()...); !slices.Equal(got, want) {
		t.Fatalf("streamed:\n%q\nwhole:\n%q", got, want)
	}
	for _, line := range append(got, live...) {
		if bare := painting.ReplaceAllString(line, ""); look.Width(line) > width || plain.Visible(bare) != bare || strings.ContainsAny(bare, "\n\t") {
			t.Fatalf("%q is no line of %d cells", line, width)
		}
	}
}

func TestFragmentsGiveTheLinesOfTheWhole(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\n", "\n", "\n\n", "\r\n", "\r", " ", "  ", "\t", "word", "a b ", "*", "**", "_", "~~", "`", "``", "```", "```go\n", "[", "](", ")", "!", "\\",
		"<", ">", "<br>", "> ", "- ", "1. ", "# ", "---", "|", "|a|b|\n|-|-|\n", "/*", `"`, "日本", "👩‍👩‍👧", "❤", "\ufe0f", "\u0301", "\x1b[31m", "\xff",
		strings.Repeat("long ", 40), strings.Repeat("é", 100), strings.Repeat("very long ", 220),
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 10, 60).Draw(t, "text"), "")
		checkStream(t, look.Theme{Plain: rapid.Bool().Draw(t, "plain")}, text, rapid.IntRange(1, 100).Draw(t, "width"),
			rapid.SliceOfN(rapid.IntRange(1, 30), 1, 5).Draw(t, "sizes"))
	})
}

func FuzzStream(f *testing.F) {
	f.Add("# a\n- **b** `c`\n> [d](e)\n```go\nf(\"\x1b[31m\")\n```\n|a|b|\n|-|-:|\n|日本|👩‍👩‍👧|", uint8(20), uint8(3))
	f.Add(strings.Repeat("a *b* ", 30)+"**c `d` e** ![f](g) <br> \\*", uint8(7), uint8(0))
	f.Fuzz(func(t *testing.T, text string, width, size uint8) {
		checkStream(t, look.Theme{Plain: width > 127}, text, int(width%128)+1, []int{int(size) + 1})
	})
}

func BenchmarkMegabyte(b *testing.B) {
	for name, c := range map[string][2]string{
		"prose": {"", "Some **bold** text and `code`.\n"}, "line": {"", "one endless line "}, "stars": {"", "*a *b *c *d "}, "fence": {"```go\n", "\treturn f(1) // x\n"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := markdown.NewStream(look.Theme{}, 80)
				s.Write(c[0])
				for range 1 << 20 / len(c[1]) {
					s.Write(c[1])
				}
			}
		})
	}
}
