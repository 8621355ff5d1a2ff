package pawl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/store"
)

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
