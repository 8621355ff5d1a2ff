package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// TestScreens runs testdata/screen/*.txtar, which drive the terminal interface in tmux:
// a real terminal, with a scrollback, that wraps its lines anew on a resize.
// Besides the commands of TestScripts there are:
//
//	terminal WIDTH HEIGHT [BACKGROUND]  open one, with a shell
//	type TEXT                           type the text
//	enter TEXT                          type the text, and then Enter
//	press KEY...                        press keys, by tmux's names
//	see PATTERN                         wait until the screen and its scrollback match; with !, until they do not
//	paint PATTERN                       the same, with the escape sequences of colours
//	once PATTERN                        they match exactly once
//	tmux ARGS...                        run a command of tmux
//	slay SIGNAL                         send it to the program that the shell runs
//	sane                                wait until the terminal is as the shell had it
func TestScreens(t *testing.T) {
	if _, err := exec.LookPath("tmux"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("tmux is not installed")
	}
	params := scripts(t, filepath.Join("testdata", "screen"))
	for name, run := range map[string]func(screen, bool, []string){
		"terminal": screen.open,
		"type":     func(s screen, _ bool, args []string) { s.tmux("send-keys", "-l", "--", strings.Join(args, " ")) },
		"enter":    func(s screen, _ bool, args []string) { s.enter(strings.Join(args, " ")) },
		"press":    func(s screen, _ bool, args []string) { s.tmux(append([]string{"send-keys"}, args...)...) },
		"tmux":     func(s screen, _ bool, args []string) { s.tmux(args...) },
		"see":      func(s screen, not bool, args []string) { s.await(args[0], !not) },
		"paint":    func(s screen, not bool, args []string) { s.await(args[0], !not, "-e") },
		"once":     screen.once,
		"slay":     screen.slay,
		"sane":     screen.sane,
	} {
		params.Cmds[name] = func(ts *testscript.TestScript, not bool, args []string) { run(screen{ts}, not, args) }
	}
	testscript.Run(t, params)
}

type screen struct{ *testscript.TestScript }

func (s screen) tmux(args ...string) string {
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", s.Getenv("SOCKET")}, args...)...)
	cmd.Env = []string{"LANG=C.UTF-8", "SHELL=/bin/sh", "PS1=% "}
	for name := range strings.FieldsSeq("PATH HOME TMPDIR PAWL_HOME PAWL_PERMISSIONS PAWL_SANDBOX LOCAL_KEY USER GORACE GOCOVERDIR WORK") {
		cmd.Env = append(cmd.Env, name+"="+s.Getenv(name))
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("tmux %s: %v: %s", args[0], err, out)
	}
	return string(out)
}

func (s screen) open(_ bool, args []string) {
	dir, err := os.MkdirTemp("/tmp", "pawl-") // a socket's path must be short
	s.Check(err)
	s.Setenv("SOCKET", filepath.Join(dir, "tmux"))
	s.tmux("new-session", "-d", "-x", args[0], "-y", args[1], "-c", s.MkAbs("."), "exec /bin/sh")
	s.Defer(func() {
		for _, pid := range s.programs() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		s.tmux("kill-server")
		_ = os.RemoveAll(dir)
	})
	if len(args) > 2 {
		s.tmux("set-option", "window-style", "bg="+args[2])
	}
	s.await(`^%`, true)
	s.Setenv("MODES", s.modes())
}

// enter waits for the terminal to be read in between, so that the two are not taken for a paste.
func (s screen) enter(text string) {
	before := s.text()
	s.tmux("send-keys", "-l", "--", text)
	eventually(func() bool { return s.text() != before })
	s.tmux("send-keys", "Enter")
}

func (s screen) text(flags ...string) string {
	return s.tmux(append([]string{"capture-pane", "-p", "-S", "-"}, flags...)...)
}

func (s screen) await(pattern string, want bool, flags ...string) {
	re := regexp.MustCompile("(?m)" + pattern)
	if !eventually(func() bool { return re.MatchString(s.text(flags...)) == want }) {
		s.Fatalf("%s never came to match: %v\n%s", pattern, want, s.text(flags...))
	}
}

func (s screen) once(_ bool, args []string) {
	re := regexp.MustCompile("(?m)" + args[0])
	if !eventually(func() bool { return len(re.FindAllString(s.text(), 2)) == 1 }) {
		s.Fatalf("%s does not match exactly once:\n%s", args[0], s.text())
	}
}

// programs returns the children of the terminal's shell.
func (s screen) programs() (pids []int) {
	out, _ := exec.Command("pgrep", "-P", strings.TrimSpace(s.tmux("display-message", "-p", "#{pane_pid}"))).Output()
	for field := range strings.FieldsSeq(string(out)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids
}

func (s screen) slay(_ bool, args []string) {
	s.Check(syscall.Kill(s.programs()[0], unix.SignalNum("SIG"+args[0])))
}

// modes describes all that a program can leave wrong in a terminal.
func (s screen) modes() string {
	tty, flags, _ := strings.Cut(s.tmux("display-message", "-p", "#{pane_tty} #{cursor_flag} #{alternate_on} #{mouse_any_flag} #{wrap_flag}"), " ")
	file, err := os.OpenFile(tty, os.O_RDONLY|syscall.O_NOCTTY, 0)
	s.Check(err)
	defer file.Close()
	stty := exec.Command("stty", "-g")
	stty.Stdin = file
	settings, err := stty.Output()
	s.Check(err)
	return fmt.Sprint(flags, string(settings))
}

func (s screen) sane(bool, []string) {
	if !eventually(func() bool { return s.modes() == s.Getenv("MODES") }) {
		s.Fatalf("the terminal was left as %q, not as %q", s.modes(), s.Getenv("MODES"))
	}
}
