package markup_test

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/chat/markup"
)

const sample = "\uFEFF# Title\r\n\r\n**a *b* `c`** ~~d~~ 1 < 2 \\* <b>x</b> [site](https://example.com/?a=1&b=2) [file](src/x.go)\n\n" +
	"- one\n  1. two\n- [x] done\n\n> said\n> twice\n\n```go\nif a < b {}\n```\n\n| k | value |\n| - | - |\n| 名字 | 1 |\n"

func TestEachDialectGetsItsOwnMarkup(t *testing.T) {
	const table = "k    | value\n名字 | 1"
	for dialect, want := range map[markup.Dialect]string{
		markup.HTML: "<b>Title</b>\n\n<b>a <i>b</i> <code>c</code></b> <s>d</s> 1 &lt; 2 * &lt;b&gt;x&lt;/b&gt; " +
			`<a href="https://example.com/?a=1&amp;b=2">site</a> file (src/x.go)` + "\n\n• one\n    1. two\n• ☑ done\n\n<blockquote>said\ntwice</blockquote>\n\n" +
			`<pre><code class="language-go">if a &lt; b {}</code></pre>` + "\n\n<pre>" + table + "</pre>",
		markup.Mrkdwn: "*Title*\n\n*a _b_ `c`* ~d~ 1 &lt; 2 * &lt;b&gt;x&lt;/b&gt; <https://example.com/?a=1&amp;b=2|site> file (src/x.go)\n\n" +
			"• one\n    1. two\n• ☑ done\n\n> said\n> twice\n\n```\nif a &lt; b {}\n```\n\n```\n" + table + "\n```",
		markup.Markdown: "**Title**\n\n**a *b* `c`** ~~d~~ 1 < 2 \\* <\u200bb>x<\u200b/b> [site](https://example.com/?a=1&b=2) file (src/x.go)\n\n" +
			"- one\n    1. two\n- ☑ done\n\n> said\n> twice\n\n```go\nif a < b {}\n```\n\n```\n" + table + "\n```",
		markup.Plain: "Title\n\na b `c` d 1 < 2 * <b>x</b> site (https://example.com/?a=1&b=2) file (src/x.go)\n\n" +
			"• one\n    1. two\n• ☑ done\n\n> said\n> twice\n\n```go\nif a < b {}\n```\n\n```\n" + table + "\n```",
	} {
		if got := markup.Split(sample, dialect, 4000); len(got) != 1 || got[0].Text != want {
			t.Errorf("dialect %d:\n got %q\nwant %q", dialect, got, want)
		}
	}
}

func TestAnItemOfAListThatHasNoTextKeepsItsNumber(t *testing.T) {
	for text, want := range map[string]string{"The answer is:\n\n42.": "42.", "1. 2024. or so": "1."} {
		if got := markup.Split(text, markup.Plain, 4000); !strings.Contains(got[0].Text, want) {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestAPlatformThatReadsMarkdownGetsNoImageAndNoTag(t *testing.T) {
	for _, text := range []string{"!![a](https://example.com/a)", "<div>\n![a](https://example.com/a)\n</div>", `Hi <img src="https://example.com/a">`} {
		if got := markup.Split(text, markup.Markdown, 4000)[0].Text; strings.Contains(got, "![") || strings.Contains(got, "<img") {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestCodeThatFitsAMessageIsNotCut(t *testing.T) {
	code := markup.Fence("go", strings.Repeat("x := 1\n", 40))
	parts := markup.Split(strings.Repeat("word ", 60)+"\n\n"+code, markup.Markdown, markup.MinLimit)
	if len(parts) != 2 || parts[1].Text != code {
		t.Errorf("got %q", parts)
	}
}

func TestLongCodeIsCutBetweenLinesAndFencedAgain(t *testing.T) {
	var code, got strings.Builder
	for i := range 200 {
		fmt.Fprintf(&code, "\tline(%d, \"```\") // 😀\n", i)
	}
	for _, p := range markup.Split(markup.Fence("go", code.String()), markup.Markdown, markup.MinLimit) {
		inside, opens := strings.CutPrefix(p.Text, "````go\n")
		inside, closes := strings.CutSuffix(inside, "````")
		if got.WriteString(inside); !opens || !closes || markup.Size(p.Text) > markup.MinLimit {
			t.Fatalf("a part is %q", p.Text)
		}
	}
	if got.String() != code.String() {
		t.Errorf("the parts add up to %q", got.String())
	}
}

func TestAStyleGoesOnInTheNextPart(t *testing.T) {
	parts := markup.Split("**"+strings.Repeat("word ", 100)+"end**", markup.HTML, markup.MinLimit)
	if len(parts) != 2 || !strings.HasSuffix(parts[0].Text, "word</b>") || !strings.HasPrefix(parts[1].Text, "<b>word") {
		t.Errorf("got %q", parts)
	}
}

func FuzzPartsAreWholeAndWithinTheLimit(f *testing.F) {
	for _, seed := range []string{
		sample, strings.Repeat("`", 900), strings.Repeat("😀&", 500), "```\n" + strings.Repeat("``` <\n", 200), strings.Repeat("> - ", 50) + "x",
		"[" + strings.Repeat("*a* ", 300) + "](https://example.com/" + strings.Repeat("x", 220) + ")", "~~~\n" + strings.Repeat("`", 900),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for dialect := range markup.Markdown + 1 {
			for _, p := range markup.Split(text, dialect, markup.MinLimit) {
				switch {
				case max(markup.Size(p.Text), markup.Size(p.Plain)) > markup.MinLimit || !utf8.ValidString(p.Text) || strings.TrimSpace(p.Text) == "":
					t.Fatalf("dialect %d gives %q", dialect, p)
				case dialect == markup.Mrkdwn && strings.Count(p.Text, "```")%2 != 0:
					t.Fatalf("a fence stays open in %q", p.Text)
				case dialect == markup.HTML && !isBalanced(p.Text):
					t.Fatalf("the tags are wrong in %q", p.Text)
				}
			}
		}
	})
}

func isBalanced(html string) bool {
	html = strings.Map(func(r rune) rune { // XML has fewer characters
		if r < ' ' || r > 0xFFFD {
			return ' '
		}
		return r
	}, html)
	for d := xml.NewDecoder(strings.NewReader("<m>" + html + "</m>")); ; {
		if _, err := d.Token(); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}
