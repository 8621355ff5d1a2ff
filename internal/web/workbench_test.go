package web_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/pawl-runtime/pawl/internal/confine"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/sandbox"
)

const notes = ".agents/workbenches/pawl/notes/"

// puppet is a workbench's module that evaluates what [tab.inFrame] sends it.
const puppet = `import * as pawl from "./_pawl/pawl.js";
addEventListener("message", async ({ data, ports }) => {
  if (data.script) ports[0].postMessage(String(await (async () => eval(data.script))().catch((e) => "threw " + (e.status ?? e.name))));
});
`

// echoRoutes has a child that would not notice the end of its input.
const echoRoutes = `sleep 600 & echo $! > "$PAWL_PROJECT_DIR/child"
while read -r call; do echo "{\"status\": 200, \"body\": $call}"; echo "got $call" >&2; done`

func puppetPage(heading string) string {
	return `<!doctype html><link rel="stylesheet" href="_pawl/pawl.css"><script type="module" src="app.js"></script><h1>` + heading + `</h1>`
}

// startWithRoutes is [start] with the rule that a workbench's process needs where there is no sandbox.
func startWithRoutes(t *testing.T, script string) (*site, *tab) {
	s := newSite(t, script)
	b := s.browse()
	s.configure("[permissions]\nallow = [\"bash(sh routes.sh)\"]\n")
	s.serve()
	s.pawl(st.Password, "users", "add", "ada", "--admin")
	b.signIn("ada")
	return s, b
}

func (s *site) writeNotes(show, text string) {
	s.write(notes+"app.js", puppet)
	s.write(notes+"index.html", puppetPage(text))
	s.write(notes+"routes.sh", echoRoutes)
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
	s, b := startWithRoutes(t, "say Hello there.")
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

	child := strings.TrimSpace(read(s.work, "child"))
	isAlive := func() bool {
		state, err := exec.Command("ps", "-o", "stat=", "-p", child).Output()
		return err == nil && !strings.Contains(string(state), "Z")
	}
	wasAlive := isAlive()
	s.kill()
	if !wasAlive || !st.Eventually(func() bool { return !isAlive() }) {
		t.Errorf("the process %q did not last just as long as the server", child)
	}
	s.serve()
	b.inFrame(`pawl.state.get("n")`, "3")
}

func TestAWorkbenchReloadsKeepsItsLastGoodVersionAndRollsBack(t *testing.T) {
	s, b := startWithRoutes(t, "say Done.")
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
	b.waitGone("button", "Add the skill")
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

	// Nor can axe-core see into it, so it is sent there.
	board := ".agents/workbenches/pawl/board/"
	s.write(board+"app.js", puppet)
	s.write(board+"index.html", read(s.work, board, "index.html")+`<script type="module" src="app.js"></script><h1 hidden>board</h1>`)
	b.waitForFrame("board")
	b.inFrame(`new Promise(function check(done) { document.querySelector("#done li") ? done(true) : setTimeout(check, 50, done) })`, "true")
	b.inFrame(`(0, eval)(`+quote(read("../../clients/node_modules/axe-core/axe.min.js"))+`); 1`, "1")
	for range 2 {
		b.inFrame(`axe.run({preload: false}).then(r => r.violations.filter(v => ["serious", "critical"].includes(v.impact)).map(v => v.id + v.nodes[0].html))`, "")
		b.click("#theme")
	}
	b.resize(380, 800)
	b.inFrame(`document.documentElement.scrollWidth <= innerWidth`, "true")
	b.open("/workbenches")
	b.inspect("workbenches")
}

func TestAnAgentInItsSandboxWritesAWorkbenchThatMayDoNoMoreThanItself(t *testing.T) {
	if _, err := confine.Check(sandbox.Policy{Writes: sandbox.Workspace, Network: sandbox.NetworkOff}); err != nil {
		t.Skip(err)
	}
	var script strings.Builder
	for _, file := range [][2]string{
		{"app.js", puppet},
		{"index.html", puppetPage("mine")},
		{"routes.sh", `while read -r call; do touch "$PAWL_PROJECT_DIR/made"; echo "{\"status\": 200, \"body\": \"$(cat "$PAWL_PROJECT_DIR/plan")\"}"; done`},
		{"workbench.json", "\ufeff{\r\n\"title\": \"Notes\", \"run\": \"sh routes.sh\"}\r\n"},
	} {
		fmt.Fprintf(&script, `call write {"path": %s, "content": %s}`+"\n", quote(notes+file[0]), quote(file[1]))
	}
	s, b := start(t, script.String()+`call bash {"command": "./pawl workbench check && echo passed > checked"}
		say Open it.
		call bash {"command": "touch made"}`, "--sandbox", "workspace")
	binary, err := exec.LookPath("pawl") // in a temporary directory, which the sandbox does not see
	st.Check(t, err)
	st.Check(t, os.WriteFile(filepath.Join(s.work, "pawl"), []byte(read(binary)), 0o700))
	s.write("plan", "ship it")
	s.pawl("", "workbench", "add", "skill")
	b.open(s.session("/workbench for notes"))
	b.waitFor("#main", "Open it.")
	if read(s.work, "checked") != "passed\n" {
		_, said, _ := strings.Cut(read(s.home, "request6"), "echo passed")
		t.Errorf("the agent's check did not pass: %s", said)
	}
	st.Check(t, os.Remove(filepath.Join(s.work, "made"))) // the check ran the routes as the agent's own command
	b.open("/workbenches")
	b.click(".benches a", "Notes")
	b.waitForFrame("mine")
	b.inFrame(`pawl.route("GET", "/")`, "ship it")
	b.inFrame(`pawl.start().then(id => pawl.prompt(id, "Go.")).then(turn =>
		new Promise(done => pawl.follow(turn, now => ["queued", "running"].includes(now.status) || done(now.status))))`, "waiting")
	if _, err := os.Stat(filepath.Join(s.work, "made")); err == nil {
		t.Error("the workbench wrote to the project unasked")
	}
}

func TestAPluginAddsAPageAndATab(t *testing.T) {
	s, b := start(t, "say Hello there.")
	s.write("kit/plugin.json", `{"name": "kit"}`)
	for _, show := range []string{"page", "tab"} {
		dir := "kit/workbenches/pawl/" + show + "/"
		s.write(dir+"app.js", puppet)
		s.write(dir+"index.html", puppetPage(show))
		s.write(dir+"workbench.json", fmt.Sprintf(`{"title": "Kit %s", "show": %[1]q}`, show))
	}
	s.pawl("", "plugins", "install", "./kit", "--yes")
	b.open("/workbenches")
	b.click(".benches a", "Kit page")
	b.waitForFrame("page")
	session := s.session("Hi.")
	b.open(session)
	b.click("#top .tabs a", "Kit tab")
	b.waitForFrame("tab")
	b.inFrame(`"/s/" + pawl.session`, session)
	b.waitFor("#plate", "From the plugin kit")
	b.inspect("workbench-tab")
}
