package web_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

const notes = ".agents/workbenches/pawl/notes/"

// puppet is a workbench's module that evaluates what [tab.inFrame] sends it.
const puppet = `import * as pawl from "./_pawl/pawl.js";
addEventListener("message", async ({ data, ports }) => {
  if (data.script) ports[0].postMessage(String(await (async () => eval(data.script))().catch((e) => "threw " + (e.status ?? e.name))));
});
`

func (s *site) writeNotes(show, text string) {
	s.write(notes+"app.js", puppet)
	s.write(notes+"index.html", `<!doctype html><link rel="stylesheet" href="_pawl/pawl.css"><script type="module" src="app.js"></script><h1>`+text+`</h1>`)
	s.write(notes+"routes.sh", `while read -r call; do echo "{\"status\": 200, \"body\": $call}"; echo "got $call" >&2; done`)
	s.write(notes+"workbench.json", `{"title": "Notes", "run": "sh routes.sh", "show": "`+show+`"}`)
}

// askFrame is JavaScript for what a script comes to in the frame that is shown.
func askFrame(script string, patience int) string {
	return fmt.Sprintf(`new Promise(done => {
		const {port1, port2} = new MessageChannel();
		port1.onmessage = e => done(e.data);
		setTimeout(done, %d, "no answer");
		document.querySelector("#stage iframe")?.contentWindow.postMessage({script: %s}, "*", [port2]);
	})`, patience, quote(script))
}

func (b *tab) inFrame(script, want string) {
	b.t.Helper()
	if got := eval[string](b, askFrame(script, 30000)); got != want {
		b.t.Errorf("%s\n got %s\nwant %s", script, got, want)
	}
}

func (b *tab) waitForFrame(heading string) {
	b.t.Helper()
	var got string
	if !st.Eventually(func() bool {
		got, _ = try[string](b, askFrame(`document.querySelector("h1").textContent`, 200))
		return got == heading
	}) {
		b.t.Fatalf("the frame shows %q, want %q. The page says:\n%s", got, heading, b.text("#main"))
	}
}

func TestAWorkbenchStoresPromptsAndReachesNothingElse(t *testing.T) {
	s, b := start(t, "say Hello there.", "--permissions", "all")
	b.expect(`Content Security Policy|status of 40[34]|` + serverAway)
	s.writeNotes("tab", "one")
	session := s.session("Hi.")
	b.open(session)
	b.click("#top .tabs a", "Notes")
	b.waitForFrame("one")

	b.inFrame(`Promise.all([1, 2, 3].map(() => pawl.state.update("n", (n = 0) => n + 1))).then(() => pawl.state.get("n"))`, "3")
	b.inFrame(`pawl.start().then(id => pawl.prompt(id, "Hi.")).then(pawl.follow).then(turn => turn.text)`, "Hello there.")
	b.inFrame(`pawl.route("POST", "/echo", {n: 7}).then(call => call.body.n)`, "7")
	b.inFrame(`pawl.api("GET", "/v1/sessions/" + pawl.session + "/turns").then(turns => turns.items[0].prompt)`, "Hi.")
	b.click("#theme")
	b.inFrame(`getComputedStyle(document.body).backgroundColor`, eval[string](b, `getComputedStyle(document.body).backgroundColor`))
	b.click("#theme")

	b.inFrame(`parent.document.title`, "threw SecurityError")
	b.inFrame(`document.cookie`, "threw SecurityError")
	b.inFrame(`pawl.api("POST", "/v1/sessions", {agent: "reviewer"})`, "threw 403")
	b.inFrame(`pawl.prompt(pawl.session, "Hi.")`, "threw 404")
	b.inFrame(`fetch("/healthz", {mode: "no-cors"})`, "threw TypeError")
	b.expect(`CORS policy|ERR_FAILED`)
	b.inFrame(`fetch("/v1/me", {credentials: "include"})`, "threw TypeError")
	b.click("#plate button", "Output")
	b.waitFor("#output", `got {"method":"POST"`)
	b.inspect("workbench-output")

	s.kill()
	s.serve("--permissions", "all")
	b.inFrame(`pawl.state.get("n")`, "3")
}

func TestAWorkbenchReloadsKeepsItsLastGoodVersionAndRollsBack(t *testing.T) {
	s, b := start(t, "say Done.", "--permissions", "all")
	b.expect(`SyntaxError`)
	s.writeNotes("page", "one")
	b.open("/workbenches")
	b.click(".benches a", "Notes")
	b.waitForFrame("one")
	s.writeNotes("page", "two")
	b.waitForFrame("two")

	st.Check(t, os.Remove(filepath.Join(s.work, notes, "app.js")))
	b.waitFor("#refusal", `loads "app.js", which is not in the folder`)
	s.write(notes+"app.js", "const oops = (;")
	b.waitFor("#refusal", "app.js:1: Uncaught SyntaxError")
	b.waitForFrame("two")
	b.inspect("workbench-refused")
	if out, _ := s.command("workbench", "check").CombinedOutput(); !strings.Contains(string(out), "app.js:1: Uncaught SyntaxError") {
		t.Errorf("the agent is told: %s", out)
	}

	b.click("#plate button", "Version 2")
	b.inspect("workbench-versions")
	b.click("#versions [data-key='1'] button")
	b.waitForFrame("one")
	b.reload()
	b.waitForFrame("one")
	s.writeNotes("page", "three")
	b.waitForFrame("three")
	b.waitGone("#refusal")
}

func TestTheExampleBoardHandsACardToTheAgent(t *testing.T) {
	s, b := start(t, "say The cache was cold: nothing is kept between two runs.")
	b.open("/workbenches")
	b.inspect("workbenches-empty")
	b.click("button", "Add the skill")
	b.waitFor("#toast", "/workbench")
	b.click("button", "Add the example")
	b.waitFor("#stage iframe")

	// Only the keyboard and the API can tell what is in the frame.
	api := `fetch("/v1" + location.pathname + "%s").then(r => r.text())`
	until := func(path, text string) {
		t.Helper()
		if !st.Eventually(func() bool { return strings.Contains(eval[string](b, fmt.Sprintf(api, path)), text) }) {
			t.Fatalf("%s never had %s", path, text)
		}
	}
	until("/versions", `"loaded":true`)
	b.wait(`(document.querySelector("#stage iframe").focus(), true)`)
	b.press(kb.Tab + "Find out why the build is slow\r")
	until("/state", "build is slow")
	b.press("Write the release notes\r")
	until("/state", "release notes")
	b.reload()
	b.wait(`performance.getEntriesByType("resource").some(e => e.name.endsWith("/report"))`)
	b.wait(`(document.querySelector("#stage iframe").focus(), true)`)
	b.press(kb.Tab + kb.Tab + kb.Tab + kb.Enter)
	until("/state", `"session"`)
	b.waitFor("#sessions a", "Find out why")
	if !st.Eventually(func() bool { return strings.Contains(read(s.home, "request1"), "build is slow") }) {
		t.Fatal("the agent did not get the card")
	}
	b.inspect("workbench-board")
	b.open("/workbenches")
	b.inspect("workbenches")
}
