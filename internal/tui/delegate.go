package tui

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"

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
		argv, dir := append([]string{self, name}, args...), m.next.Dir
		if len(args) > 0 && slices.Contains([]string{"login", "install", "update"}, args[0]) {
			m.lend(argv, dir)
			return
		}
		m.do("Running pawl "+name, func(ctx context.Context) then {
			o, err := keeper.Foreground{Argv: argv, Dir: dir, Env: os.Environ(), MaxOutput: 1 << 20}.Run(ctx)
			if err != nil {
				return m.failure(err)
			}
			return func() {
				m.print("")
				m.output(cmp.Or(string(o.Stdout)+string(o.Stderr), "Done."))
			}
		})
	}
}

// lend gives the terminal to a command that asks things.
func (m *model) lend(argv []string, dir string) {
	cmd := exec.CommandContext(m.ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	m.lent.Store(true)
	m.run(tea.ExecProcess(cmd, func(err error) tea.Msg {
		return then(func() {
			if m.lent.Store(false); err != nil && cmd.ProcessState == nil { // or it has said why
				m.fail(err)
			}
		})
	}))
}
