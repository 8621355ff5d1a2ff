package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/state"
)

// A turn folds a session's latest turn into spans, and holds only those that are open.
type turn struct {
	*Tracer
	session string
	seq     int64 // of the last event
	silent  bool  // the event is another process's to report

	id      string // empty between turns
	trace   trace.TraceID
	flags   trace.TraceFlags
	whole   trace.Span
	step    *span
	pause   *span
	calls   map[string]*span
	waits   map[string]*span // by request
	decided []*span          // waits that have ended, and have yet to be sent

	last time.Time // of the holder's last event
	free time.Time // since when a summary can have been under way
}

// A span is plain data until it ends, since another process may be the one to end it.
type span struct {
	name       string
	kind       trace.SpanKind
	id, parent trace.SpanID
	start, end time.Time
	attributes []attribute.KeyValue
	fault      string // its error.type
	detail     string // the error's text, which may quote the conversation
}

func (s *span) add(attributes ...attribute.KeyValue) {
	s.attributes = append(s.attributes, attributes...)
}

func (t *turn) fold(e event.Event) {
	t.seq = e.Seq
	switch d := e.Data.(type) {
	case event.TurnQueued:
		t.begin(e, d)
	case event.SessionForked, event.SessionImported:
		t.id = ""
	case event.UsageSpent:
		t.spend(e, d)
	}
	if t.id == "" {
		return
	}
	switch d := e.Data.(type) {
	case event.TurnSteered, event.TurnCancelling, event.TurnPausing, event.ModeChanged, event.ModelChanged, event.LimitsChanged, event.SessionTitled, event.ChildCancelling:
		return
	case event.ContextCompacting:
		t.free = e.Time
		return
	case event.RequestResolved:
		t.resolve(e, d)
		return
	}
	// Any process can append the above. These are sure to be seen by exactly one, the holder.
	for _, wait := range t.decided {
		t.send(wait, wait.end)
	}
	t.decided = nil
	t.foldWork(e)
	t.last = e.Time
}

func (t *turn) foldWork(e event.Event) {
	switch d := e.Data.(type) {
	case event.TurnStarted:
		t.free = e.Time
	case event.TurnResumed:
		t.resume(e, d)
	case event.TurnPaused:
		t.cutStep(e.Time)
		t.pause = t.open(e, "paused", attribute.String("pawl.pause.reason", string(d.Reason)))
	case event.TurnFinished:
		t.finish(e, d)
	case event.StepStarted:
		t.cutStep(e.Time)
		t.step = t.chat(e, d.Model)
	case event.StepFailed:
		t.fail(e, d)
	case event.StepFinished:
		t.reply(e, d)
	case event.ContextCompacted:
		s := t.open(e, "compact", compacted(d)...)
		if d.Keep > 0 {
			s.start = t.free
		}
		t.send(s, e.Time)
	case event.ToolScreened:
		t.amend(d.Call, d.Args)
	case event.ToolStarted:
		t.call(e, d.Call)
	case event.ToolFinished:
		t.result(e, d)
	case event.RequestOpened:
		if d.Child == "" { // or it is in the child's own turn
			wait := t.open(e, "wait "+string(d.Kind), attribute.String("pawl.request.id", state.RootRequest(d.ID)))
			wait.parent, t.waits[d.ID] = t.call(e, d.Call).id, wait
		}
	}
}

// begin starts the turn's own span, to learn whether it is sampled. Each process
// that drives the turn does so, and only the last ends it.
func (t *turn) begin(e event.Event, d event.TurnQueued) {
	above := d.Settings.Parent
	*t = turn{
		Tracer: t.Tracer, session: t.session, seq: t.seq, silent: t.silent, id: e.Turn, last: e.Time,
		trace: traceID(cmp.Or(above.Root, e.Turn)), calls: map[string]*span{}, waits: map[string]*span{},
	}
	s := &span{name: strings.TrimSpace("invoke_agent " + d.Settings.Agent), id: spanID(t.id, "turn"), start: e.Time}
	s.add(operation("invoke_agent"), attribute.String("gen_ai.agent.name", d.Settings.Agent))
	s.add(modelOf(d.Settings.Model)...)
	s.add(t.options.input(d.Prompt)...)
	if above.Turn != "" {
		// The root is sampled or not for all its descendants, wherever it is being read.
		t.flags = t.start(&span{name: "invoke_agent", id: spanID(above.Root, "turn"), start: e.Time}).SpanContext().TraceFlags()
		s.parent = callID(above.Turn, above.Call)
	}
	t.whole = t.start(s)
	t.flags = t.whole.SpanContext().TraceFlags()
}

func (t *turn) resume(e event.Event, d event.TurnResumed) {
	t.cutStep(t.last)
	if d.From == event.Interrupted {
		t.pause = t.open(e, "interrupted")
		t.pause.start = t.last
	}
	if t.pause != nil {
		t.send(t.pause, e.Time)
	}
	t.pause, t.free = nil, e.Time
}

func (t *turn) finish(e event.Event, d event.TurnFinished) {
	t.cutStep(e.Time)
	s := &span{attributes: slices.Concat(usage(d.Usage), t.options.output(d.Text, string(d.Status)))}
	s.add(attribute.String("pawl.turn.status", string(d.Status)))
	if d.Status == event.Failed {
		s.fault, s.detail = "failed", d.Error
	}
	if !t.silent {
		t.whole.SetAttributes(s.attributes...)
		t.end(t.whole, s, e.Time)
	}
	t.id = ""
}

func (t *turn) chat(e event.Event, model string) *span {
	_, name := split(model)
	s := t.open(e, "chat "+name, append(modelOf(model), operation("chat"))...)
	s.kind = trace.SpanKindClient
	return s
}

// cutStep ends an attempt of which the log has no outcome.
func (t *turn) cutStep(at time.Time) {
	if t.step != nil {
		t.step.fault = "interrupted"
		t.send(t.step, at)
		t.step = nil
	}
}

func (t *turn) fail(e event.Event, d event.StepFailed) {
	s := t.step
	if s == nil { // the attempt was at a summary
		s = t.open(e, "compact")
		s.start = t.free
	}
	s.add(append(usage(d.Usage), attribute.String("pawl.remedy", string(d.Remedy)))...)
	s.fault, s.detail = d.Fault, d.Error
	t.send(s, e.Time)
	t.step, t.free = nil, e.Time
}

func (t *turn) reply(e event.Event, d event.StepFinished) {
	var text strings.Builder
	for _, p := range d.Parts {
		text.WriteString(p.Text)
		if p.Call != nil {
			t.calls[p.Call.ID] = &span{}
			t.amend(p.Call.ID, p.Call.Args)
		}
	}
	s, reason := t.step, finishReason(d)
	if s == nil {
		s = t.chat(e, d.Model)
	}
	s.add(attribute.StringSlice("gen_ai.response.finish_reasons", []string{reason}))
	s.add(slices.Concat(usage(d.Usage), t.options.output(text.String(), reason))...)
	t.send(s, e.Time)
	t.step, t.free = nil, e.Time
}

// spend reports a model call that was no step. The log has only its end, but nothing
// runs beside a summary, so that began with the event before.
func (t *turn) spend(e event.Event, d event.UsageSpent) {
	alone := t.id == ""
	s := t.chat(e, d.Model)
	s.add(append(usage(d.Usage), attribute.String("pawl.purpose", d.For))...)
	if alone {
		key := fmt.Sprint(t.session, "/", e.Seq)
		t.trace, s.id, s.parent = traceID(key), spanID(key, ""), trace.SpanID{}
	} else if d.For == "summary" {
		s.start = slices.MaxFunc([]time.Time{t.last, t.free}, time.Time.Compare)
	}
	t.send(s, e.Time)
}

// call returns the span of a call, which starts when the call first runs or asks.
func (t *turn) call(e event.Event, id string) *span {
	s := cmp.Or(t.calls[id], &span{})
	t.calls[id] = s
	if s.start.IsZero() {
		s.id, s.parent, s.start = callID(t.id, id), spanID(t.id, "turn"), e.Time
	}
	return s
}

// amend sets a call's arguments, which are all the attributes that it has before it ends.
func (t *turn) amend(call string, args []byte) {
	if s := t.calls[call]; s != nil && len(args) > 0 && t.options.Content {
		s.attributes = []attribute.KeyValue{attribute.String("gen_ai.tool.call.arguments", clip(string(args)))}
	}
}

func (t *turn) resolve(e event.Event, d event.RequestResolved) {
	wait := t.waits[d.ID]
	if wait == nil {
		return
	}
	delete(t.waits, d.ID)
	wait.add(attribute.String("pawl.request.decision", string(d.Decision)))
	wait.end, t.decided = e.Time, append(t.decided, wait)
	for id, call := range t.calls {
		if call.id == wait.parent {
			t.amend(id, d.Args)
			if d.Decision == event.Deny {
				call.fault = "denied"
			}
		}
	}
}

func (t *turn) result(e event.Event, d event.ToolFinished) {
	s := t.call(e, d.Call)
	delete(t.calls, d.Call)
	switch {
	case d.Lost:
		s.fault = "lost"
	case d.DeniedBy != "":
		s.fault = "denied"
	case d.Failed:
		s.fault = cmp.Or(s.fault, "failed")
	default:
		s.fault = ""
	}
	s.name = "execute_tool " + d.Name
	s.add(operation("execute_tool"), attribute.String("gen_ai.tool.name", d.Name), attribute.String("gen_ai.tool.call.id", d.Call), attribute.String("gen_ai.tool.type", "function"))
	if t.options.Content {
		s.add(attribute.String("gen_ai.tool.call.result", clip(d.Text)), attribute.String("pawl.denied_by", d.DeniedBy))
	}
	t.send(s, e.Time)
	t.free = e.Time
}

// open returns a span below the turn's, which e begins and gives its id.
func (t *turn) open(e event.Event, name string, attributes ...attribute.KeyValue) *span {
	return &span{name: name, id: spanID(t.id, fmt.Sprint(e.Seq)), parent: spanID(t.id, "turn"), start: e.Time, attributes: attributes}
}

func (t *turn) send(s *span, end time.Time) {
	if !t.silent {
		t.end(t.start(s), s, end)
	}
}

func (t *turn) start(s *span) trace.Span {
	s.add(attribute.String("gen_ai.conversation.id", t.session), attribute.String("pawl.turn.id", t.id))
	s.attributes = slices.DeleteFunc(s.attributes, func(a attribute.KeyValue) bool {
		return a.Value.Type() == attribute.STRING && a.Value.AsString() == ""
	})
	options := []trace.SpanStartOption{trace.WithTimestamp(s.start), trace.WithSpanKind(s.kind), trace.WithAttributes(s.attributes...)}
	ctx := context.WithValue(context.Background(), ids{}, ids{t.trace, s.id})
	if s.parent.IsValid() {
		ctx = trace.ContextWithSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{TraceID: t.trace, SpanID: s.parent, TraceFlags: t.flags}))
	} else if t.options.Link.IsValid() {
		options = append(options, trace.WithLinks(trace.Link{SpanContext: t.options.Link}))
	}
	_, started := t.tracer.Start(ctx, s.name, options...)
	if started.IsRecording() && started.SpanContext().SpanID() != s.id {
		t.err = cmp.Or(t.err, errIDs)
	}
	return started
}

func (t *turn) end(started trace.Span, s *span, at time.Time) {
	if s.fault != "" {
		description := s.fault
		if t.options.Content && s.detail != "" {
			description = clip(s.detail)
		}
		started.SetAttributes(attribute.String("error.type", s.fault))
		started.SetStatus(codes.Error, description)
	}
	started.End(trace.WithTimestamp(at))
	t.ended = true
}
