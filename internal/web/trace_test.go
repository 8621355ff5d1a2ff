package web_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

func TestATurnIsATimelineAndItsCostIsCharted(t *testing.T) {
	s, b := start(t, `
		error 429 rate_limit 1
		call agent {"prompt": "Look closer"}
		call bash {"command": "touch seen"}
		say The child's answer.
		hang Cut off.
		say The end.`, "--permissions", "ask")
	b.expect(serverAway)
	st.Check(t, os.WriteFile(filepath.Join(s.home, "config.toml"), []byte(read(s.home, "config.toml")+"price = { input = 3, output = 15 }\n"), 0o600))
	b.open("/usage")
	b.inspect("usage-empty")
	b.open(s.session("") + "/trace")
	b.inspect("trace-empty")

	page := s.session("Delegate")
	b.open(page)
	b.click(".request button", "Approve")
	b.once("Cut off.")
	b.click(".tabs a", "Trace")
	b.waitFor(".length.model.open")
	s.kill()
	s.serve()
	b.waitGone("#trace[data-open]")

	rows := eval[string](b, `[...document.querySelectorAll("[data-depth]")].map(e => e.dataset.depth + e.firstChild.textContent).join(" ")`)
	if rows = strings.NewReplacer(" 1Queue", "", " 3Queue", "", " 1Check", "", " 3Check", "").Replace(rows); rows != "0Turn 1Model 1Retry 1Model 1agent 2Child 3Model 3Wait 3bash 3Model 1Model 1Recovery 1Model" {
		t.Errorf("the rows are %s", rows)
	}
	b.waitFor("#timeline > details:first-of-type", "$0.0180")

	width := `document.querySelector(".length.retry").getBoundingClientRect().width`
	before := eval[float64](b, width)
	b.click("[data-zoom='+']")
	if after := eval[float64](b, width); after < 1.9*before {
		t.Errorf("zooming made a bar of %.0f pixels %.0f", before, after)
	}
	b.press("0")
	b.click("#timeline > details:has(.recovery) + details summary")
	b.waitFor(".sent .code", "The child's answer.")
	b.waitFor(".sent .facts", "bash")
	b.inspect("trace")

	b.open("/usage")
	b.waitFor(".totals", "$0.0180")
	for _, name := range []string{"local/m", "pawl", "local"} {
		b.waitFor(".share", name)
	}
	b.choose("[name=measure]", "tokens")
	b.waitFor(".chart .values", "4400")
	b.inspect("usage")
}
