package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/policy"
)

const quitHint = "Press ctrl+c again to leave."

// input gives a key or a paste to whatever has the keyboard.
func (m *model) input(msg tea.Msg) {
	var key string
	if press, ok := msg.(tea.KeyPressMsg); ok {
		key = press.String()
	}
	hint := m.hint
	m.hint, m.lastKey = "", time.Now()
	switch {
	case key == "ctrl+z":
		m.run(tea.Suspend)
	case m.pager != nil:
		if key == "ctrl+c" || m.pager.Key(key) {
			m.closePager()
		}
	case m.overlay != nil && key == "ctrl+c":
		m.overlay.update(tea.KeyPressMsg{Code: tea.KeyEscape})
	case m.overlay != nil:
		m.overlay.update(msg)
	case key == "ctrl+o":
		m.openPager(m.session)
	case m.dialog != nil && m.dialog.armed && m.answer(key, msg):
	case m.composer.Busy() && key != "ctrl+c" || !m.shortcut(key, hint):
		m.compose(msg)
	}
}

func (m *model) compose(msg tea.Msg) {
	submitted, cmd := m.composer.Update(msg)
	m.run(cmd)
	if submitted != nil {
		m.submit(submitted.Text, submitted.Later)
	}
}

// shortcut reports whether a key was one of the screen's own, and not the composer's.
func (m *model) shortcut(key, hint string) bool {
	empty, r := m.composer.Text() == "", &m.reading
	_, retrying := m.view.Activity(time.Now())
	switch {
	case key == "esc":
		m.stop()
	case key == "ctrl+c" && !empty:
		m.composer.Clear()
	case key == "ctrl+c" && hint == quitHint, key == "ctrl+d" && empty:
		m.quit()
	case key == "ctrl+c":
		m.stop()
		m.hint = quitHint
	case key == "shift+tab":
		m.cycleMode()
	case (key == "alt+up" || key == "up" && empty) && len(r.pending) > 0:
		m.takeBack(r.pending[len(r.pending)-1])
	case key != "enter" || !empty:
		return false
	case m.lost:
		m.rewatch()
	case m.offered != nil:
		m.switchTo(m.host.Session(m.offered.ID))
		if m.reading.stalled() {
			m.resume()
		}
	case retrying:
		m.try(m.session.Hurry)
	case r.stalled() && m.current == nil:
		m.resume()
	}
	return true
}

// stop ends the task under way, or else the turn. One that merely stands still takes /abandon.
func (m *model) stop() {
	switch status := m.reading.Status; {
	case m.dialog != nil:
		m.cancel()
	case m.slow() != nil:
		m.slow().cancel()
	case m.current != nil: // it is about to start the turn that is meant
		m.do("Cancelling", func(context.Context) then { return m.cancelIfOpen })
	case m.reading.working() || status == event.Waiting || m.driving != nil:
		m.cancel()
	}
}

func (m *model) cancelIfOpen() {
	if m.reading.ID != "" {
		m.cancel()
	}
}

// quit leaves once the messages that are on their way have reached the log.
func (m *model) quit() {
	if m.current != nil && time.Since(m.current.since) > time.Second {
		m.current.cancel()
	}
	m.do("Leaving", func(context.Context) then { return m.leave })
}

// cycleMode leaves out "all", which a slip of the finger should not choose.
func (m *model) cycleMode() {
	modes := []policy.Mode{policy.Edit, policy.Plan, policy.Ask}
	mode, _ := policy.ParseMode(m.shownSettings().Mode)
	m.setMode(modes[(slices.Index(modes, mode)+1)%len(modes)])
}
