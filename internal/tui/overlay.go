package tui

import (
	"context"
	"errors"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/tui/conversation"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
	"github.com/pawl-runtime/pawl/internal/tui/setup"
	"github.com/pawl-runtime/pawl/store"
)

// A picker is a list that closes when something is chosen.
type picker struct {
	*pick.List
	m      *model
	chosen func(pick.Choice)
	// These may be nil. They are told of a stored event of the session, and of a change to the query.
	refresh func(event.Event)
	typed   func(query string)
}

func (m *model) pick(o pick.Options, chosen func(pick.Choice)) *picker {
	o.Theme = m.theme
	p := &picker{List: pick.New(o), m: m, chosen: chosen}
	m.overlay = p
	return p
}

func (p *picker) update(msg tea.Msg) {
	query := p.Query()
	if choice := p.Update(msg); choice != nil {
		p.m.overlay = nil
		if !choice.Cancelled {
			p.chosen(*choice)
		}
	} else if p.typed != nil && p.Query() != query {
		p.typed(p.Query())
	}
}

// A line asks for one line of text.
type line struct {
	m     *model
	title string
	field pick.Field
	done  func(string)
}

func (l *line) update(msg tea.Msg) {
	switch key, _ := msg.(tea.KeyPressMsg); key.String() {
	case "esc":
		l.m.overlay = nil
	case "enter":
		l.m.overlay = nil
		l.done(l.field.Text())
	default:
		l.field.Update(msg)
	}
}

func (l *line) View(width, _ int) ([]string, int, int) {
	text, x := l.field.View(width - 2)
	return []string{l.m.theme.Bold(look.Fit(look.Clean(l.title), width)), l.m.theme.Accent("❯ ") + text}, x + 2, 1
}

// A chooser is the choice of a model.
type chooser struct {
	*setup.Flow
	m *model
}

func (m *model) chooseModel(firstRun bool) {
	flow, cmd := setup.New(m.ctx, m.options.Home, m.theme, m.next, firstRun)
	m.overlay = chooser{flow, m}
	m.run(cmd)
}

func (c chooser) update(msg tea.Msg) {
	result, cmd := c.Update(msg)
	c.m.run(cmd)
	if result == nil {
		return
	}
	c.m.overlay = nil
	if !result.Cancelled {
		c.m.setModel(event.ModelChanged{Model: result.Model, BaseURL: result.BaseURL})
	}
	if result.Saved {
		c.m.say("It is saved as your default in " + tilde(c.m.options.Home.Paths.ConfigFile()) + ".")
	}
}

// A pager has the whole screen, and follows a session of its own: this one, or a child.
type pager struct {
	*conversation.Pager
	stop context.CancelFunc
}

func (m *model) openPager(session front.Session) {
	info, err := m.describe(session)
	if errors.Is(err, store.ErrNotFound) {
		m.hint = "There is nothing to look back on yet."
		return
	}
	if err != nil {
		m.fail(err)
		return
	}
	ctx, stop := context.WithCancel(m.ctx)
	p := conversation.NewPager(m.theme, info.Title)
	m.pager = &pager{p, stop}
	m.follow(ctx, session.Events(ctx, 0), func(e event.Event) {
		p.Add(e)
		if e.Seq == info.Seq && info.Status == event.Interrupted {
			p.Abandon()
		}
	})
}

func (m *model) closePager() {
	if m.pager != nil {
		m.pager.stop()
		m.pager = nil
	}
}
