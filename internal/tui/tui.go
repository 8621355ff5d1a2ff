// Package tui is the terminal interface: a view of a session's log, and a way to append to it.
//
// It holds no agent logic and nothing that a crash could lose, so it shows a session
// that another process drives as it shows its own. What is final goes to the terminal's
// scrollback, and only the last few rows are ever drawn again.
package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/sleep"
)

// Options say what the interface opens with.
type Options struct {
	// Host is one of Home and Server, whichever is set. Those two are for what only it can do.
	Host   front.Host
	Home   *app.App
	Server *client.Client
	// Session need not exist yet.
	Session front.Session
	// Wish is what the flags ask of turns.
	Wish app.Wish
	// Typed is the part of Wish that flags asked for, and not variables. It also holds for a turn that is resumed.
	Typed app.Wish
	// Prompt, if set, is sent at once, and Draft is put in the composer.
	Prompt, Draft string
	// Offer has a turn of this directory that stands still offered for resuming.
	Offer bool

	// Program is how a command begins that acts on the same host, and History is the file of what was typed.
	Program, History, Version string
	Warnings                  <-chan error
}

// Run returns when the person leaves, or with the signal that ended it. A turn that
// is still running is interrupted when the app closes, and can be resumed. A server's goes on.
func Run(ctx context.Context, o Options) (syscall.Signal, error) {
	ctx, stop := context.WithCancel(ctx)
	m := newModel(ctx, o)
	program := tea.NewProgram(m, tea.WithoutSignalHandler())

	awayChanged := make(chan struct{}, 1)
	if o.Server != nil {
		o.Server.OnAway(func(away bool) {
			m.away.Store(away)
			sleep.Wake(awayChanged)
		})
	}
	var ended syscall.Signal
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT)
	defer signal.Stop(signals)
	m.workers.Go(func() { ended = m.passOn(ctx, program, o.Warnings, awayChanged, signals) })
	_, err := program.Run()
	stop()
	m.workers.Wait()
	for _, t := range slices.Backward(m.queue) {
		m.composer.Prepend(t.message)
	}
	m.composer.Keep()
	m.sayGoodbye(o.Program)
	if errors.Is(err, tea.ErrProgramKilled) && ended != 0 {
		err = nil
	}
	return ended, err
}

// passOn tells the program what comes from outside it, until ctx ends or a signal comes, which it returns.
func (m *model) passOn(ctx context.Context, program *tea.Program, warnings <-chan error, awayChanged <-chan struct{}, signals <-chan os.Signal) syscall.Signal {
	for {
		select {
		case <-ctx.Done():
			return 0
		case err := <-warnings:
			program.Send(then(func() { m.warn(err.Error()) }))
		case <-awayChanged:
			program.Send(then(nil)) // to draw it
		case sig := <-signals:
			// While another program has the terminal, Ctrl-C is meant for that.
			if sig != syscall.SIGINT || !m.lentLately() {
				m.endLending()
				program.Send(then(m.leave))
				return sig.(syscall.Signal)
			}
		}
	}
}

func (m *model) sayGoodbye(program string) {
	r := m.reading
	if r.ID == "" {
		return
	}
	if r.Status == event.Running && m.driving != nil {
		fmt.Println("The turn is interrupted, and its commands keep running.")
	} else if r.served && r.working() {
		fmt.Println("The turn goes on in the server.")
	}
	fmt.Println("Go on with:", program, "--session", r.ID)
}
