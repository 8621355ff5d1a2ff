package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/store"
)

func resumeCommand() *cobra.Command {
	var (
		asJSON bool
		limits limitFlags
		typed  int // how many of them were
		change event.ModelChanged
	)
	cmd := &cobra.Command{
		Use:   "resume SESSION",
		Short: "Continue a waiting, paused or interrupted turn",
		Long: `Continue a waiting, paused or interrupted turn, with the settings that it began with.
A limit that is given replaces the turn's: it is the new total, and 0 lifts it.
If the turn has finished, print its answer again. Output and exit codes are those of exec.
With --server, it also follows a turn that is running.`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeSessions,
		// Only a typed flag changes the turn's model, not whatever is in the environment today.
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			typed = len(limits)
			return fromEnvironment(cmd.Flags(), "model", "base-url", "effort")
		},
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			if p.server != nil && change.BaseURL != "" {
				return usagef("%s", noBaseURL)
			}
			session := p.Session(args[0])
			if err := adjust(ctx, p, session, limits[:typed], limits[typed:], change); err != nil {
				return err
			}
			w := newWatcher(p, asJSON)
			defer w.close()
			turn, err := session.Resume(ctx)
			if err != nil {
				return w.unlessInterrupted(err)
			}
			return w.see(ctx, turn)
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&asJSON, "json", false, "print events as JSON lines, in place of the answer")
	flags.StringVarP(&change.Model, "model", "m", "", "go on with this model, as `provider/model`")
	flags.StringVar(&change.BaseURL, "base-url", "", "the `URL` of that model's server")
	flags.StringVar(&change.Effort, "effort", "", "go on with this `level` of reasoning")
	limits.register(flags)
	return cmd
}

// adjust changes the limits and the model of a turn that is about to be resumed.
func adjust(ctx context.Context, p place, session front.Session, typed, variables limitFlags, change event.ModelChanged) error {
	info, err := session.Info(ctx)
	if err != nil || !info.Status.Open() || info.Status == event.Running && p.server == nil {
		return err // a busy session is refused with nothing changed, whereas a server's is followed
	}
	if change != (event.ModelChanged{}) {
		if err = app.CheckBaseURL(change.BaseURL); err != nil {
			return usageError{err}
		}
		err = session.SetModel(ctx, change)
	}
	if changed := typed.over(variables.raised(info.Settings.Limits)); err == nil && changed != info.Settings.Limits {
		err = session.SetLimits(ctx, changed)
	}
	return err
}

const drainAtOnce = 8

func drainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "drain",
		Short: "Continue every turn that can go on, then exit",
		Long: `Continue every turn that can go on, eight at a time, and print each session's id and state.
Prompts that are due in a session's queue follow its turn.

Turns that are running or waiting for a person are left alone, and so are those
that only a person should resume: paused by a limit, by a person, by a block,
or because their recovery kept crashing. The exit code is 0 if all
the turns that were taken up completed, and otherwise that of the worst.`,
		Args: cobra.NoArgs,
		RunE: withApp(drain),
	}
}

func drain(ctx context.Context, a *app.App, _ []string) error {
	sessions, err := a.Store.Backend().Unsettled(ctx)
	if err != nil {
		return err
	}
	sessions = slices.DeleteFunc(sessions, func(s store.Session) bool {
		_, due := s.Next(time.Now())
		return s.Status.Open() || !due || !app.Owns(s.Settings)
	})
	open, err := a.Sessions(ctx, store.Filter{Open: true, Roots: true})
	if err != nil {
		return err
	}
	open = slices.DeleteFunc(open, func(s store.Session) bool {
		why := map[event.PauseReason]string{
			event.Crashes: "after repeated crashes", event.Limit: "at a limit", event.Blocked: "as blocked", event.Asked: "by a person",
		}[s.Paused]
		if why != "" {
			say("%s is paused %s; look at it, then: pawl resume %s", s.ID, why, s.ID)
		}
		return s.Status == event.Running || s.Status == event.Waiting || why != "" || !app.Owns(s.Settings)
	})
	slices.Reverse(open)
	if sessions = append(open, sessions...); len(sessions) == 0 {
		say("No turn can go on.")
		return nil
	}

	w := newWatcher(homePlace(ctx, a), false)
	defer w.close()
	codes := make([]exitCode, len(sessions))
	slots := make(chan struct{}, drainAtOnce)
	var turns sync.WaitGroup
	for i, s := range sessions {
		slots <- struct{}{}
		if w.signalled() {
			break
		}
		turns.Go(func() {
			defer func() { <-slots }()
			codes[i] = exitCode(report(w.drainSession(ctx, s.ID), w.place.program))
		})
	}
	turns.Wait()
	for _, code := range []exitCode{exitFailed, exitUsage, exitPaused, exitWaiting} {
		if slices.Contains(codes, code) && !w.signalled() {
			return code
		}
	}
	if worst := slices.Max(codes); worst != 0 && w.signalled() {
		return worst
	}
	return nil
}

// drainSession goes on with a session's turn, and then with the prompts that are due in its queue. It returns the first failure.
func (w *watcher) drainSession(ctx context.Context, id string) (worst error) {
	session := w.place.home.Session(id)
	for first := true; !w.signalled(); first = false {
		_, err := session.Advance(ctx)
		if _, open := errors.AsType[*pawl.BusyError](err); errors.Is(err, pawl.ErrNoTurn) || open && !first {
			break
		} else if err != nil && !open {
			return fmt.Errorf("%s: %w", id, err)
		}
		worst = cmp.Or(worst, w.drainOne(ctx, id))
	}
	return worst
}

func (w *watcher) drainOne(ctx context.Context, session string) error {
	turn, err := w.place.Session(session).Resume(ctx)
	if _, taken := errors.AsType[*pawl.BusyError](err); taken {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", session, err)
	}
	outcome, _, err := w.follow(ctx, turn, session+" ")
	if err != nil {
		return err
	}
	fmt.Println(session, outcome.Status)
	w.explainStop(turn, outcome)
	return exitFor(outcome.Status)
}
