package tui

import (
	"context"
	"net/http"
	"os"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
	"github.com/pawl-runtime/pawl/store"
)

// This file is where a server and this home differ.

// briefly returns the context for a call that the loop waits for. A server that is away must not freeze the screen.
func (m *model) briefly() (context.Context, context.CancelFunc) {
	if m.options.Server == nil {
		return m.ctx, func() {}
	}
	patience := 5 * time.Second
	if m.away.Load() {
		patience = 200 * time.Millisecond
	}
	return context.WithTimeoutCause(m.ctx, patience, client.ErrAway)
}

// describe is [front.Reader.Info] on the loop.
func (m *model) describe(session front.Session) (store.Session, error) {
	ctx, stop := m.briefly()
	defer stop()
	return session.Info(ctx)
}

// where names the place that the interface was opened in.
func (m *model) where() string {
	if c := m.options.Server; c != nil {
		return c.URL() + " · " + m.wish.Settings.Dir
	}
	return tilde(m.wish.Settings.Dir)
}

// sharedDir returns the session's directory, or "" if that is on another machine.
func (m *model) sharedDir() string {
	if c := m.options.Server; c != nil && !c.Shares(m.next.Dir) {
		return ""
	}
	return m.next.Dir
}

func (m *model) isDir(dir string) bool {
	if m.options.Server == nil {
		info, err := os.Stat(dir)
		return err == nil && info.IsDir()
	}
	ctx, stop := m.briefly()
	defer stop()
	_, err := m.options.Server.DirIn(ctx, m.next.Owner.Project, dir)
	return err == nil
}

// redact runs off the loop.
func (m *model) redact(text string) string {
	if c := m.options.Server; c != nil {
		return c.Redact(text)
	}
	return m.options.Home.Redact(m.options.Wish.Settings.Dir, text)
}

// rewatch follows the log again, if the server stayed away for too long.
func (m *model) rewatch() {
	if m.lost && m.reading.ID != "" {
		m.unwatch()
		m.watch()
	}
}

// checkServer finds out why a turn stays queued, since that leaves no event.
func (m *model) checkServer() {
	r, id := &m.reading, m.reading.ID
	if r.Status == event.Running || m.away.Load() || time.Since(r.checked) < 3*time.Second || time.Since(r.Updated) < time.Second {
		return
	}
	r.checked = time.Now()
	m.spawn(func() then {
		s, err := client.Call[resource.Session](m.ctx, m.options.Server, http.MethodGet, client.Path("/v1/sessions", id), nil)
		return func() {
			if err == nil && r.ID == id {
				r.trouble = s.Problem
			}
		}
	})
}

func (m *model) pickServersModel() {
	m.aside("Listing models", func(ctx context.Context) then {
		names, err := m.options.Server.Models(ctx)
		if err != nil {
			return m.failure(err)
		}
		return func() {
			if len(names) == 0 {
				m.say("The server lists no model. /model NAME names one.")
				return
			}
			o := pick.Options{Title: "The server's models", Hint: "type to search"}
			for i, name := range names {
				o.Items = append(o.Items, pick.Item{Label: name, Value: name})
				if name == m.next.Model {
					o.Selected = i
				}
			}
			m.pick(o, func(c pick.Choice) { m.model(c.Value) })
		}
	})
}
