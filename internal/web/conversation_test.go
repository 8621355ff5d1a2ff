package web_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

const message = "#composer textarea"

func (s *site) openGate() { st.Check(s.t, os.WriteFile(filepath.Join(s.home, "gate"), nil, 0o600)) }

func (b *tab) draftIs(text string) {
	b.t.Helper()
	b.wait("document.querySelector('" + message + "').value === " + quote(text))
}

// once waits for a text in the conversation, which must have it just once.
func (b *tab) once(text string) {
	b.t.Helper()
	b.waitFor(".thread", text)
	if all := b.text("#talk .column > .thread"); strings.Count(all, text) != 1 {
		b.t.Fatalf("%q is not there once:\n%s", text, all)
	}
}

func (b *tab) attach(paths ...string) {
	b.t.Helper()
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#composer [type=file]"), paths))
}

func picture(t testing.TB) string {
	var out bytes.Buffer
	st.Check(t, png.Encode(&out, image.NewGray(image.Rect(0, 0, 60, 40))))
	return out.String()
}

func TestATurnWithAnApproval(t *testing.T) {
	s, b := start(t, `
		call tasks {"tasks": [{"text": "Mend the sum", "status": "in_progress"}]}
		call edit {"path": "sum.go", "old_string": "a - b", "new_string": "a + b"}
		call bash {"command": "rm keep.txt"}
		say ## Done\n\nIt **adds** now.`)
	s.write("sum.go", "func Sum(a, b int) int { return a - b }\n")
	s.write("keep.txt", "mine")
	b.inspect("new")

	b.choose("[name=permissions]", "ask")
	b.fill(message, "Mend the sum\r")
	b.waitFor(".request .diff .added", "a + b")
	b.waitFor("#sessions a[aria-current] .mark", "waiting")
	b.wait(`document.title.startsWith("(1) Mend the sum")`)
	b.inspect("approval")
	b.click(".request button", "Approve")

	b.waitFor(".request .code", "rm keep.txt")
	b.waitGone(".request[data-fresh]")
	b.fill(".request [name=reason]", "That one stays\r")
	b.waitFor(".reply strong", "adds")
	b.waitFor("#figures", "4400 tokens")
	b.waitFor(".call", "denied")
	b.waitGone("#sessions .mark")
	if !strings.Contains(read(s.work, "sum.go"), "a + b") || read(s.work, "keep.txt") != "mine" || !strings.Contains(read(s.home, "request4"), "That one stays") {
		t.Error("the decisions were not acted on")
	}

	b.waitGone(".call .diff") // until it is opened
	b.click(".call summary", "edit")
	b.waitFor(".call", "Approved by ada")
	b.click("#panels")
	b.waitFor("[data-panel=tasks]", "Mend the sum")
	b.click("[data-panel=changes] summary", "sum.go")
	b.waitFor("[data-panel=changes] .removed", "a - b")
	b.click("[data-panel=artifacts] summary", "sum.go")
	b.waitFor("[data-panel=artifacts] .code", "func Sum")
	b.inspect("panels")
}

func TestAReloadOrASecondTabInMidAnswerShowsItOnceAndKeepsTheDraft(t *testing.T) {
	s, b := start(t, "gate The first half,| and the second.")
	s.write("dot.png", picture(t))
	page := s.session("Tell me")
	b.open(page)
	b.once("The first half,")
	b.fill(message, "My next thought")
	b.attach(filepath.Join(s.work, "dot.png"))
	b.waitFor("#attached", "dot.png")

	second := b.another()
	second.open(page)
	second.waitFor("#attached", "dot.png")
	b.reload()
	for _, b := range []*tab{b, second} {
		b.once("The first half,")
		b.draftIs("My next thought")
		b.waitFor("#attached", "dot.png")
	}
	s.openGate()
	for _, b := range []*tab{b, second} {
		b.waitFor(".footer")
		b.once("The first half, and the second.")
		b.once("Tell me")
	}

	second.click("#send")
	b.once("My next thought")
	b.wait(`document.querySelector(".prompt img")?.naturalWidth === 60`)
	b.draftIs("")
	b.waitGone("#attached button")
}

func TestKillingTheServerInMidCommandAndInMidAnswerLosesAndDoublesNothing(t *testing.T) {
	s, b := start(t, `
		call bash {"command": "echo ran >> count; echo be''fore; until test -e go; do sleep 0.02; done; echo af''ter"}
		hang A reply that is cut.
		say The whole reply.`, "--permissions", "all")
	b.expect(serverAway)
	b.open(s.session("Run it"))
	b.waitFor(".call .latest", "before")
	b.reload()
	b.click(".call summary")
	b.waitFor(".call .output", "before")
	b.fill(message, "Still here")

	s.kill()
	b.waitFor("#offline", "cannot be reached")
	b.press("\r")
	b.waitFor("#composer [role=alert]", "cannot be reached")
	s.serve("--permissions", "all")
	b.waitGone("#offline", "cannot")
	b.waitFor(".note", "Recovered")
	s.write("go", "")
	b.once("A reply that is cut")

	s.kill()
	s.serve("--permissions", "all")
	b.waitFor(".footer")
	for _, text := range []string{"Run it", "before\nafter", "The whole reply."} {
		b.once(text)
	}
	b.waitGone(".thread", "that is cut")
	b.draftIs("Still here")
	if got := read(s.work, "count"); got != "ran\n" {
		t.Errorf("the command %q", got)
	}
	live := b.text(".thread > :not(.call)")
	if b.reload(); b.text(".thread > :not(.call)") != live {
		t.Errorf("the page that stayed open has:\n%s\nand a new one:\n%s", live, b.text(".thread > :not(.call)"))
	}
}

// loseAnswer has the next message reach the server, and its answer not the page.
func (b *tab) loseAnswer() {
	eval[bool](b, `{
		const real = window.fetch;
		window.fetch = (url, init) => real(url, init).then((answer) => {
			if (!init?.headers?.["Idempotency-Key"]) return answer;
			window.fetch = real;
			throw new TypeError("the answer is lost");
		});
		true;
	}`)
}

func TestAFirstPromptWhoseAnswerWasLostMakesOneSessionAfterAReload(t *testing.T) {
	s, b := start(t, "say Once.\nsay Twice.")
	b.open("/")
	b.loseAnswer()
	b.fill(message, "Begin\r")
	b.waitFor("#composer [role=alert]")
	b.reload()
	b.draftIs("Begin")
	b.click("#send")
	b.waitFor(".footer")
	if said := b.text(".said, .prose"); said != "Begin\nOnce." || read(s.home, "request2") != "" {
		t.Errorf("the conversation is:\n%s", said)
	}
}

func TestAMessageWhoseAnswerWasLostArrivesOnce(t *testing.T) {
	s, b := start(t, "gate Working.|\nsay Steered.")
	b.open(s.session(""))
	for _, text := range []string{"Begin", "Turn left"} { // a prompt that is repeated as steering, and then steering
		b.loseAnswer()
		b.fill(message, text+"\r")
		b.waitFor("#composer [role=alert]")
		b.once("Working.")
		b.draftIs(text)
		b.click("#steer")
		b.draftIs("")
	}
	s.openGate()
	b.waitFor(".footer")
	if said := b.text(".said, .prose"); said != "Begin\nWorking.\nTurn left\nSteered." {
		t.Errorf("the conversation is:\n%s", said)
	}
}

func TestSteeringQueueingRecallingStoppingAndRetrying(t *testing.T) {
	s, b := start(t, "gate Working.|\nsay Steered.\nhang Under way\nsay Second try.")
	b.open(s.session("Begin"))
	b.once("Working.")
	b.fill(message, "Turn left\r")
	b.waitFor(".pending", "Turn left")
	b.draftIs("")
	b.press(kb.ArrowUp)
	b.draftIs("Turn left")
	b.waitGone(".pending")
	b.fill(message, "Turn right\r")
	b.draftIs("")
	b.fill(message, "Then this")
	b.click("#queue")
	b.waitFor(".pending", "Then this")
	b.choose("[name=effort]", "high")
	b.waitFor(".note", "high")
	b.inspect("running")

	s.openGate()
	b.once("Under way")
	b.waitGone(".pending")
	if said := b.text(".said, .prose"); said != "Begin\nWorking.\nTurn right\nSteered.\nThen this\nUnder way" || strings.Contains(read(s.home, "request2"), "Turn left") {
		t.Errorf("the conversation is:\n%s", said)
	}
	b.click("#stop")
	b.waitFor(".footer", "Stopped")
	b.click("#dock button", "Try again")
	b.once("Second try.")

	b.choose("[name=permissions]", "plan")
	b.waitFor(".note", "mode plan")
	b.reload()
	b.wait(`document.querySelector("[name=permissions]").value === "plan"`)
}

func TestTheComposerShowsTheNetworkThatASandboxBrings(t *testing.T) {
	s, b := start(t, "say Hello.")
	network := func(want string) {
		t.Helper()
		b.wait(`document.querySelector("[name=network]").value === ` + quote(want))
	}
	b.choose("[name=sandbox]", "workspace")
	network("off")
	b.choose("[name=sandbox]", "off")
	network("on")

	b.open(s.session("Hi"))
	b.waitFor("#dock[data-status=completed]")
	network("on")
	b.choose("[name=sandbox]", "workspace")
	network("off")
}

func TestAfterARewindSteeringIsShownIfTheModelHasIt(t *testing.T) {
	s, b := start(t, "hang One\nhang Two\nsay Three.")
	page := s.session("First")
	api := "/v1/sessions/" + filepath.Base(page)
	b.open(page)
	for _, turn := range [][3]string{{"One", "Taken back", "Second"}, {"Two", "Still pending", ""}} {
		b.once(turn[0])
		s.call("POST "+api+"/steer", `{"text": `+quote(turn[1])+`}`)
		s.call("POST "+api+"/cancel", "{}")
		b.waitFor("#dock[data-status=cancelled]")
		if turn[2] != "" {
			s.call("POST "+api+"/turns", `{"prompt": `+quote(turn[2])+`}`)
		}
	}
	s.call("POST "+api+"/rewind", "{}")
	s.call("POST "+api+"/turns", `{"prompt": "Third"}`)
	b.once("Three.")
	for _, text := range []string{"Taken back", "Still pending"} {
		if shown, sent := strings.Contains(b.text(".thread"), text), strings.Contains(read(s.home, "request3"), text); shown != sent || sent != (text == "Still pending") {
			t.Errorf("%q: shown is %v, and sent is %v", text, shown, sent)
		}
	}
}

func TestRewindingAndForkingFromAMessage(t *testing.T) {
	s, b := start(t, "say One.\ncall write {\"path\": \"new.txt\", \"content\": \"x\"}\nsay Two.", "--permissions", "all")
	page := s.session("First")
	b.open(page)
	b.waitFor(".footer")
	b.fill(message, "Second\r")
	b.once("Two.")
	b.waitFor("#dock[data-status=completed]")

	b.click(".prompt:not(:has(~ .prompt)) [data-rewind]")
	b.inspect("rewind")
	b.click("#rewind button", "Rewind")
	b.waitGone(".thread", "Two.")
	b.draftIs("Second")
	if read(s.work, "new.txt") != "" {
		t.Error("the file is still there")
	}
	b.click("#dock button", "Undo")
	b.once("Two.")
	b.once("A rewind was undone.")

	b.click(".prompt:not(:has(~ .prompt)) [data-fork]")
	b.waitFor(".note", "Forked")
	b.once("One.")
	b.waitGone(".thread", "Two.")
	b.draftIs("Second")
}

func TestARecallARewindAndAForkGiveBackAPromptsFiles(t *testing.T) {
	s, b := start(t, "gate Working.|\nsay Seen.")
	s.write("dot.png", picture(t))
	s.write(`"é".csv`, "a,b\n")
	isBack := func() {
		t.Helper()
		b.draftIs("Look")
		b.wait(`[...document.querySelectorAll("#attached button")].map(e => e.textContent).sort().join() === '"é".csv,dot.png'`)
	}
	b.open(s.session("Begin"))
	b.once("Working.")
	b.attach(filepath.Join(s.work, "dot.png"), filepath.Join(s.work, `"é".csv`))
	b.fill(message, "Look\r")
	b.waitGone("#attached button")
	b.click(".pending button", "Recall")
	isBack()

	b.press("\r")
	b.waitGone("#attached button")
	s.openGate()
	b.once("Seen.")
	b.waitFor("#dock[data-status=completed]")
	if sent := read(s.home, "request2"); !strings.Contains(sent, `\na,b\n`) || !strings.Contains(sent, "image/png") {
		t.Errorf("the model got %s", sent)
	}
	b.click(".prompt:has(img) [data-rewind]")
	b.click("#rewind button", "Rewind")
	isBack()

	b.click("#dock button", "Undo")
	b.click(".prompt:has(img) [data-fork]")
	b.waitFor(".note", "Forked")
	isBack()
}

func TestAChildOpensInPlaceAndAsksThroughItsParent(t *testing.T) {
	s, b := start(t, `
		call agent {"prompt": "Look closer"}
		call bash {"command": "touch seen"}
		say The child's answer.
		say The parent's answer.`, "--permissions", "ask")
	b.open(s.session("Delegate"))
	b.waitFor(".request", "From a child")
	b.click(".call summary", "agent")
	b.waitFor(".call .thread .call", "waiting for you")
	b.click(".request button", "Approve")
	b.waitFor(".call .thread", "The child's answer.")
	b.once("The parent's answer.")
	b.inspect("child")
	b.click(".call a", "Open the child's session")
	b.waitFor("#top a", "Parent")
}

func TestJobsAndGoalsHavePanels(t *testing.T) {
	s, b := start(t, "call bash {\"command\": \"echo li''stening; sleep 60\", \"background\": true}\nhang Not yet", "--permissions", "all")
	b.open(s.session(""))
	b.inspect("empty-session")
	b.click("#panels")
	b.waitFor("[data-panel=jobs]", "No command is running")
	b.click("#goal")
	b.fill(message, "Keep it up\r")
	b.waitFor("[data-panel=goal]", "Keep it up")
	b.click("[data-panel=jobs] summary", "sleep 60")
	b.waitFor("[data-panel=jobs] .output", "listening")
	b.click("[data-panel=jobs] button", "Stop")
	b.waitFor("[data-panel=jobs]", "No command is running")
}

func TestWhatModelsToolsAndFilesSayStaysInert(t *testing.T) {
	var reached atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer other.Close()
	html := `<img src=x onerror=hit=1><script>hit=1</script>`
	name := "<img src=x onerror=hit=1>.html"
	s, b := start(t, fmt.Sprintf(`
		call write {"path": %q, "content": %q}
		call ask {"question": %[2]q, "options": [%[2]q]}
		say %[2]s\n\n![pixel](%[3]s/pixel) [js](javascript:hit=1) [own](/v1/signout) <iframe src=%[3]s></iframe> \u202eevil`, name, html, other.URL),
		"--permissions", "all")
	page := s.session(html)
	inert := func() {
		t.Helper()
		if found := eval[string](b, `[...document.querySelectorAll("body :is(img, script, iframe, [onerror], [href^=javascript], [href='/v1/signout'])")].map(e => e.outerHTML).join() + (window.hit ?? "")`); found != "" {
			t.Errorf("the page has %s", found)
		}
	}
	b.open("/inbox")
	b.waitFor(".request button", html)
	inert()
	b.click(".request button", html)
	b.waitFor("#main", "Nothing needs you")

	b.open(page)
	b.waitFor(".reply", html)
	b.waitFor(".reply", `\u202eevil`)
	b.waitFor("h1", "<img")
	b.click(".call summary", "write")
	b.click("#panels")
	b.waitFor("[data-panel=changes] summary", name) // which moves what is below it
	b.click("[data-panel=artifacts] summary", name)
	b.waitFor("[data-panel=artifacts] .code", html)
	b.fill("#shelf [name=q]", "onerror")
	b.waitFor("#sessions small", "onerror")
	inert()
	b.open(page + "/trace")
	b.waitFor("#main", name)
	inert()

	// And if markup did get in, the policy would hold.
	b.expect("Content Security Policy|Trusted")
	for _, script := range []string{
		`try { document.body.innerHTML = "<b>"; false } catch { true }`,
		`fetch("` + other.URL + `").then(() => false, () => true)`,
		`new Promise(done => Object.assign(new Image(), {onerror: () => done(true), src: "` + other.URL + `"}))`,
	} {
		if !eval[bool](b, script) {
			t.Errorf("the policy allows %s", script)
		}
	}
	if reached.Load() > 0 {
		t.Error("another host was reached")
	}
}
