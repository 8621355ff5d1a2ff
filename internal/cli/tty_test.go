package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACommandCannotReachTheTerminalThatPawlRunsOn(t *testing.T) {
	c := onTerminal(t, `call bash {"command": "echo $((6*7))secret >/dev/tty; read x </dev/tty; read x; echo $((6*7))through"}
say Done.`)
	c.answer(`Allow\?`, "y\n")
	c.exits(0)
	if sent, _ := os.ReadFile(filepath.Join(c.home, "request2")); !strings.Contains(string(sent), "42through") || strings.Contains(c.text(), "42secret") {
		t.Errorf("the screen has %q, and the model was sent %s", c.text(), sent)
	}
}
