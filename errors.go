package pawl

import (
	"errors"
	"fmt"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

var (
	// ErrInvalid means that an argument or a setting is wrong, and that nothing was recorded.
	ErrInvalid = errors.New("invalid input")
	// ErrNoTurn means that the session has no turn to steer, cancel or resume.
	ErrNoTurn = errors.New("no turn is under way")

	errFixedModel = invalid("the settings choose a model, but the runtime was opened with one fixed agent")
)

// invalidError is an ErrInvalid in its own words.
type invalidError struct{ error }

func (e invalidError) Is(target error) bool { return target == ErrInvalid }
func (e invalidError) Unwrap() error        { return e.error }

func invalid(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// A BusyError means that a session's latest turn is in the way.
type BusyError struct {
	Session, Turn string
	Status        event.Status
}

func (e *BusyError) Error() string {
	return fmt.Sprintf("session %s is busy: its turn %s is %s", e.Session, e.Turn, e.Status)
}

func busy(info store.Session) error { return &BusyError{info.ID, info.Turn, info.Status} }
