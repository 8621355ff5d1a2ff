package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

func TestEachStepOfATraceHasWhatItsModelWasSent(t *testing.T) {
	m := modeltest.Script(
		modeltest.Reply(modeltest.Call("agent", `{"prompt": "Look closer"}`)),
		modeltest.Reply(modeltest.Call("bash", `{"command": "echo seen"}`)),
		modeltest.Reply(modeltest.Say("The child's answer.")),
		modeltest.Reply(modeltest.Say("The end.")),
	)
	s := st.Start(t, m)
	session := s.Session(nil)
	turn := s.Prompt(session, "Delegate")
	s.Await(session, event.Completed)

	var steps []resource.Step
	var walk func(*resource.Span)
	walk = func(span *resource.Span) {
		if span.End.Before(span.Start) {
			t.Errorf("the span %+v has not ended", span)
		}
		if span.Step {
			steps = append(steps, st.As[resource.Step](s.Do(fmt.Sprintf("GET /v1/sessions/%s/steps/%d", span.Session, span.Seq), nil)))
		}
		for _, inner := range span.Spans {
			walk(inner)
		}
	}
	walk(st.As[*resource.Span](s.Do("GET "+session+"/turns/"+turn.ID+"/trace", nil)))

	sent := m.Requests()
	if len(steps) != len(sent) {
		t.Fatalf("the trace has %d steps of %d", len(steps), len(sent))
	}
	for i, step := range steps {
		got, want := append([]string{step.Instructions}, step.Tools...), []string{sent[i].Instructions}
		for _, tool := range sent[i].Tools {
			want = append(want, tool.Name)
		}
		for _, message := range step.Messages {
			got = append(got, message.Role, message.Parts[0].Text)
		}
		for _, message := range sent[i].Messages {
			want = append(want, string(message.Role), message.Parts[0].Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("step %d has\n%q, want\n%q", i, got, want)
		}
	}
	s.Do("GET "+session+"/steps/1", nil).Want(http.StatusNotFound, "step")
	s.Do("GET "+session+"/turns/none/trace", nil).Want(http.StatusNotFound, "turn")
}

func TestATraceKeepsAChildThatAPersonHasSincePrompted(t *testing.T) {
	s := st.Start(t, modeltest.Script(
		modeltest.Reply(modeltest.Call("agent", `{"prompt": "Look closer"}`)),
		modeltest.Reply(modeltest.Say("The child's answer.")),
		modeltest.Reply(modeltest.Say("The end.")),
		modeltest.Reply(modeltest.Say("More.")),
	))
	session := s.Session(nil)
	trace := "GET " + session + "/turns/" + s.Prompt(session, "Delegate").ID + "/trace"
	s.Await(session, event.Completed)
	before := s.Do(trace, nil)
	spans := st.As[*resource.Span](before).Spans
	call := spans[slices.IndexFunc(spans, func(span *resource.Span) bool { return len(span.Spans) > 0 })]

	child := "/v1/sessions/" + call.Spans[0].Session
	s.Prompt(child, "And then?")
	s.Await(child, event.Completed)
	if after := s.Do(trace, nil); after.Text != before.Text {
		t.Errorf("the trace was\n%s\nand is\n%s", before.Text, after.Text)
	}
}
