package pawl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// MaxPrompt is the most bytes that a prompt, a steering message or an answer may have.
const MaxPrompt = 8 << 20

const maxName = 128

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

// A Session is a handle on one conversation. It holds no state, and is safe for concurrent use.
type Session struct {
	rt  *Runtime
	ref string
	// unnamed says that ref is the id for a new session, not a name.
	unnamed bool
}

// Session returns the session with the given id or name. If there is none, the
// first prompt creates one of that name, and other methods return [store.ErrNotFound].
func (rt *Runtime) Session(ref string) *Session { return &Session{rt: rt, ref: ref} }

// NewSession returns a session without a name, which its first prompt creates.
func (rt *Runtime) NewSession() *Session { return &Session{rt: rt, ref: newID("s"), unnamed: true} }

// Info describes the session and its latest turn.
func (s *Session) Info(ctx context.Context) (store.Session, error) {
	info, err := s.rt.db.Session(ctx, s.ref)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("session %q: %w", s.ref, err)
	}
	return info, err
}

func (rt *Runtime) agent(ctx context.Context, settings event.Settings) (Agent, error) {
	agent, err := rt.agents.For(ctx, settings)
	if err == nil {
		err = agent.check()
	}
	if err != nil {
		return agent, invalidError{err}
	}
	return agent, nil
}

// agentOf finds a session's tools and secrets, without the cost or the risk of opening its model.
func (rt *Runtime) agentOf(ctx context.Context, info store.Session) Agent {
	settings := info.Settings
	settings.Model, settings.Fallback = "", nil
	agent, _ := rt.agents.For(ctx, settings)
	return agent
}

func cleanText(what, text string) (string, error) {
	switch {
	case len(text) > MaxPrompt:
		return "", invalid("the %s is over the limit of %d MiB; put the text in a file, and name that", what, MaxPrompt>>20)
	case strings.TrimSpace(text) == "":
		return "", invalid("the %s is empty", what)
	}
	return strings.ToValidUTF8(text, "\uFFFD"), nil
}

// identity returns the id and the name with which to create s.
func (s *Session) identity() (store.Session, error) {
	if s.unnamed {
		return store.Session{ID: s.ref}, nil
	}
	if strings.TrimSpace(s.ref) == "" || len(s.ref) > maxName || !utf8.ValidString(s.ref) || strings.ContainsFunc(s.ref, unicode.IsControl) {
		return store.Session{}, invalid("a session's name is 1 to %d bytes of text on one line", maxName)
	}
	return store.Session{ID: newID("s"), Name: s.ref}, nil
}

// Resume goes on with the latest turn, with the settings that it began with. If
// that turn has finished or still waits for a person, the Turn that is returned
// has already ended, and says so. If a process is driving it, Resume returns a [*BusyError].
// A child goes on only when its root does.
func (s *Session) Resume(ctx context.Context) (*Turn, error) { return s.resume(ctx, false, nil) }

func (s *Session) resume(ctx context.Context, toCancel bool, parent *driver) (*Turn, error) {
	return persist(ctx, func() (*Turn, error) {
		info, err := s.Info(ctx)
		switch {
		case err != nil:
			return nil, err
		case info.Status == event.Idle:
			return nil, fmt.Errorf("session %q: %w", s.ref, ErrNoTurn)
		case info.Status == event.Running:
			return nil, busy(info)
		case info.Status == event.Waiting || !info.Status.Open():
			j, err := s.rt.load(ctx, info)
			if err != nil {
				return nil, err
			}
			turn := s.rt.newTurn(j)
			turn.settle(j, nil)
			turn.end()
			return turn, nil
		}
		if parent == nil && !toCancel && info.Settings.Parent.Session != "" {
			return nil, errChild(info)
		}
		var agent Agent
		if toCancel {
			agent = s.rt.agentOf(ctx, info)
		} else if agent, err = s.rt.agent(ctx, info.Settings); err != nil {
			return nil, err
		}
		j, err := s.rt.hold(ctx, info)
		if err != nil {
			return nil, err
		}
		if toCancel && !j.state.Turn.Cancelling {
			j.lease.Release()
			return nil, busy(info) // a later turn, which is not ours to run
		}
		return s.rt.drive(j, agent, parent)
	})
}

// Delete removes the session, its log, its output and its children, and stops the commands
// that they left running. If a process is driving it, Delete returns a [*BusyError].
func (s *Session) Delete(ctx context.Context) error {
	info, err := s.Info(ctx)
	if err != nil {
		return err
	}
	if err := s.rt.checkFree(ctx, info); err != nil {
		return err
	}
	return s.delete(ctx)
}

func (s *Session) delete(ctx context.Context) error {
	_, err := persist(ctx, func() (*Turn, error) {
		info, err := s.Info(ctx)
		if err != nil {
			return nil, err
		}
		if info.Status == event.Running {
			return nil, busy(info)
		}
		// First, since one of the commands may be why the store cannot be written.
		if err := s.rt.cancelTools(ctx, s.rt.agentOf(ctx, info).Tools, info.ID, ""); err != nil {
			return nil, err
		}
		lease, err := s.rt.db.Acquire(ctx, info.ID)
		if err != nil {
			return nil, err
		}
		defer lease.Release()
		if err := s.rt.deleteChildren(ctx, info); err != nil {
			return nil, err
		}
		if err := s.rt.snapshots.forget(ctx, info.ID); err != nil { // first, so that a crash leaves no copy of the conversation
			return nil, err
		} else if err := s.rt.db.Delete(ctx, info.ID); err != nil {
			return nil, err
		}
		return nil, errors.Join(os.RemoveAll(s.rt.outputOf(info.ID)), s.rt.outputs.Forget(ctx, info.ID))
	})
	return err
}

// persist repeats an attempt while it loses races that are soon over: a holder
// that is just letting go, or a rival that will show in the log in a moment.
func persist[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	const pause, tries = 5 * time.Millisecond, 1000
	for try := 1; ; try++ {
		result, err := attempt()
		raced := errors.Is(err, store.ErrHeld) || errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrNameTaken)
		if !raced || try == tries {
			return result, err
		}
		if err := sleep(ctx, pause); err != nil {
			return result, err
		}
	}
}
