package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/tui/conversation"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// tail is how many of a session's events are shown when it is opened. The pager has the rest.
	tail = 60
	// away is how long without a key means that nobody is watching.
	away = 10 * time.Second
)

// begin shows the session that the interface was opened with.
func (m *model) begin() {
	m.print(m.theme.Bold("Pawl") + m.theme.Dim(look.Fit(" "+m.options.Version+" · "+look.Clean(m.where())+" · /help", m.width-4)))
	m.attach(m.options.Session)
	if m.next.Model == "" && m.options.Home != nil {
		m.chooseModel(true)
	}
	m.composer.Prepend(m.options.Draft)
	if prompt := m.options.Prompt; prompt != "" && m.overlay != nil {
		m.composer.Prepend(prompt)
	} else if prompt != "" {
		m.submit(prompt, false)
	}
	if m.options.Offer && m.options.Prompt == "" {
		m.offerInterrupted()
	}
}

// attach turns the screen to a session. It reads a bounded part of the log, so the loop can wait for that.
func (m *model) attach(session front.Session) {
	m.unwatch()
	m.view.Abandon()
	m.print()
	from := m.reading.ID
	m.session = session
	m.reading = reading{served: m.options.Server != nil}
	m.driving = nil
	m.ours = false
	m.told = nil
	m.offered = nil
	m.queued, m.lost = nil, false
	m.view = conversation.New(m.theme, m.width)
	info, err := m.describe(session)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		m.fail(err)
	}
	m.reading.Session = info
	if info.ID != "" {
		m.recall(info, from)
		m.watch()
	}
	m.foresee()
}

// recall shows the end of a session that exists, which is opened from another.
func (m *model) recall(info store.Session, from string) {
	header := "Session " + cmp.Or(info.Name, info.ID) + ": " + info.Title
	if info.Seq > tail {
		header += " (ctrl+o shows what came before)"
	}
	// A fork that was made just now has nothing to show but what is on the screen. A server takes a moment more to give it an owner.
	fresh := info.Parent != "" && info.Parent == from && info.Updated.Sub(info.Created) < time.Second && !info.Prompted.After(info.Created)
	if fresh {
		header = "Session " + cmp.Or(info.Name, info.ID) + " is a fork of the above, and goes on from here."
	}
	m.say(header)
	ctx, stop := m.briefly()
	defer stop()
	for e, err := range m.session.Log(ctx, max(info.Seq-tail, 0)) {
		if err != nil {
			m.fail(err)
		}
		if err != nil || e.Seq > info.Seq {
			break
		}
		m.reading.add(e)
		if !fresh {
			m.view.Add(e)
		}
	}
	open, _ := m.host.Requests(ctx)
	for _, r := range open {
		if r.Session == info.ID {
			m.reading.ask(r.RequestOpened)
		}
	}
	if info.Status == event.Interrupted && !m.reading.served {
		m.view.Abandon()
	}
	// A conversation keeps its directory and its model, unless this start asked for others.
	flags, s := m.options.Wish.Settings, &m.wish.Settings
	if m.session != m.options.Session {
		s.Dir = info.Settings.Dir
	}
	if flags.Model == "" && flags.BaseURL == "" && info.Settings.Model != "" {
		s.Model, s.BaseURL = info.Settings.Model, info.Settings.BaseURL
	}
	s.Effort = cmp.Or(flags.Effort, info.Settings.Effort)
}

// foresee works out the settings of the next turn, for the status line.
func (m *model) foresee() {
	ctx, stop := m.briefly()
	defer stop()
	m.next, _ = m.host.Foresee(ctx, m.wish.Settings, m.reading.Settings)
}

// watch follows the log from where the reading stands.
func (m *model) watch() {
	ctx, stop := context.WithCancel(m.ctx)
	session, after := m.session, m.reading.Seq
	m.unwatch, m.lost = stop, false
	if after > 0 {
		m.spawn(func() then {
			pending, _ := session.Pending(ctx)
			return func() { m.learnPending(ctx, after, pending) }
		})
	}
	m.follow(ctx, session.Events(ctx, after), m.see)
}

// learnPending adds the messages from before the tail. One that was delivered meanwhile goes at the next step.
func (m *model) learnPending(ctx context.Context, upTo int64, pending []pawl.Pending) {
	if ctx.Err() != nil {
		return
	}
	for _, p := range pending {
		if p.Seq <= upTo-tail {
			m.reading.pend(p)
		}
	}
	if !m.reading.Status.Open() {
		m.takeBack(m.reading.stranded()...)
	}
}

// follow gives events to see, on the loop and in batches, until ctx ends.
func (m *model) follow(ctx context.Context, events iter.Seq2[event.Event, error], see func(event.Event)) {
	const batch = 1024
	news := make(chan then, batch)
	m.workers.Go(func() {
		defer close(news)
		for e, err := range events {
			next := func() { see(e) }
			if err != nil {
				next = func() {
					m.fail(err)
					m.lost = m.reading.served && !errors.Is(err, store.ErrNotFound)
				}
			}
			select {
			case news <- next:
			case <-ctx.Done():
				return
			}
		}
	})
	var listen tea.Cmd
	listen = func() tea.Msg {
		first, open := <-news
		return then(func() {
			if !open || ctx.Err() != nil {
				return
			}
			first()
			for n := len(news); n > 0 && ctx.Err() == nil; n-- {
				(<-news)()
			}
			m.run(listen)
		})
	}
	m.run(listen)
}

// see takes the next event of the session.
func (m *model) see(e event.Event) {
	if _, resumed := e.Data.(event.TurnResumed); resumed && m.driving == nil && !m.reading.served {
		m.ours = false
	}
	m.reading.add(e)
	m.view.Add(e)
	switch d := e.Data.(type) {
	case event.TurnQueued, event.ModeChanged, event.ModelChanged, event.SessionConfigured:
		m.foresee()
	case event.RequestOpened:
		m.ring("Pawl waits for you", cmp.Or(d.Question, d.Tool+" "+d.Subject))
	case event.TurnPaused:
		m.ring("Pawl is paused", d.Message)
	case event.TurnFinished:
		m.ring("Pawl: "+string(d.Status), cmp.Or(d.Error, d.Text))
		m.afterTurn(d.Status)
	case event.RequestResolved, event.ChildCancelling:
		if m.ours && m.driving == nil && m.reading.Status == event.Queued {
			m.resume()
		}
	}
	if list, ok := m.overlay.(*picker); ok && list.refresh != nil && e.Seq > 0 {
		list.refresh(e)
	}
}

// ring calls back a person who has looked away.
func (m *model) ring(title, body string) {
	if m.blurred || time.Since(m.lastKey) > away && time.Since(m.reading.since) > away {
		m.run(tea.Batch(tea.Raw("\a"), tea.Notify(title, plain.Line(body, 120))))
	}
}

// checkHolder notices that the process which drove the turn has died, since that leaves no event.
func (m *model) checkHolder() {
	r := &m.reading
	if r.served {
		m.checkServer()
		return
	}
	if r.Status != event.Running || m.driving != nil || time.Since(r.checked) < time.Second {
		return
	}
	r.checked = time.Now()
	if info, err := m.session.Info(m.ctx); err == nil && info.Status == event.Interrupted && info.Seq == r.Seq {
		r.Status = event.Interrupted
		m.view.Abandon()
	}
}

// offerInterrupted finds the latest turn in this directory whose process is gone, for Enter to resume.
func (m *model) offerInterrupted() {
	ctx, stop := m.briefly()
	defer stop()
	open, _ := m.host.Sessions(ctx, store.Filter{Open: true, Roots: true, Own: true, Dir: m.next.Dir})
	for _, s := range open {
		if r := (reading{Session: s, served: m.reading.served}); !r.working() && app.Owns(s.Settings) {
			m.offered = &s
			m.warn(fmt.Sprintf("A turn here is %s: %s", s.Status, s.Title))
			return
		}
	}
}
