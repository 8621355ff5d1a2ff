package web_test

import (
	"os/exec"
	"testing"

	"github.com/chromedp/chromedp/kb"

	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

func TestATerminalRunsVimAndComesBackAfterAReloadAndAKill(t *testing.T) {
	_, err := exec.LookPath("vim")
	need(t, err, "install vim")
	s, b := start(t, "say Hi.")
	b.expect(serverAway)
	b.open(s.session("") + "/terminal")
	b.inspect("terminal-none")
	b.click("button", "Open a terminal")
	b.waitFor("#cursor[data-shape]:focus-within")

	b.press(`seq 200; printf '\e]2;<i>title\a\e[1;32m<img src=x>\e[m \u65e5\u672c\n'` + "\r")
	b.waitFor("#rows .tb", "<img src=x>")
	b.waitFor("#shell-title", "<i>title")
	b.waitFor("#scrollback", "\n1\n2\n3\n")
	b.wait(`!document.querySelector("#main img, #main i")`)
	b.inspect("terminal")

	b.press("vim -u NONE -N note.txt\r")
	b.waitFor("#rows", "~\n~")
	b.press("ione\rthree" + kb.ArrowUp + " two")
	b.waitFor("#rows", "one two\nthree\n~")
	b.reload()
	b.waitFor("#rows", "one two\nthree\n~")

	s.kill()
	b.waitFor("#shell-state", "Connecting")
	s.serve()
	b.waitGone("#shell-state", "Connecting")
	watcher := b.another()
	watcher.expect(serverAway + "|status of 404")
	watcher.open(eval[string](b, "location.pathname"))
	b.press("!" + kb.Escape + ":wq\r")
	watcher.waitFor("#rows", "<img src=x>")
	if !st.Eventually(func() bool { return read(s.work, "note.txt") == "one two!\nthree\n" }) {
		t.Errorf("vim wrote %q", read(s.work, "note.txt"))
	}

	b.press("exit 3\r")
	b.waitFor("#shell-state", "the code 3")
	b.expect("status of 404")
	b.agree()
	b.click("button", "Close this terminal")
	b.waitFor("h2", "No terminal is open")
	watcher.waitFor("h2", "No terminal is open")
}
