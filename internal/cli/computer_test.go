package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/computer/xvfb"
)

func (s *site) configure(text string) {
	s.t.Helper()
	file := filepath.Join(s.home, "config.toml")
	s.check(os.WriteFile(file, []byte(s.read(file)+text), 0o600))
}

func TestTheComputerActsOnlyWhenApprovedAndNeverTwice(t *testing.T) {
	x := xvfb.Start(t, "1920x1080x24")
	t.Setenv("XAUTHORITY", x.Authority)
	typed := x.Terminal("60x8+1500+900")
	const click = `{"action": "click", "x": 1050, "y": 620, "target": "the terminal"}`
	s := newSite(t, `call computer {"actions": []}
call computer {"actions": [`+click+`, {"action": "type", "text": "Grüße\n"}, {"action": "wait", "seconds": 30}]}
call computer {"actions": [`+click+`, {"action": "type", "text": "the end\n"}]}
say Done.`)
	s.configure(fmt.Sprintf("[computer]\non = true\ndisplay = %q\n", x.Display))
	approve := func() {
		s.pawl(0, "", "approve", regexp.MustCompile(`r_\w+`).FindString(s.output("requests")))
	}

	// The site has the mode all, and no sandbox.
	s.pawl(3, "Take a screenshot", "exec", "-s", "desk", "Greet.")
	approve()
	s.pawl(3, `
    1. Click at (1050, 620); the agent calls it "the terminal"
    2. Type "Grüße\n", where \n presses Enter
    3. Wait 30s
    Then take a screenshot, and show it to the model
  Running outside`, "resume", "desk")
	if !strings.Contains(s.read(s.home, "request2"), "data:image/png;base64,") || s.read(typed) != "ready\n" {
		t.Fatalf("the model saw no screen, or %q was typed unasked", s.read(typed))
	}
	approve()
	resume := s.command("resume", "desk")
	s.check(resume.Start())
	x.Await(typed, "Grüße\n")
	s.check(resume.Process.Kill())
	_ = resume.Wait()

	s.pawl(3, "the end", "resume", "desk")
	approve()
	s.pawl(0, "Done.", "resume", "desk")
	if got := x.Await(typed, "the end\n"); got != "ready\nGrüße\nthe end\n" || !strings.Contains(s.read(s.home, "request3"), "unknown") {
		t.Fatalf("the window got %q", got)
	}
}

func TestTheComputerIsOfferedOnlyIfTheUserSaysSoAndIsThere(t *testing.T) {
	s := newSite(t, "say Done.")
	asked := 0
	offered := func(flags ...string) bool {
		s.pawl(0, "Done.", append(append([]string{"exec"}, flags...), "Look.")...)
		asked++
		return strings.Contains(s.read(s.home, fmt.Sprint("request", asked)), `"name":"computer"`)
	}
	if offered() {
		t.Error("it is on by default")
	}
	s.configure("[computer]\non = true\n")
	if !offered() || offered("--unattended") {
		t.Error("it is not offered just where someone can approve")
	}

	s.check(os.Mkdir(filepath.Join(s.work, ".pawl"), 0o700))
	s.check(os.WriteFile(filepath.Join(s.work, ".pawl", "config.toml"), []byte("[computer]\non = true\n"), 0o600))
	s.pawl(2, "your own config.toml", "trust")
	s.configure("display = \"first\"\n")
	s.pawl(2, "no display of this machine", "exec", "Look.")
}
