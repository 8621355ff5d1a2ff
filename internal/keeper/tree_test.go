package keeper

import (
	"crypto/rand"
	"os/exec"
	"syscall"
	"testing"
)

func TestAProcessThatWasGivenAnEndedCommandsIDIsNoPartOfIt(t *testing.T) {
	stranger := exec.Command("sleep", "600")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = stranger.Process.Kill(), stranger.Wait() }()

	command := &tree{leader: stranger.Process.Pid, mark: "MARK=" + rand.Text()}
	earlier := map[identity]bool{}
	for p := range command.members(nil, true) {
		earlier[identity{p.pid, p.start - 1}] = true
	}
	command.leaderReaped.Store(true)
	if members := command.members(earlier, true); len(earlier) != 1 || len(members) > 0 {
		t.Errorf("after %v, %v would be signalled", earlier, members)
	}
}
