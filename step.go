package pawl

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/tool"
)

// generate makes one attempt at a model call, or waits until it is due.
func (d *driver) generate(a state.Generate) error {
	ctx, release := d.ledger.timed(d.log.work)
	defer release()
	if waited, err := d.backOff(ctx, a.NotBefore); waited {
		return err
	}
	s := &d.log.state
	m := d.model(a.Model)
	req := &model.Request{Session: d.log.session, Tools: d.tools.latest.tools, Effort: s.Turn.Settings.Effort}
	var withheld []string
	if len(d.hooks.step) > 0 {
		var err error
		if m, withheld, err = d.shapeStep(ctx, m, req); m == nil {
			return err
		}
	}
	if !d.suits(m, req) {
		return nil
	}

	started := event.StepStarted{Model: m.Name(), Withheld: strings.Join(withheld, " "), Clip: a.Clip}
	if offered := strings.Join(namesOf(req.Tools), " "); offered != s.Offered {
		started.Offered = &offered
	}
	d.log.decide(started)
	if err := d.log.commit(false); err != nil {
		return err
	}
	req.Instructions, req.Messages = s.Instructions, s.Messages
	if model.InfoOf(m).NoVision {
		req.Messages = withoutFiles(req.Messages)
	}
	reply, soFar, err := d.callModel(ctx, m, req)
	switch {
	case err == nil:
	case errors.Is(context.Cause(ctx), tool.ErrCancelled):
		reply = model.Reply{Parts: []event.Part{{Text: soFar}}, Stop: event.StopCancelled, Usage: reply.Usage}
		// Nobody says what a stream cost that was cut off.
		reply.Usage.Unpriced = reply.Usage.Unpriced || reply.Usage.Cost == 0
	case ctx.Err() != nil:
		return context.Cause(ctx) // interrupted: as after a crash, the fragment is void
	default:
		d.log.observe(d.failure(m, reply.Usage, err))
		return nil
	}
	d.log.observe(event.StepFinished{
		Model: m.Name(), Parts: s.Settle(d.redacted(reply.Parts)), Stop: cmp.Or(reply.Stop, event.StopDone),
		Usage: reply.Usage, Warning: validUTF8(reply.Warning), Fill: s.FillAfter(reply, model.InfoOf(m).Window, d.env),
	})
	return nil
}

// callModel publishes a reply's fragments as they come, and also returns the text that was published.
func (d *driver) callModel(ctx context.Context, m model.Model, req *model.Request) (model.Reply, string, error) {
	var soFar strings.Builder
	text := d.stream(func(text string) event.Data {
		soFar.WriteString(text)
		return event.TextDelta{Text: text}
	})
	reasoning := d.stream(func(text string) event.Data { return event.ReasoningDelta{Text: text} })
	reply, err := m.Generate(ctx, req, func(delta model.Delta) {
		if delta.Text != "" {
			_ = reasoning.Flush()
		}
		_, _ = reasoning.Write([]byte(delta.Reasoning))
		_, _ = text.Write([]byte(delta.Text))
	})
	_, _ = reasoning.Flush(), text.Flush()
	return reply, soFar.String(), err
}

// backOff waits if a model call is not yet due. If that is cut short, the loop finds out why.
func (d *driver) backOff(ctx context.Context, until time.Time) (waited bool, err error) {
	wait := time.Until(until)
	if wait <= 0 {
		return false, nil
	}
	if err := d.log.commit(false); err != nil {
		return true, err
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	case <-d.log.heard:
	}
	return true, nil
}

// stream returns a writer whose text is published, once it is known to hold no part of a secret.
func (d *driver) stream(fragment func(text string) event.Data) *redact.Writer {
	turn := d.log.state.Turn.ID
	return redact.NewWriter(writerFunc(func(p []byte) { d.live(turn, fragment(string(p))) }), d.agent.Secrets)
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	if len(p) > 0 {
		f(p)
	}
	return len(p), nil
}

// redacted takes out the secrets that a model has worked out, though it was never shown them.
func (d *driver) redacted(parts []event.Part) []event.Part {
	parts = slices.Clone(parts)
	for i := range parts {
		p := &parts[i]
		p.Text, p.Reasoning = d.clean(p.Text), d.clean(p.Reasoning)
		if p.Call != nil {
			p.Call = &event.Call{ID: p.Call.ID, Name: p.Call.Name, Args: []byte(d.clean(string(p.Call.Args)))}
		}
	}
	return parts
}

func (d *driver) failure(m model.Model, usage event.Usage, err error) event.StepFailed {
	fault, ok := errors.AsType[*model.Error](err)
	if !ok {
		fault = &model.Error{Fault: model.Transient}
	}
	failed := event.StepFailed{Model: m.Name(), Fault: string(fault.Fault), Error: d.clean(err.Error()), Usage: usage}
	var wait time.Duration
	if failed.Remedy, wait = d.log.state.Remedy(fault, len(d.models), rand.Float64()); wait > 0 {
		failed.RetryAt = now().Add(wait).Truncate(time.Microsecond)
	} else if fault.RetryAfter > 0 {
		failed.Error += "; it asks for a wait of " + fault.RetryAfter.Round(time.Second).String()
	}
	return failed
}

// clean makes text from outside fit for the log.
func (d *driver) clean(text string) string { return validUTF8(redact.String(text, d.agent.Secrets)) }

func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// live publishes a fragment that is not stored.
func (d *driver) live(turn string, data event.Data) {
	e := event.Event{Session: d.log.session, Turn: turn, Time: now(), Data: data}
	d.log.feed.Publish(e)
	if d.rt.relay != nil {
		d.rt.relay.Tell(e)
	}
}
