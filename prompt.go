package pawl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/store"
)

// A PromptOption adds to a prompt.
type PromptOption func(*promptOptions)

type promptOptions struct {
	files          []event.File
	settings       event.Settings
	held           int64
	context        string
	key, by, byKey string
	order          event.Order
	schema         func() (json.RawMessage, error)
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
	p, err := s.rt.preparePrompt(ctx, text, options)
	if err != nil {
		return nil, err
	}
	if p.Key != "" || p.Order != (event.Order{}) {
		return nil, invalid("Prompt runs a turn at once: a key or an order is for Enqueue")
	}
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
		if err := p.fit(ctx, info); err != nil {
			return nil, err
		}
		j, err := s.rt.hold(ctx, info)
		if err != nil {
			return nil, err
		}
		if p.Held != 0 && !isPending(&j.state, p.Held) {
			j.lease.Release()
			return nil, ErrDelivered
		}
		if create {
			j.decide(event.SessionCreated{Name: info.Name})
		}
		j.decide(p.TurnQueued)
		if err := j.commit(true); err != nil {
			j.lease.Release()
			return nil, err
		}
		return s.rt.drive(j, p.agent, nil)
	})
}

// A prompt is on its way to the log.
type prompt struct {
	event.TurnQueued
	rt       *Runtime
	agent    Agent
	asked    event.Settings
	screened bool
}

func (rt *Runtime) preparePrompt(ctx context.Context, text string, options []PromptOption) (_ *prompt, err error) {
	var o promptOptions
	for _, option := range options {
		option(&o)
	}
	if text, err = cleanText("prompt", text); err != nil {
		return nil, err
	}
	if len(o.context) > MaxPrompt {
		return nil, invalid("the context is over the limit of %d MiB", MaxPrompt>>20)
	}
	o.settings.Parent = event.Parent{}
	if o.schema != nil {
		if o.settings.Schema, err = o.schema(); err != nil {
			return nil, invalidError{err}
		}
	}
	if _, ok := fixed(rt.agents); ok && (o.settings.Model != "" || o.settings.BaseURL != "" || o.settings.Fallback != nil) {
		return nil, errFixedModel
	} else if f := o.settings.Finish; ok && (f.Check != "" || f.Goal || f.Judge != "" || f.After != nil) {
		return nil, invalid("the settings say how to finish, which a fixed agent does not read: give it hooks")
	}
	agent, err := rt.agent(ctx, o.settings)
	if err != nil {
		return nil, err
	}
	if o.order.NotBefore.Before(now()) {
		o.order.NotBefore = time.Time{}
	}
	return &prompt{rt: rt, agent: agent, asked: o.settings, TurnQueued: event.TurnQueued{
		Prompt: redact.String(text, agent.Secrets), Files: o.files, Held: o.held,
		Context: validUTF8(redact.String(o.context, agent.Secrets)), By: o.by, ByKey: o.byKey, Key: o.key, Order: o.order,
	}}, nil
}

// fit settles the prompt's settings for a session as it stands, and shows it to the hooks, once.
func (p *prompt) fit(ctx context.Context, info store.Session) (err error) {
	if p.Settings, err = p.agent.settle(p.asked, info.Settings); err != nil {
		return invalidError{err}
	}
	if err := cmp.Or(p.rt.checkFree(ctx, info), p.agent.checkModel(p.TurnQueued)); err != nil || p.screened {
		return err
	}
	first := info.Turn == "" && info.Title == "" && len(info.Queue) == 0
	seen := hook.Prompt{Turn: hook.Turn{Session: info.ID, Settings: p.Settings}, First: first, Text: p.Prompt, Context: p.Context}
	if err := p.agent.screenPrompt(ctx, &seen); err != nil {
		return err
	}
	p.Prompt, p.Context, p.screened = seen.Text, seen.Context, true
	return nil
}
