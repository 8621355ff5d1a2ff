package pawl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/redact"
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

// A PromptOption adds to a prompt.
type PromptOption func(*promptOptions)

type promptOptions struct {
	files    []event.File
	settings event.Settings
	held     int64
	context  string
	schema   func() (json.RawMessage, error)
}

// WithFiles attaches images or PDFs.
func WithFiles(files ...event.File) PromptOption {
	return func(o *promptOptions) { o.files = append(o.files, files...) }
}

// WithSettings chooses the settings of this turn. What they say of agents and
// models is for [Agents] to read; a single [Agent] has no others to choose from.
func WithSettings(s event.Settings) PromptOption { return func(o *promptOptions) { o.settings = s } }

// Prompt starts a turn, and returns once the prompt is on the disk. The turn
// runs in the background, and ctx has no hold on it. If the session's latest
// turn has not finished, Prompt returns a [*BusyError].
func (s *Session) Prompt(ctx context.Context, text string, options ...PromptOption) (*Turn, error) {
	queued, agent, err := s.rt.preparePrompt(ctx, text, options)
	if err != nil {
		return nil, err
	}
	asked, screened := queued.Settings, false
	fresh, errName := s.identity()
	return persist(ctx, func() (*Turn, error) {
		info, err := s.Info(ctx)
		create := errors.Is(err, store.ErrNotFound)
		if create {
			info, err = fresh, errName
		}
		if err != nil {
			return nil, err
		}
		if info.Status.Open() {
			return nil, busy(info)
		}
		if queued.Settings, err = agent.settle(asked, info.Settings); err != nil {
			return nil, invalidError{err}
		}
		if err := cmp.Or(s.rt.checkFree(ctx, info), agent.checkModel(queued)); err != nil {
			return nil, err
		}
		if !screened {
			p := hook.Prompt{Turn: hook.Turn{Session: info.ID, Settings: queued.Settings}, First: create, Text: queued.Prompt, Context: queued.Context}
			if err := agent.screenPrompt(ctx, &p); err != nil {
				return nil, err
			}
			queued.Prompt, queued.Context, screened = p.Text, p.Context, true
		}
		j, err := s.rt.hold(ctx, info)
		if err != nil {
			return nil, err
		}
		if queued.Held != 0 && !isPending(&j.state, queued.Held) {
			j.lease.Release()
			return nil, ErrDelivered
		}
		if create {
			j.decide(event.SessionCreated{Name: info.Name})
		}
		j.decide(queued)
		if err := j.commit(true); err != nil {
			j.lease.Release()
			return nil, err
		}
		return s.rt.drive(j, agent, nil)
	})
}

func (rt *Runtime) preparePrompt(ctx context.Context, text string, options []PromptOption) (queued event.TurnQueued, agent Agent, err error) {
	var o promptOptions
	for _, option := range options {
		option(&o)
	}
	if text, err = cleanText("prompt", text); err != nil {
		return queued, agent, err
	} else if len(o.context) > MaxPrompt {
		return queued, agent, invalid("the context is over the limit of %d MiB", MaxPrompt>>20)
	}
	if o.settings.Parent = (event.Parent{}); o.schema != nil {
		if o.settings.Schema, err = o.schema(); err != nil {
			return queued, agent, invalidError{err}
		}
	}
	if _, ok := fixed(rt.agents); ok && (o.settings.Model != "" || o.settings.BaseURL != "" || o.settings.Fallback != nil) {
		return queued, agent, errFixedModel
	} else if f := o.settings.Finish; ok && (f.Check != "" || f.Goal || f.Judge != "" || f.After != nil) {
		return queued, agent, invalid("the settings say how to finish, which a fixed agent does not read: give it hooks")
	}
	if agent, err = rt.agent(ctx, o.settings); err != nil {
		return queued, agent, err
	}
	return event.TurnQueued{
		Prompt: redact.String(text, agent.Secrets), Files: o.files, Settings: o.settings, Held: o.held,
		Context: validUTF8(redact.String(o.context, agent.Secrets)),
	}, agent, nil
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
		if err := s.rt.db.Delete(ctx, info.ID); err != nil {
			return nil, err
		}
		return nil, os.RemoveAll(s.rt.outputOf(info.ID))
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
