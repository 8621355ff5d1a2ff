package web

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAnIntricatePageStaysSmall(t *testing.T) {
	var unclosed strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, "<b id=%d>", i)
	}
	for name, page := range map[string]string{
		"deep":       strings.Repeat("<div>", 100_000),
		"many":       strings.Repeat("<br>", 300_000),
		"quotes":     strings.Repeat("<blockquote>", 400) + strings.Repeat("a<br>", 20_000),
		"lists":      strings.Repeat("<ul><li>", 200) + strings.Repeat("a<br>", 20_000),
		"spans":      `<table><tr><td colspan=999999999 rowspan=999999999>a</table>`,
		"ragged":     "<table><tr>" + strings.Repeat("<td>a", 20_000) + strings.Repeat("<tr><td>a", 20_000) + "</table>",
		"unclosed":   "<p>" + unclosed.String() + strings.Repeat("<p>a", 50_000),
		"long links": `<base href="/` + strings.Repeat("a", 100_000) + `/">` + strings.Repeat("<a href=b>a</a> ", 20_000),
	} {
		t.Run(name, func(t *testing.T) {
			got := markdown(t.Context(), page+"The end.", &url.URL{Scheme: "https", Host: "a.example"})
			if len(got) > maxBody || !strings.Contains(got, "The end.") {
				t.Errorf("got %d bytes: %.100q", len(got), got)
			}
		})
	}
}

func FuzzAnyPageBecomesText(f *testing.F) {
	f.Add([]byte(`<meta charset=gbk><base href=//b><table><tr><td rowspan=2><a href=x><ul><li><pre>a</table>`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if got := markdown(t.Context(), decode(body, "text/html"), &url.URL{Scheme: "https", Host: "a.example"}); !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
	})
}
