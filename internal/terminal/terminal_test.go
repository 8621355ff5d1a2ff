package terminal_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/terminal"
	"github.com/pawl-runtime/pawl/internal/terminal/screen"
)

// start runs a script in a terminal whose socket has a longer path than sockets can.
func start(t *testing.T, shell, script string) (terminal.Terminal, error) {
	t.Helper()
	dir := t.TempDir()
	term, err := terminal.Start(terminal.Terminal{ID: "term_1", Home: filepath.Join(dir, strings.Repeat("long", 30))}, keeper.Command{
		Record: keeper.Record(filepath.Join(dir, "session", "term_1")), Argv: []string{shell, "-c", script}, Dir: dir, Env: os.Environ(),
	}, screen.Size{Cols: 80, Rows: 24})
	t.Cleanup(func() { _ = term.Close(context.Background()) })
	return term, err
}

// shown starts a script, and waits for its first words.
func shown(t *testing.T, script string) (term terminal.Terminal, text string) {
	t.Helper()
	term, err := start(t, "/bin/sh", script)
	for deadline := time.Now().Add(30 * time.Second); err == nil && text == "" && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		text, err = term.Text(t.Context(), false)
	}
	if text == "" {
		t.Fatalf("the screen is empty: %v", err)
	}
	return term, text
}

func TestAKeeperAnswersOnlyThoseWhoCanReadItsFile(t *testing.T) {
	term, _ := shown(t, "echo private; exec cat")
	term.Key = ""
	if text, err := term.Text(t.Context(), false); text != "" || err == nil {
		t.Errorf("with no key: %q, %v", text, err)
	}
	if found, err := terminal.Find(term.Home, term.ID); err != nil || found.Send(t.Context(), screen.Input{Text: "x"}) != nil {
		t.Errorf("with its file: %v", err)
	}
}

func TestInputThatNobodyReadsIsRefusedInTheEnd(t *testing.T) {
	term, _ := shown(t, "stty raw -echo; echo ready; exec sleep 600")
	var err error
	for i := 0; i < 8 && err == nil; i++ {
		err = term.Send(t.Context(), screen.Input{Text: strings.Repeat("x", screen.MaxInput)})
	}
	if _, refused := errors.AsType[terminal.Refusal](err); !refused {
		t.Errorf("two megabytes gave %v", err)
	}
	if err := term.Close(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestTheFilesOfADeadKeeperAreClearedAway(t *testing.T) {
	term, text := shown(t, "echo $PPID; exec cat")
	pid, err := strconv.Atoi(text)
	if err != nil || syscall.Kill(pid, syscall.SIGKILL) != nil {
		t.Fatalf("the keeper is %q", text)
	}
	for deadline := time.Now().Add(30 * time.Second); terminal.All(term.Home) != nil; time.Sleep(5 * time.Millisecond) {
		if _, err := term.Status(t.Context()); time.Now().After(deadline) {
			t.Fatalf("it is still listed: %v", err)
		}
	}
}

func TestAShellThatCannotStartSaysWhyAndLeavesNothing(t *testing.T) {
	term, err := start(t, "/no/such/shell", "")
	if left, _ := os.ReadDir(term.Home); err == nil || !strings.Contains(err.Error(), "/no/such/shell") || len(left) > 0 {
		t.Errorf("%v, and left %v", err, left)
	}
}
