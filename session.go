package pawl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

// MaxPrompt is the most bytes that a prompt, a steering message or an answer may have.
const MaxPrompt = 8 << 20

const maxName = 128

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
func (rt *Runtime) NewSession() *Session {
	return &Session{rt: rt, ref: backend.NewID("s"), unnamed: true}
}

// Info describes the session and its latest turn.
func (s *Session) Info(ctx context.Context) (store.Session, error) {
	info, err := s.rt.db.Session(ctx, s.ref)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("session %q: %w", s.ref, err)
	}
	return info, err
}

func cleanText(what, text string) (string, error) {
	switch {
	case len(text) > MaxPrompt:
		return "", invalid("the %s is over the limit of %d MiB; put the text in a file, and name that", what, MaxPrompt>>20)
	case strings.TrimSpace(text) == "":
		return "", invalid("the %s is empty", what)
	}
	return validUTF8(text), nil
}

// identity returns the id and the name with which to create s.
func (s *Session) identity() (store.Session, error) {
	if s.unnamed {
		return store.Session{ID: s.ref}, nil
	}
	if strings.TrimSpace(s.ref) == "" || len(s.ref) > maxName || !utf8.ValidString(s.ref) || strings.ContainsFunc(s.ref, unicode.IsControl) {
		return store.Session{}, invalid("a session's name is 1 to %d bytes of text on one line", maxName)
	}
	return store.Session{ID: backend.NewID("s"), Name: s.ref}, nil
}

// newIdentity is that of a new session, whose name may be empty.
func (rt *Runtime) newIdentity(name string) (store.Session, error) {
	if name == "" {
		return rt.NewSession().identity()
	}
	return rt.Session(name).identity()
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
			agent = s.rt.agentOf(ctx, info.Settings)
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
		if err := sleep.For(ctx, pause); err != nil {
			return result, err
		}
	}
}
