package cli_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/pawl-runtime/pawl/internal/scripted"
)

// A console is the real binary on a pseudo-terminal.
type console struct {
	*testing.T
	home, work string
	cmd        *exec.Cmd
	tty        *os.File
	reader     sync.WaitGroup

	mu     sync.Mutex
	screen bytes.Buffer
}

func (c *console) pawl(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.Context(), "pawl", args...)
	cmd.Dir, cmd.Env = c.work, []string{"PATH=" + os.Getenv("PATH"), "PAWL_HOME=" + c.home, "LOCAL_KEY=" + testKey,
		"PAWL_SANDBOX=off", "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func onTerminal(t *testing.T, script string, env ...string) *console {
	t.Parallel()
	c := &console{T: t, home: t.TempDir(), work: t.TempDir()}
	server, err := scripted.Serve(c.home, script)
	t.Cleanup(server.Close)
	c.cmd = c.pawl("exec", "--permissions", "ask", "Go.")
	if c.cmd.Env = append(c.cmd.Env, env...); err == nil {
		c.tty, err = pty.Start(c.cmd)
	}
	if err != nil {
		t.Fatal(err)
	}
	c.reader.Go(func() { _, _ = io.Copy(c, c.tty) })
	t.Cleanup(func() { _ = c.tty.Close() })
	return c
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.screen.Write(p)
}

func (c *console) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.screen.String()
}

func (c *console) answer(prompt, keys string) {
	c.Helper()
	if !eventually(func() bool { return regexp.MustCompile("(?s)" + prompt).MatchString(c.text()) }) {
		c.Fatalf("%q never showed:\n%s", prompt, c.text())
	}
	_, _ = c.tty.WriteString(keys)
}

func (c *console) exits(want int) {
	c.Helper()
	got := codeOf(c.cmd.Wait())
	if c.reader.Wait(); got != want {
		c.Fatalf("exit code %d, want %d:\n%s", got, want, c.text())
	}
}

func (c *console) ran(name string) bool {
	_, err := os.Stat(filepath.Join(c.work, name))
	return err == nil
}

const touchOne = `call bash {"command": "touch one"}` + "\n"

func TestOnATerminalItAsksInPlaceAndTypingAheadDoesNotAnswer(t *testing.T) {
	c := onTerminal(t, touchOne+`call bash {"command": "touch two"}
		call ask {"question": "Which?", "options": ["red", "blue"]}
		say All \x1b]0;title\a done.`)
	c.answer(`touch one.*Allow\?`, "y\ny\n")
	c.answer(`touch two.*Allow\?`, "n too much\n")
	c.answer(`Your answer`, "2\n")
	c.exits(0)
	last, _ := os.ReadFile(filepath.Join(c.home, "request4"))
	if !c.ran("one") || c.ran("two") || !regexp.MustCompile(`too much.*"blue"`).Match(last) {
		t.Errorf("the model was sent %s", last)
	}
	if screen := c.text(); strings.Count(screen, `All \x1b]0;title\x07 done.`) != 1 || !strings.Contains(screen, "\x1b[1m") {
		t.Errorf("want the answer once, spelled out, amid colour: %q", screen)
	}
}

func TestARequestThatIsDecidedElsewhereStopsAsking(t *testing.T) {
	c := onTerminal(t, touchOne+"say Done.", "NO_COLOR=1")
	c.answer(`Allow\?`, "")
	listed, _ := c.pawl("requests").Output()
	if out, err := c.pawl("approve", strings.Fields(string(listed))[0]).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if c.exits(0); !c.ran("one") || strings.Contains(c.text(), "\x1b") {
		t.Errorf("the screen: %q", c.text())
	}
}

func TestAtARequestCtrlCCancelsAndCtrlDLeavesItOpen(t *testing.T) {
	for key, code := range map[string]int{"\x03": 130, "\x04": 3} {
		t.Run(strconv.Itoa(code), func(t *testing.T) {
			c := onTerminal(t, touchOne)
			c.answer(`Allow\?`, key)
			c.exits(code)
			if listed, _ := c.pawl("requests").Output(); (len(listed) > 0) != (code == 3) || c.ran("one") {
				t.Errorf("open requests: %s", listed)
			}
		})
	}
}

func TestInPlaceACallCanBeEditedOrAllowedForGood(t *testing.T) {
	c := onTerminal(t, touchOne+strings.Repeat(`call bash {"command": "touch two"}`+"\n", 2)+"say Done.")
	c.answer(`Allow\?`, "e {oops\n")
	c.answer(`not a JSON object.*Allow\?`, `e {"command": "touch edited"}`+"\n")
	c.answer(`touch two.*Allow\?`, "s\n")
	if c.exits(0); c.ran("one") || !c.ran("edited") || !c.ran("two") {
		t.Errorf("the screen: %s", c.text())
	}
}
