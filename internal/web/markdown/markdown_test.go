package markdown_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/pawl-runtime/pawl/internal/web/markdown"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

var samples = map[string]string{
	"# Title":                        "<h3>Title</h3>",
	"a *b* **c** ~~d~~ `<e>`":        "<p>a <em>b</em> <strong>c</strong> <del>d</del> <code>&lt;e&gt;</code></p>",
	"3. x\r\n4. y":                   `<ol start="3"><li>`,
	"| a |\n| -: |\n| 1<br>2 |":      `<td class="number">1<br>2</td>`,
	"&amp; \\* &#60;":                "<p>&amp; * &lt;</p>",
	"<script>alert(1)</script>":      "&lt;script&gt;",
	"[a](https://example.com/?q=\")": `href="https://example.com/?q=&#34;"`,
	"[a](JavaScript:alert(1))":       `<span class="path"`,
	"[a](//example.com)":             `<span class="path"`,
	"![cat](https://example.com/c)":  "[image: cat]</a>",
	"```\nnever closed":              "never closed",
	strings.Repeat("> ", 500) + "x":  "x",
}

func TestMarkdownIsRenderedAndHTMLIsText(t *testing.T) {
	for text, want := range samples {
		if got := ui.HTML(markdown.Render(text)); !strings.Contains(got, want) {
			t.Errorf("%.40q gave %.400s", text, got)
		}
	}
}

func TestLittleTextCannotMakeAVastPage(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("|a", 1000) + "\n" + strings.Repeat("|-", 1000) + "\n" + strings.Repeat("x\n", 1000),
		"[a]: https://example.com/" + strings.Repeat("x", 10_000) + "\n\n" + strings.Repeat("[a] ![a] ", 500),
	} {
		if got := ui.HTML(markdown.Render(text)); len(got) > 2*len(text) {
			t.Errorf("%d bytes of %.20q gave %d", len(text), text, len(got))
		}
	}
	if table := "|a|b|\n|-|-|\n" + strings.Repeat("|1|2|\n", 5000); !strings.Contains(ui.HTML(markdown.Render(table)), "<table>") {
		t.Error("a long table is shown as text")
	}
}

func FuzzNothingRunsOrLoads(f *testing.F) {
	for text := range samples {
		f.Add(text)
	}
	elements := strings.Fields("div p br h3 h4 h5 h6 em strong del blockquote hr ol ul li code pre a span table thead tbody tr th td svg path circle rect use button")
	f.Fuzz(func(t *testing.T, text string) {
		for tokens := html.NewTokenizer(strings.NewReader(ui.HTML(markdown.Render(text)))); tokens.Next() != html.ErrorToken; {
			token := tokens.Token()
			if token.Type != html.TextToken && !slices.Contains(elements, token.Data) {
				t.Fatalf("%q gave %s", text, token)
			}
			for _, a := range token.Attr {
				scheme, _, _ := strings.Cut(a.Val, ":")
				if a.Key == "src" || a.Key == "style" || strings.HasPrefix(a.Key, "on") ||
					a.Key == "href" && token.Data == "a" && !slices.Contains([]string{"http", "https", "mailto"}, scheme) {
					t.Fatalf("%q gave %s", text, token)
				}
			}
		}
	})
}
