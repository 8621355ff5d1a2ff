package web_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

// BenchmarkConversationPage opens a session of one turn and one of over 10,000 events in turn, each with an empty cache.
func BenchmarkConversationPage(b *testing.B) {
	const turns, reads = 101, 24
	turn := strings.Repeat(`call read {"path": "a.txt"}`+"\n", reads) +
		`say ## Found\n\nThe **loop** in ` + "`a.txt`" + ` never ends:\n\n` + "```go\\nfor { work() }\\n```" + `\n\n- Give it a bound.\n- Test that bound.` + "\n"
	s, tab := start(b, strings.Repeat(turn, turns+1))
	s.write("a.txt", strings.Repeat("a line\n", 10))
	s.pawl("", "exec", "-s", "short", "Look.")
	var last string
	for range turns {
		last = s.pawl("", "exec", "--json", "-s", "long", "Look.")
	}
	if !regexp.MustCompile(`"seq":\d{5},`).MatchString(last) {
		b.Fatalf("the session is not long: %.200s", last)
	}

	took, size := map[string][]float64{}, 0.0
	for b.Loop() {
		for _, name := range []string{"short", "long"} {
			tab.open("/inbox")
			_, err := chromedp.Call(tab.ctx, network.ClearBrowserCache, struct{}{})
			st.Check(b, err)
			tab.open("/s/" + s.call("GET /v1/sessions/"+name, ""))
			tab.waitFor(".reply", "Test that bound")
			tab.wait(`performance.getEntriesByName("first-contentful-paint").length`)
			took[name] = append(took[name], eval[float64](tab,
				`Math.max(performance.getEntriesByType("navigation")[0].loadEventEnd, performance.getEntriesByName("first-contentful-paint")[0].startTime)`))
			size = max(size, eval[float64](tab, `performance.getEntries().reduce((sum, e) => sum + (e.transferSize ?? 0), 0)`))
		}
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(took[name]))[len(took[name])/2] }
	b.ReportMetric(size/1000, "kB")
	b.ReportMetric(median("long"), "open-ms")
	b.ReportMetric(median("long")/median("short"), "long/short")
}
