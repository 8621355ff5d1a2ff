package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"mvdan.cc/sh/v3/shell"

	"github.com/pawl-runtime/pawl/internal/keeper"
)

// delegate makes a slash command of one of the command line's, so that the two cannot differ.
func (m *model) delegate(name, usual string) func(string) {
	return func(text string) {
		args, err := shell.Fields(cmp.Or(text, usual), nil)
		self, errSelf := os.Executable()
		if err = cmp.Or(err, errSelf); err != nil {
			m.fail(err)
			return
		}
		server := "none" // whatever PAWL_SERVER says
		if c := m.options.Server; c != nil && name != "usage" {
			m.say("/" + name + " is about this machine, and the session is on a server: run `pawl " + name + "` there.")
			return
		} else if c != nil {
			server, args = c.URL(), append([]string{"--project", c.Project()}, args...)
		}
		argv := append([]string{self, "--server", server, name}, args...)
		dir := m.sharedDir()
		if len(args) > 0 && slices.Contains([]string{"login", "install", "update"}, args[0]) {
			cmd := exec.Command(argv[0], argv[1:]...)
			cmd.Dir = dir
			m.run(m.lend(cmd, func(err error) tea.Msg {
				if _, said := errors.AsType[*exec.ExitError](err); said {
					err = nil
				}
				return m.failure(err)
			}))
			return
		}
		m.aside("Running pawl "+name, func(ctx context.Context) then {
			o, err := keeper.Foreground{Argv: argv, Dir: dir, Env: os.Environ(), MaxOutput: 1 << 20}.Run(ctx)
			if err != nil {
				return m.failure(err)
			}
			return func() {
				silence := map[bool]string{true: "There are none.", false: "Done."}[text == ""]
				m.notice(unpainted, cmp.Or(strings.TrimRight(string(o.Stdout)+string(o.Stderr), "\n"), silence))
			}
		})
	}
}

// lend gives the terminal to another program, which is ended if this one is.
func (m *model) lend(cmd *exec.Cmd, done tea.ExecCallback) tea.Cmd {
	bound := exec.CommandContext(m.lending, cmd.Path, cmd.Args[1:]...)
	bound.Dir, bound.WaitDelay = cmd.Dir, time.Second
	bound.Cancel = func() error { return bound.Process.Signal(syscall.SIGTERM) }
	m.lent.Store(true)
	return tea.Exec(borrower{bound}, func(err error) tea.Msg {
		m.returned.Store(time.Now().UnixMilli())
		m.lent.Store(false)
		return done(err)
	})
}

// lentLately also holds for a second afterwards: the Ctrl-C that ended the other program may be heard later than its end.
func (m *model) lentLately() bool {
	return m.lent.Load() || time.Since(time.UnixMilli(m.returned.Load())) < time.Second
}

// A borrower leaves the cursor at the start of a line, whatever was echoed on it, such as ^C.
type borrower struct{ *exec.Cmd }

func (b borrower) SetStdin(r io.Reader)  { b.Stdin = r }
func (b borrower) SetStdout(w io.Writer) { b.Stdout = w }
func (b borrower) SetStderr(w io.Writer) { b.Stderr = w }

func (b borrower) Run() error {
	defer fmt.Fprint(b.Stdout, "\r\x1b[K")
	return b.Cmd.Run()
}
