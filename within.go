package pawl

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/model"
)

// The functions of this file are for the code of tools, hooks and reducers, and take its context.

// within returns the running call that ctx belongs to, locked, so that it cannot end meanwhile.
func within(ctx context.Context) (c *call, unlock func(), err error) {
	host, _ := toolcall.From(ctx)
	c, ok := host.(*call)
	if !ok {
		return nil, nil, errNotRunning
	}
	c.mu.Lock()
	if !c.running {
		c.mu.Unlock()
		return nil, nil, errNotRunning
	}
	return c, c.mu.Unlock, nil
}

// SessionOf returns the session whose tool or hook ctx belongs to, or nil.
func SessionOf(ctx context.Context) *Session {
	c, unlock, err := within(ctx)
	if err != nil {
		return nil
	}
	defer unlock()
	return c.driver.rt.Session(c.driver.log.session)
}

// Conversation returns the messages of the session whose tool or hook ctx belongs
// to, as its model has them. They must not be changed.
func Conversation(ctx context.Context) (messages []*model.Message) {
	if c, unlock, err := within(ctx); err == nil {
		defer unlock()
		c.driver.log.view(func(s *state.State) { messages = slices.Clip(s.Messages) })
	}
	return messages
}

// Warn tells the user something from a tool or a hook, once in a turn. The model is not told.
func Warn(ctx context.Context, text string) {
	if c, unlock, err := within(ctx); err == nil {
		defer unlock()
		c.driver.warn(text)
	}
}

func (d *driver) warn(text string) {
	const most = 100 // in a turn
	text, said := d.clean(text), false
	d.log.view(func(s *state.State) { said = len(s.Turn.Warnings) >= most || slices.Contains(s.Turn.Warnings, text) })
	if !said {
		d.log.observe(event.TurnWarned{Text: text})
	}
}

// Consult asks a model one question, without tools, and tries twice more if the
// failure may pass. From a tool, a hook or a reducer, what that costs goes into the
// log under purpose, and counts against the turn's limits.
func Consult(ctx context.Context, m model.Model, purpose, instructions, prompt string) (text string, err error) {
	const attempts, backoff = 3, 500 * time.Millisecond
	for attempt := 1; ; attempt++ {
		var usage event.Usage
		text, usage, err = askOnce(ctx, m, instructions, prompt)
		if c, unlock, err := within(ctx); err == nil {
			c.driver.spend(m, purpose, usage)
			unlock()
		}
		fault, ok := errors.AsType[*model.Error](err)
		if !ok || fault.Fault != model.Transient || attempt == attempts || fault.RetryAfter > time.Minute {
			return text, err
		}
		if err := sleep.For(ctx, max(fault.RetryAfter, backoff<<(attempt-1))); err != nil {
			return "", err
		}
	}
}

// aside is one attempt of [Consult], for the driver, whose log has the retries.
func (d *driver) aside(ctx context.Context, m model.Model, purpose, instructions, prompt string) (string, error) {
	text, usage, err := askOnce(ctx, m, instructions, prompt)
	d.spend(m, purpose, usage)
	return text, err
}

func (d *driver) spend(m model.Model, purpose string, usage event.Usage) {
	if usage != (event.Usage{}) {
		d.log.observe(event.UsageSpent{Model: m.Name(), For: purpose, Usage: usage})
	}
}

func askOnce(ctx context.Context, m model.Model, instructions, prompt string) (string, event.Usage, error) {
	reply, err := m.Generate(ctx, &model.Request{
		Instructions: instructions,
		Messages:     []*model.Message{{Role: model.User, Parts: []event.Part{{Text: validUTF8(prompt)}}}},
	}, func(model.Delta) {})
	var text strings.Builder
	for _, p := range reply.Parts {
		text.WriteString(p.Text)
	}
	if err == nil && (reply.Stop == event.StopRefused || strings.TrimSpace(text.String()) == "") {
		err = &model.Error{Fault: model.Invalid, Message: m.Name() + " refused, or said nothing"}
	}
	return text.String(), reply.Usage, err
}
