package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/vault"
	"github.com/pawl-runtime/pawl/store"
)

// An exitCode is an error that has been explained already.
type exitCode int

const (
	exitFailed    exitCode = 1
	exitUsage     exitCode = 2 // wrong usage or settings, or a busy session; nothing was started
	exitWaiting   exitCode = 3
	exitPaused    exitCode = 4
	exitCancelled exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// exitFor returns nil for a turn that completed.
func exitFor(status event.Status) error {
	switch status {
	case event.Completed:
		return nil
	case event.Waiting:
		return exitWaiting
	case event.Paused:
		return exitPaused
	case event.Cancelled:
		return exitCancelled
	}
	return exitFailed
}

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// report explains an error, with the way out, and returns the exit code.
func report(err error, program string) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	say("pawl: %v", err)
	_, usage := errors.AsType[usageError](err)
	_, settings := errors.AsType[*config.Error](err)
	busy, isBusy := errors.AsType[*pawl.BusyError](err)
	switch {
	case isBusy:
		say("%s", waysOn(busy, program))
	case errors.Is(err, store.ErrNotFound):
		if !strings.HasPrefix(err.Error(), "project ") {
			say("`%s sessions list` and `%[1]s requests` show what there is.", program)
		}
	case usage, settings, isMisdirected(err), errors.Is(err, pawl.ErrInvalid), errors.Is(err, pawl.ErrNoTurn), errors.Is(err, pawl.ErrDecided),
		errors.Is(err, pawl.ErrCursor), errors.Is(err, store.ErrHeld), errors.Is(err, vault.ErrInvalid):
	default:
		return int(exitFailed)
	}
	return int(exitUsage)
}

func waysOn(busy *pawl.BusyError, program string) string {
	first := "Go on with it:  %[1]s resume %[2]s"
	switch busy.Status {
	case event.Running:
		first = "Add to it:      %[1]s steer %[2]s TEXT"
	case event.Waiting:
		first = "See what for:   %[1]s resume %[2]s"
	}
	return fmt.Sprintf("  "+first+"\n  Or end it:      %[1]s cancel %[2]s", program, busy.Session)
}
