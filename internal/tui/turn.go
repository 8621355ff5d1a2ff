package tui

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/tui/compose"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// submit acts on what was typed. If a turn is under way, later holds it for the next.
func (m *model) submit(text string, later bool) {
	m.rewatch()
	own := strings.HasPrefix(text, "!") && strings.TrimSpace(text[1:]) != ""
	switch {
	case m.command(text):
	case m.options.Home == nil && (own || isNote(text)):
		m.warn("!command and #note act on this machine, and the session is on a server. To send it as it is, put a space before it.")
		m.composer.Prepend(text)
	case own:
		m.runOwn(strings.TrimSpace(text[1:]))
	case isNote(text):
		m.jot(strings.Trim(text, "# \n"))
	default:
		m.send(message{text: text, later: later})
	}
}

// A message is something for the model.
type message struct {
	text  string
	later bool
	held  int64 // the held prompt that it is
	// turn, if set, makes it a turn of a special kind, which cannot steer another.
	turn func(*event.Settings)
}

// send steers the turn that is open when the message gets to the log, or else starts one. If that fails, the text comes back.
func (m *model) send(msg message) {
	m.offered = nil
	t := &task{what: "Starting", message: msg.text}
	if msg.held != 0 {
		t.message = "" // which the log has
	}
	m.queue = append(m.queue, t)
	t.prepare = func() func(context.Context) then {
		session, wish, dir := m.session, m.wish, m.sharedDir()
		if msg.turn != nil {
			msg.turn(&wish.Settings)
		}
		p := front.Prompt{Wish: wish, Text: msg.text, Context: strings.Join(m.told, "\n\n"), Held: msg.held}
		return func(ctx context.Context) then {
			turn, status, err := m.deliver(ctx, session, p, msg, dir)
			return func() {
				switch {
				case errors.Is(err, pawl.ErrDelivered):
				case err != nil:
					if msg.held == 0 && !app.IsReview(wish.Settings) {
						m.composer.Prepend(msg.text)
					} else if msg.held != 0 {
						m.takeBack(m.reading.stranded()...)
					}
					if !errors.Is(err, context.Canceled) {
						m.fail(err)
					}
				case turn != nil:
					m.began(turn, wish.Settings)
				default:
					m.added(msg, status)
				}
			}
		}
	}
}

// added follows up a message to a turn that was open.
func (m *model) added(msg message, status event.Status) {
	if m.reading.ID == "" { // another process has created the session
		m.attach(m.session)
	}
	if msg.later && m.reading.served {
		m.queued = append(m.queued, msg.text)
	}
	if msg.later || msg.held != 0 {
		return
	}
	if status == event.Interrupted && !m.reading.served || status == event.Paused {
		m.resume()
	}
	dir := m.sharedDir()
	m.spawn(func() then {
		if files, _ := compose.Images(msg.text, dir); len(files) > 0 {
			return func() { m.say("Steering attaches no files. The model gets the path, and can read it.") }
		}
		return nil
	})
}

// deliver runs off the loop. It returns the turn that it started, or else how the one stood that it added to.
func (m *model) deliver(ctx context.Context, session front.Session, p front.Prompt, msg message, dir string) (*front.Turn, event.Status, error) {
	for {
		info, err := session.Info(ctx)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, "", err
		}
		switch open := info.Status.Open(); {
		case open && msg.held != 0:
			return nil, event.Running, nil // another screen was quicker, and it stays held
		case open && msg.turn != nil:
			return nil, "", errors.New("a turn is under way: let it finish, or cancel it with esc")
		case open && msg.later:
			if m.options.Server != nil { // which begins it with no word from here
				p.Files, err = images(p, dir)
			}
			if err == nil {
				err = session.Hold(ctx, info, p)
			}
		case open:
			err = session.Steer(ctx, msg.text)
		default:
			if p.Files, err = images(p, dir); err != nil {
				return nil, "", err
			}
			turn, err := session.Start(ctx, info, p)
			if _, busy := errors.AsType[*pawl.BusyError](err); !busy {
				return turn, "", err
			}
			continue
		}
		if !errors.Is(err, pawl.ErrNoTurn) {
			return nil, info.Status, err
		}
	}
}

// images loads those of this machine that a prompt names, from dir or else the current directory.
func images(p front.Prompt, dir string) ([]event.File, error) {
	if app.IsReview(p.Settings) { // whose text is a diff, and not the person's
		return nil, nil
	}
	return compose.Images(p.Text, dir)
}

// began takes up a new turn. The mode that was asked for is the session's from here on, for a plan or another process to change.
func (m *model) began(turn *front.Turn, asked event.Settings) {
	s := &m.wish.Settings
	info, _ := m.describe(m.session)
	s.Dir, m.options.Typed = cmp.Or(info.Settings.Dir, s.Dir), (app.Wish{})
	if s.Mode == asked.Mode {
		s.Mode = ""
	}
	m.told = nil
	if m.reading.ID == "" {
		m.reading.ID = turn.Session
		m.watch()
	}
	m.drive(turn)
}

func (m *model) drive(turn *front.Turn) {
	if m.reading.served {
		return
	}
	m.driving, m.ours = turn, true
	m.spawn(func() then {
		_, err := turn.Wait(m.ctx)
		return func() {
			if m.driving != turn {
				return
			}
			m.driving = nil
			if err != nil {
				m.fail(err)
			} else if m.reading.Status == event.Queued { // a decision came while it was stopping
				m.resume()
			}
		}
	})
}

func (m *model) resume() {
	session, typed, was := m.session, m.options.Typed, m.reading.Settings
	m.options.Typed = app.Wish{}
	if typed.Settings.Sandbox != "" || typed.Settings.Network != "" {
		m.warn("A turn keeps the sandbox that it began with. The one that you asked for holds from the next turn on.")
	}
	m.do("Resuming", func(ctx context.Context) then {
		if err := adjust(ctx, session, was, typed); err != nil {
			return m.failure(err)
		}
		turn, err := session.Resume(ctx)
		if _, taken := errors.AsType[*pawl.BusyError](err); taken {
			return nil
		}
		if err != nil {
			return m.failure(err)
		}
		return func() { m.drive(turn) }
	})
}

// adjust gives a turn that is open what flags asked for.
func adjust(ctx context.Context, session front.Session, was event.Settings, typed app.Wish) (err error) {
	s := typed.Settings
	if change := (event.ModelChanged{Model: s.Model, BaseURL: s.BaseURL, Effort: s.Effort}); change != (event.ModelChanged{}) {
		err = session.SetModel(ctx, change)
	}
	if s.Mode != "" && err == nil {
		err = session.SetMode(ctx, policy.Mode(s.Mode))
	}
	if typed.Limits != nil && typed.Limits(was.Limits) != was.Limits && err == nil {
		err = session.SetLimits(ctx, typed.Limits(was.Limits))
	}
	return err
}

// cancel does not queue behind other tasks, one of which may be what hangs.
func (m *model) cancel() {
	// A server would begin this screen's follow-ups as soon as the turn ends, so they come back first.
	session := m.session
	mine := slices.DeleteFunc(slices.Clone(m.reading.pending), func(p pawl.Pending) bool { return p.Turn == "" || !slices.Contains(m.queued, p.Text) })
	m.spawn(func() then {
		recalled := m.recallAll(m.ctx, session, mine)
		err := unlessEnded(session.Cancel(m.ctx))
		return func() {
			recalled()
			if err != nil {
				m.fail(err)
			}
		}
	})
}

// afterTurn starts the first held prompt after a turn that completed. After any other, what is pending comes back.
func (m *model) afterTurn(status event.Status) {
	pending := m.reading.stranded()
	if held := slices.IndexFunc(pending, func(p pawl.Pending) bool { return p.Held }); held >= 0 && status == event.Completed {
		m.send(message{text: pending[held].Text, held: pending[held].Seq})
		return
	}
	m.takeBack(pending...)
}

// takeBack moves pending messages to the composer, those that the model has not got meanwhile.
func (m *model) takeBack(pending ...pawl.Pending) {
	if len(pending) == 0 {
		return
	}
	session, pending := m.session, slices.Clone(pending)
	m.do("Recalling", func(ctx context.Context) then { return m.recallAll(ctx, session, pending) })
}

// recallAll runs off the loop.
func (m *model) recallAll(ctx context.Context, session front.Session, pending []pawl.Pending) then {
	var texts []string
	var errs []error
	for _, p := range pending {
		if err := session.Recall(ctx, p.Seq); err == nil {
			texts = append(texts, p.Text)
		} else if !errors.Is(err, pawl.ErrDelivered) {
			errs = append(errs, err)
		}
	}
	return func() {
		if len(texts) > 0 {
			m.composer.Prepend(strings.Join(texts, "\n"))
		}
		if len(errs) > 0 {
			m.fail(errs[0])
		}
	}
}
