package tui

import (
	"context"
	"errors"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/store"
)

func (m *model) runOwn(command string) {
	session, dir := m.session, m.next.Dir
	m.aside("Running "+command, func(ctx context.Context) then {
		account, err := m.options.Home.RunOwn(ctx, dir, command)
		if errors.Is(err, context.Canceled) {
			return func() { m.say("The command was stopped.") }
		}
		if err != nil {
			return m.failure(err)
		}
		return func() { m.tell(session, account) }
	})
}

// tell waits its turn in the queue, where a first prompt may be about to create the session.
func (m *model) tell(session front.Session, account string) {
	m.do("Working", func(ctx context.Context) then {
		if err := session.Tell(ctx, account); !errors.Is(err, store.ErrNotFound) {
			return m.failure(err)
		}
		return func() {
			m.told = append(m.told, account)
			m.view.Add(event.Event{Data: event.SessionTold{Text: account}})
		}
	})
}

// isNote spares Markdown with a heading, and a reference such as #123.
func isNote(text string) bool {
	note, ok := strings.CutPrefix(strings.TrimRight(text, " \n"), "#")
	return ok && strings.Trim(note, "# ") != "" && !strings.Contains(note, "\n") && (note[0] < '0' || note[0] > '9')
}

func (m *model) jot(text string) {
	dir := m.next.Dir
	m.aside("Saving", func(ctx context.Context) then {
		note, err := m.options.Home.Jot(ctx, dir, text)
		return func() {
			if err != nil {
				m.composer.Prepend("#" + text)
				m.fail(err)
			} else {
				m.say("Remembered as " + note.ID + ", from the next turn on: " + note.Description)
			}
		}
	})
}
