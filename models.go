package pawl

import (
	"cmp"
	"context"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/store"
)

// SetModel changes the model, the effort or both of the turn under way, from its
// next step on, and of its children that have the same. A new turn takes them from [WithSettings].
func (s *Session) SetModel(ctx context.Context, change event.ModelChanged) (err error) {
	if change.Effort, err = model.ParseEffort(change.Effort); err != nil {
		return invalidError{err}
	}
	if _, ok := fixed(s.rt.agents); ok && change.Model != "" {
		return errFixedModel
	}
	if change.Model == "" && change.BaseURL != "" {
		return invalid("a base URL belongs to a model: name that too")
	}
	_, err = s.input(ctx, func(info store.Session) ([]event.Data, error) {
		if info.Settings.Parent.Session != "" {
			return nil, errChild(info)
		}
		if change.Model != "" {
			agent, err := s.rt.agent(ctx, change.Apply(info.Settings))
			if err != nil {
				return nil, err
			}
			change.Model = agent.Model.Name()
		}
		return s.toOpenTurn(change)(info)
	})
	return err
}

func choiceOf(s event.Settings) event.ModelChanged {
	return event.ModelChanged{Model: s.Model, BaseURL: s.BaseURL}
}

// model returns the one at a position in the fallback chain.
func (d *driver) model(at int) model.Model { return d.models[min(at, len(d.models)-1)] }

// followModel opens the model that the log has changed to. The tools stay, since calls of them may be pending.
func (d *driver) followModel() {
	t := &d.log.state.Turn
	if choiceOf(t.Settings) == d.chosen || t.Cancelling {
		return
	}
	agent, err := d.rt.agent(d.ctx, t.Settings)
	d.chosen = choiceOf(t.Settings)
	if err != nil {
		d.log.observe(event.TurnChecked{By: "model", Pause: d.clean(err.Error())})
		return
	}
	d.models, d.agent.Secrets = agent.models(), union(d.agent.Secrets, agent.Secrets)
}

// A lack is something that a model cannot do, and what comes of that.
type lack struct{ problem, result string }

// lacks returns what m is known to lack of what is needed.
func lacks(m model.Model, tools, files bool) (all []lack) {
	info := model.InfoOf(m)
	if info.NoTools && tools {
		all = append(all, lack{m.Name() + " cannot call tools", "so it is offered none"})
	}
	if info.NoVision && files {
		all = append(all, lack{m.Name() + " cannot look at images or PDFs", "so they are left out"})
	}
	return all
}

const chooseAnother = ", and the turn is strict: choose another model"

// checkModel refuses a strict turn that would fail at its first step.
func (a *Agent) checkModel(q event.TurnQueued) error {
	if all := lacks(a.Model, len(a.Tools) > 0, len(q.Files) > 0); len(all) > 0 && q.Settings.Strict {
		return invalid("%s", all[len(all)-1].problem+chooseAnother)
	}
	return nil
}

// suits takes the tools out of a request if m has no use for them, and reports whether the step may go ahead.
func (d *driver) suits(m model.Model, req *model.Request) bool {
	info, s := model.InfoOf(m), &d.log.state
	for _, l := range lacks(m, len(req.Tools) > 0, info.NoVision && slices.ContainsFunc(s.Messages, hasFile)) {
		if s.Turn.Settings.Strict {
			d.log.decide(event.TurnChecked{By: "strict", Fail: l.problem + chooseAnother})
			return false
		}
		d.warn(l.problem + ", " + l.result)
	}
	if info.NoTools {
		req.Tools = nil
	}
	return true
}

func hasFile(m *model.Message) bool {
	return slices.ContainsFunc(m.Parts, func(p event.Part) bool { return p.File != nil })
}

// withoutFiles leaves the conversation itself as it is, for a later model that can look.
func withoutFiles(messages []*model.Message) []*model.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		if !hasFile(m) {
			continue
		}
		messages[i] = &model.Message{Role: m.Role, Model: m.Model, Call: m.Call, Failed: m.Failed, Parts: slices.Clone(m.Parts)}
		for j, p := range m.Parts {
			if p.File != nil {
				messages[i].Parts[j] = event.Part{Text: "\n[" + cmp.Or(p.File.Name, p.File.Type) + " is left out, because you cannot look at it.]"}
			}
		}
	}
	return messages
}
