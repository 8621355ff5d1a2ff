package web_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pawl-runtime/pawl/internal/computer/xvfb"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

func TestAnApprovalForTheComputerShowsWhereItWillClick(t *testing.T) {
	x := xvfb.Start(t, "1280x720x24")
	typed := x.Terminal("80x20+500+300")
	s := newSite(t, `call computer {"actions": []}
call computer {"actions": [{"action": "click", "x": 700, "y": 400, "target": "the <b>terminal</b>"}, {"action": "type", "text": "hello\n"}]}
say Done.`)
	file := filepath.Join(s.home, "config.toml")
	st.Check(t, os.WriteFile(file, fmt.Appendf(nil, "%s[computer]\non = true\ndisplay = %q\n", read(file), x.Display), 0o600))
	s.env = append(s.env, "XAUTHORITY="+x.Authority)
	b := s.browse()
	s.serve()
	s.pawl(st.Password, "users", "add", "ada", "--admin")
	b.signIn("ada")

	session := s.call("POST /v1/sessions", "{}")
	s.call("POST /v1/sessions/"+session+"/turns", `{"prompt": "Greet the terminal."}`)
	b.open("/s/" + session)
	b.waitFor(".request", "Take a screenshot")
	b.click(".request button", "Approve")
	b.waitFor(".request", `1. Click at (700, 400); the agent calls it "the <b>terminal</b>"`)
	b.waitFor(`.request .screen circle[cx="700"][cy="400"]`)
	if !eval[bool](b, `fetch(document.querySelector(".screen image").href.baseVal).then(r => r.headers.get("Content-Type") === "image/png")`) {
		t.Error("the card has no screenshot")
	}
	b.inspect("computer")
	b.click(".request button", "Approve")
	x.Await(typed, "hello\n")
}
