// Package timeline reads a turn's events into spans of time.
package timeline

import (
	"cmp"
	"fmt"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// A wait for a worker, or a check with nothing to say, is worth no span if it is brief.
const brief = 100 * time.Millisecond

// A Turn is one that is being read. It gets that turn's events alone.
type Turn struct {
	// Span is nil until the turn's prompt.
	Span *resource.Span
	// Children are the turns that it started, whose spans are in their own logs.
	Children []Child

	last  time.Time                 // of the latest event
	model *resource.Span            // the call or the summary under way
	idle  *resource.Span            // the retry or the pause under way
	open  map[string]*resource.Span // by the id of a call or a request
}

// A Child belongs inside a call.
type Child struct {
	Call          *resource.Span
	Session, Turn string
}

func span(e event.Event, kind resource.SpanKind, name, detail string) *resource.Span {
	return &resource.Span{Kind: kind, Name: name, Detail: fmt.Sprintf("%.1000s", detail), Session: e.Session, Seq: e.Seq, Start: e.Time}
}

func (t *Turn) begin(e event.Event, kind resource.SpanKind, name, detail string) *resource.Span {
	s := span(e, kind, name, detail)
	t.Span.Spans = append(t.Span.Spans, s)
	return s
}

// end closes a span that is open, and forgets it.
func end(s **resource.Span, at time.Time) {
	if *s != nil {
		(*s).End, *s = at, nil
	}
}

// Add takes the next event.
func (t *Turn) Add(e event.Event) {
	if d, ok := e.Data.(event.TurnQueued); ok {
		t.Span, t.open, t.last = span(e, resource.TurnSpan, cmp.Or(d.Settings.Agent, "pawl"), d.Prompt), map[string]*resource.Span{}, e.Time
	}
	if t.Span == nil || !t.Span.End.IsZero() {
		return
	}
	switch d := e.Data.(type) {
	case event.TurnStarted:
		if e.Time.Sub(t.Span.Start) > brief {
			s := t.begin(e, resource.QueueSpan, "for a worker", "")
			s.Start, s.End = t.Span.Start, e.Time
		}
	case event.TurnPaused:
		t.halt(e.Time)
		t.idle = t.begin(e, resource.PauseSpan, string(d.Reason), d.Message)
	case event.TurnResumed:
		if d.From != event.Interrupted {
			t.halt(e.Time)
			break
		}
		t.halt(t.last)
		s := t.begin(e, resource.RecoverySpan, "after an interruption", "From the last event of one process to the first of the next.")
		s.Start, s.End = t.last, e.Time
	case event.TurnChecked:
		if d.By+d.Fail+d.Pause+d.Feedback+d.Stop == "" && e.Time.Sub(t.last) < brief {
			break
		}
		s := t.begin(e, resource.CheckSpan, cmp.Or(d.By, "hooks"), cmp.Or(d.Fail, d.Pause, d.Feedback, d.Stop, "The answer stands."))
		s.Start, s.End, s.Failed = t.last, e.Time, d.Fail+d.Feedback != ""
	case event.TurnFinished:
		t.Span.Failed = d.Status == event.Failed
		t.End(e.Time)
	case event.TurnSteered, event.TurnCancelling, event.TurnPausing, event.TurnHurried, event.PromptQueued, event.MessageRecalled, event.SessionTitled:
		return // which say nothing of the turn's process
	default:
		t.addModel(e)
		t.addCall(e)
	}
	t.last = e.Time
}

// End closes all that is open, for a turn that will not go on.
func (t *Turn) End(at time.Time) {
	if t.Span != nil && t.Span.End.IsZero() {
		t.halt(at)
		for _, s := range t.open {
			s.End = cmp.Or(s.End, at)
		}
		t.Span.End = at
	}
}

func (t *Turn) halt(at time.Time) {
	if t.model != nil {
		t.model.Failed, t.model.Detail = true, "It was cut off."
	}
	end(&t.model, at)
	end(&t.idle, at)
}

func (t *Turn) addModel(e event.Event) {
	switch d := e.Data.(type) {
	case event.StepStarted:
		t.halt(e.Time)
		t.model = t.begin(e, resource.ModelSpan, d.Model, "")
		t.model.Step = true
	case event.ContextCompacting:
		if t.model == nil { // or it is a person's wish, for after the step
			end(&t.idle, e.Time)
			t.model = t.begin(e, resource.SummarySpan, string(d.Reason), d.Focus)
		}
	case event.ContextCompacted:
		end(&t.model, e.Time)
	case event.StepFinished:
		if t.model != nil {
			t.model.Usage, t.model.Detail = d.Usage, fmt.Sprintf("%.1000s", gist(d))
		}
		end(&t.model, e.Time)
	case event.StepFailed:
		if t.model != nil {
			t.model.Usage = t.model.Usage.Add(d.Usage)
			t.model.Failed = true
			t.model.Detail = fmt.Sprintf("%.1000s", d.Error)
		}
		end(&t.model, e.Time)
		if d.Remedy != event.GiveUp {
			t.idle = t.begin(e, resource.RetrySpan, d.Fault, string(d.Remedy))
		}
	case event.UsageSpent:
		if t.model != nil && t.model.Kind == resource.SummarySpan {
			t.model.Usage = t.model.Usage.Add(d.Usage)
		} else { // the log has only its end
			s := t.begin(e, resource.ModelSpan, d.Model, "For "+d.For)
			s.End, s.Usage = e.Time, d.Usage
		}
	}
}

func gist(d event.StepFinished) (text string) {
	for _, part := range d.Parts {
		text += part.Text
		if part.Call != nil {
			text += " → " + part.Call.Name
		}
	}
	return text
}

func (t *Turn) addCall(e event.Event) {
	switch d := e.Data.(type) {
	case event.ToolStarted:
		if t.open[d.Call] == nil {
			t.open[d.Call] = t.begin(e, resource.ToolSpan, d.Name, d.Subject)
		}
	case event.ToolFinished:
		s := t.open[d.Call]
		if s == nil { // it was refused
			s = t.begin(e, resource.ToolSpan, d.Name, d.Text)
		}
		s.End, s.Failed = e.Time, d.Failed
	case event.RequestOpened:
		if d.Child != "" {
			return // it is in the child's own
		}
		s := span(e, resource.WaitSpan, string(d.Kind), cmp.Or(d.Question, d.Tool+" "+d.Subject))
		around := cmp.Or(t.open[d.Call], t.Span)
		t.open[d.ID], around.Spans = s, append(around.Spans, s)
	case event.RequestResolved:
		if s := t.open[d.ID]; s != nil {
			s.End, s.Detail = e.Time, s.Detail+" → "+string(d.Decision)
		}
	case event.ChildStarted:
		t.Children = append(t.Children, Child{cmp.Or(t.open[d.Call], t.Span), d.Session, d.Turn})
	}
}

// Sum adds the usage of the spans inside to each that has some, and returns the whole.
func Sum(s *resource.Span) event.Usage {
	for _, inner := range s.Spans {
		s.Usage = s.Usage.Add(Sum(inner))
	}
	return s.Usage
}
