package agui

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const cancelled = "cancelled"

const (
	approvalSchema = `{"type":"object","required":["approved"],"properties":{"approved":{"type":"boolean"},` +
		`"editedArgs":{"type":"object","description":"Arguments that replace all of the call's."},` +
		`"reason":{"type":"string","description":"What the model is told of a denial."},` +
		`"always":{"enum":["session","project"],"description":"Also allow such calls from now on."},` +
		`"mode":{"enum":["ask","edit","all"],"description":"The mode in which to carry out a plan."}}}`
	questionSchema = `{"type":"object","required":["answer"],"properties":{"answer":{"type":"string"}}}`
)

func interruptOf(r event.RequestOpened) run.Interrupt {
	i := run.Interrupt{
		ID: r.ID, Reason: "tool_call", ToolCallID: r.Call, ResponseSchema: json.RawMessage(approvalSchema),
		Message:  strings.TrimSpace(fmt.Sprintf("Allow %s? %s", strings.TrimSpace(r.Tool+" "+r.Subject), r.Why)),
		Metadata: map[string]event.RequestOpened{ownKey: r},
	}
	if r.Child != "" { // whose calls the client has not seen
		i.Reason, i.ToolCallID = "confirmation", ""
	}
	if r.Kind == event.Question {
		i.Reason, i.Message, i.ResponseSchema = "input_required", r.Question, json.RawMessage(questionSchema)
	}
	return i
}

// An answer is what a run says to a request, which may have been decided already.
type answer struct {
	asked
	says      resource.Decision
	cancelled bool
}

// answers reads the entries of resume, and the results of the client's tools. Only the
// thread's own requests are looked at, so another's id is as unknown as one that is made up.
func (c *call) answers(p *past) (answers []answer, _ error) {
	for _, entry := range c.Resume {
		r := p.request(func(r asked) bool { return r.ID == entry.InterruptID })
		if r == nil {
			return nil, resource.NotFound("interrupt", entry.InterruptID)
		}
		a := answer{*r, resource.Decision{Decision: event.Deny}, entry.Status == cancelled}
		if !a.cancelled {
			var ok bool
			if a.says, ok = decisionOf(r.Kind, entry.Payload); !ok {
				return nil, resource.Invalidf("the payload for %s does not fit its schema: %s", r.ID, interruptOf(r.RequestOpened).ResponseSchema)
			}
		}
		answers = append(answers, a)
	}
	results := map[string]run.Message{}
	for _, m := range c.Messages {
		if m.Role == run.Tool {
			results[m.ToolCallID] = m
		}
	}
	for _, r := range p.requests {
		if m, ok := results[r.Call]; ok && app.IsClientCall(r.RequestOpened) {
			answers = append(answers, answer{asked: r, says: resource.Decision{Answer: resultOf(m)}})
		}
	}
	return answers, nil
}

func resultOf(m run.Message) string {
	text := m.Content.Text()
	for _, part := range m.Content.Parts() {
		if part.Type != "text" {
			text += fmt.Sprintf("\n[A part of the type %.20q is left out.]", part.Type)
		}
	}
	if m.Error != "" {
		text = app.ClientFailure + m.Error + "\n" + text
	}
	return cmp.Or(strings.TrimSpace(text), "The tool returned nothing.")
}

// decisionOf also takes a bare boolean for an approval, and a bare string for an answer.
func decisionOf(kind event.RequestKind, payload json.RawMessage) (_ resource.Decision, ok bool) {
	var p struct {
		Approved                     *bool
		EditedArgs                   json.RawMessage
		Answer, Reason, Always, Mode string
	}
	switch {
	case json.Unmarshal(payload, &p) != nil && json.Unmarshal(payload, &p.Approved) != nil && json.Unmarshal(payload, &p.Answer) != nil:
		return resource.Decision{}, false
	case kind == event.Question:
		return resource.Decision{Answer: p.Answer}, strings.TrimSpace(p.Answer) != ""
	case p.Approved == nil || len(payload) > 0 && payload[0] == '"':
		return resource.Decision{}, false
	case !*p.Approved:
		return resource.Decision{Decision: event.Deny, Reason: p.Reason}, true
	}
	// An edit under another name must not approve the call as it was.
	var members map[string]json.RawMessage
	_ = json.Unmarshal(payload, &members)
	for name := range members {
		if name = strings.ToLower(name); name != "editedargs" && (strings.Contains(name, "arg") || strings.Contains(name, "edit")) {
			return resource.Decision{}, false
		}
	}
	ok = (p.Always == "" || p.Always == "session" || p.Always == "project") && (p.EditedArgs == nil || isShallow(p.EditedArgs))
	return resource.Decision{Decision: event.Approve, Args: p.EditedArgs, Always: p.Always, Mode: p.Mode}, ok
}

// record takes it in its stride that another was first: a client keeps an interrupt until a run has finished.
func (c *call) record(ctx context.Context, answers []answer) error {
	for _, a := range answers {
		if a.decision == "" {
			err := c.hub.Decide(ctx, c.caller, a.ID, a.says)
			if errors.Is(err, pawl.ErrDecided) {
				c.w.Custom(warning, resource.Text{Text: err.Error()})
			} else if err != nil {
				return err
			}
		} else if a.decision != cmp.Or(a.says.Decision, event.Answer) && !app.IsClientCall(a.RequestOpened) {
			c.w.Custom(warning, resource.Text{Text: fmt.Sprintf("request %s: %v (%s)", a.ID, pawl.ErrDecided, a.decision)})
		}
	}
	return nil
}
