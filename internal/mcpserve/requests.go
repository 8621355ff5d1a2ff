package mcpserve

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
)

const (
	// From this version of the protocol on, a server asks between the rounds of a call, and not during it.
	roundsSince = "2026-07-28"
	// Clients give up on a call after ten rounds or so, and the caller would not learn its session.
	maxRounds = 8
)

var errUndecided = errors.New("the person gave no decision")

func (c *call) canElicit() bool {
	can := c.request.ClientCapabilities()
	return can != nil && can.Elicitation != nil && (can.Elicitation.Form != nil || can.Elicitation.URL == nil)
}

func (c *call) elicitsInCall() bool {
	return c.canElicit() && c.request.ProtocolVersion() < roundsSince
}

func describe(r event.RequestOpened) string {
	if r.Kind == event.Question {
		return plain.Visible(strings.Join(append([]string{r.Question}, r.Options...), "\n- "))
	}
	return strings.TrimSpace(strings.TrimPrefix(progress.Style(false).Request(r), "? "))
}

// form has a field that must be filled in, so that a client which accepts whatever it is sent approves nothing.
func form(r event.RequestOpened) *mcp.ElicitParams {
	name, field := "answer", &jsonschema.Schema{Type: "string", Title: "Answer"}
	if r.Kind == event.Approval {
		name, field = "decision", &jsonschema.Schema{Type: "string", Title: "Decision", Enum: []any{"deny", "approve"}}
		if len(r.Remember) > 0 {
			field.Enum = append(field.Enum, "always")
			field.Description = "always allows " + plain.Visible(strings.Join(r.Remember, ", ")) + " in this session"
		}
	}
	return &mcp.ElicitParams{
		Mode: "form", Message: describe(r),
		RequestedSchema: &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{name: field}, Required: []string{name}},
	}
}

// decide records a person's response, and reports whether the request is now decided.
func (c *call) decide(ctx context.Context, r event.RequestOpened, response *mcp.ElicitResult) bool {
	err, by := errUndecided, pawl.By(c.Person)
	decision, _ := response.Content["decision"].(string)
	answer, _ := response.Content["answer"].(string)
	switch {
	case response.Action == "decline", response.Action == "accept" && decision == "deny":
		err = c.app.Deny(ctx, r.ID, "", by)
	case response.Action != "accept":
	case r.Kind == event.Question:
		err = c.app.Answer(ctx, r.ID, answer, by)
	case decision == "approve":
		err = c.app.Approve(ctx, r.ID, by)
	case decision == "always":
		err = c.app.Approve(ctx, r.ID, by, pawl.Always())
	}
	return err == nil || errors.Is(err, pawl.ErrDecided)
}

func (c *call) elicit(ctx context.Context, r event.RequestOpened) (decided bool) {
	response, err := c.request.Session.Elicit(ctx, form(r))
	return err == nil && c.decide(ctx, r, response)
}

// askForInput ends a round. Its state is the session and a count, so any process can serve the next.
func (c *call) askForInput(requests []event.RequestOpened, round int) *mcp.CallToolResult {
	result := &mcp.CallToolResult{RequestState: fmt.Sprint(c.id, " ", round+1), InputRequests: mcp.InputRequestMap{}}
	for _, r := range requests {
		result.InputRequests[r.ID] = form(r)
	}
	return result
}

// nextRound returns how many rounds the call has had. A later one repeats the prompt, which has been given.
func (c *call) nextRound(in *input) (round int, err error) {
	if state := c.request.Params.RequestState; state != "" {
		*in = input{}
		if _, err := fmt.Sscan(state, &in.Session, &round); err != nil {
			return 0, errors.New("the requestState is none that this server gave")
		}
	}
	return round, nil
}

// takeResponses records those to the round before, and reports whether one of them decided nothing.
func (c *call) takeResponses(ctx context.Context) (dismissed bool, _ error) {
	for id, response := range c.request.Params.InputResponses {
		r, err := c.app.Request(ctx, id)
		elicited, ok := response.(*mcp.ElicitResult)
		if err != nil || !ok || r.Session != c.id || c.request.Params.RequestState == "" || !c.canElicit() {
			return false, fmt.Errorf("this call asked for no input named %q", id)
		}
		dismissed = !c.decide(ctx, r.RequestOpened, elicited) || dismissed
	}
	return dismissed, nil
}
