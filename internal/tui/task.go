package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
)

// spawn does something off the loop, beside whatever else is being done.
func (m *model) spawn(f func() then) {
	result := make(chan then, 1)
	m.workers.Go(func() { result <- f() })
	m.run(func() tea.Msg { return <-result })
}

// A task is something that the person asked for, and can stop.
type task struct {
	what    string // for the spinner
	message string // that it carries, and that is nowhere else until it is done
	prepare func() func(context.Context) then
	cancel  context.CancelFunc
	since   time.Time
}

// do queues a task that changes the session. These are done in order, so that they reach the log as they were typed.
func (m *model) do(what string, work func(context.Context) then) {
	m.queue = append(m.queue, &task{what: what, prepare: func() func(context.Context) then { return work }})
}

// try is do for work whose only news is its failure.
func (m *model) try(work func(context.Context) error) {
	m.do("Working", func(ctx context.Context) then { return m.failure(work(ctx)) })
}

// aside begins a task that no message or decision should wait for.
func (m *model) aside(what string, work func(context.Context) then) {
	t := &task{what: what, prepare: func() func(context.Context) then { return work }}
	m.asides = append(m.asides, t)
	m.launch(t, func() { m.asides = slices.DeleteFunc(m.asides, func(other *task) bool { return other == t }) })
}

// work begins the next task of the queue. Its prepare runs on the loop, and so sees what those before it changed.
func (m *model) work() {
	if m.current == nil && len(m.queue) > 0 && !m.quitting {
		m.current, m.queue = m.queue[0], m.queue[1:]
		m.launch(m.current, func() { m.current = nil })
	}
}

func (m *model) launch(t *task, done func()) {
	ctx, cancel := context.WithCancel(m.ctx)
	t.cancel, t.since = cancel, time.Now()
	work := t.prepare()
	m.spawn(func() then {
		defer cancel()
		finish := work(ctx)
		return func() {
			done()
			if finish != nil {
				finish()
			}
		}
	})
}

// slow returns the task that has taken long enough to be shown, and that Esc stops, or nil.
func (m *model) slow() *task {
	for _, t := range append([]*task{m.current}, m.asides...) {
		if t != nil && time.Since(t.since) > 2*frame {
			return t
		}
	}
	return nil
}

func (m *model) failure(err error) then {
	if err == nil {
		return nil
	}
	return func() { m.fail(err) }
}
