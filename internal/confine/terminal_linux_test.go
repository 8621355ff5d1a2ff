package confine_test

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/pawl-runtime/pawl/sandbox"
)

func TestACommandOnATerminalIsControlledByItAndReachesNoOther(t *testing.T) {
	each(t, sandbox.ReadOnly, sandbox.NetworkOff, func(r *rig) {
		ours, tty, err := pty.Open()
		r.check(err)
		defer ours.Close()
		others, otherTTY, err := pty.Open()
		r.check(err)
		defer others.Close()
		defer otherTTY.Close()

		cmd := r.command("echo own >/dev/tty; (echo x >" + otherTTY.Name() + ") 2>/dev/null || echo refused")
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = tty, tty, tty, true
		box, err := r.Start(cmd)
		r.check(err)
		_ = tty.Close()
		box.Wait()
		box.Close()
		if out, _ := io.ReadAll(ours); strings.Join(strings.Fields(string(out)), " ") != "own refused" {
			r.Errorf("it wrote %q", out)
		}
	})
}
