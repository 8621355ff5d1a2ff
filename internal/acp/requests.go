package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/attend"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/policy"
)

// ask leaves a request open if the editor fails to get a decision, since one can still come from elsewhere.
func (s *session) ask(ctx context.Context, r event.RequestOpened) {
	var err error
	if r.Kind == event.Approval {
		err = s.askApproval(ctx, r)
	} else if s.agent.forms.Load() {
		err = s.askByForm(ctx, r)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, pawl.ErrDecided) {
		s.send(remark(fmt.Sprintf("The editor gave no decision (%v). The turn waits for %s.", err, attend.Elsewhere(r)), r.ID))
	}
}

// callOf names the call that a request is about. That of a child is named after the request, since its id is unique only there.
func callOf(r event.RequestOpened) sdk.ToolCallId {
	if r.Child != "" {
		return sdk.ToolCallId(r.ID)
	}
	return sdk.ToolCallId(r.Call)
}

func titleOf(r event.RequestOpened) string {
	name := r.Tool
	if r.Child != "" {
		name = "subagent: " + name
	}
	if r.Plan {
		return name
	}
	return title(name, r.Subject+r.Question)
}

// A choice is an option that the person has, and what it does.
type choice struct {
	sdk.PermissionOption
	options []pawl.DecisionOption
}

func choicesFor(r event.RequestOpened) []choice {
	choose := func(id, name string, kind sdk.PermissionOptionKind, options ...pawl.DecisionOption) choice {
		return choice{sdk.PermissionOption{OptionId: sdk.PermissionOptionId(id), Name: name, Kind: kind}, options}
	}
	if r.Plan {
		return []choice{
			choose("allow", "Carry it out", sdk.PermissionOptionKindAllowOnce),
			choose("ask", "Carry it out, and ask before each change", sdk.PermissionOptionKindAllowOnce, pawl.ThenMode(policy.Ask)),
			choose("reject", "Keep planning", sdk.PermissionOptionKindRejectOnce),
		}
	}
	choices := []choice{choose("allow", "Allow", sdk.PermissionOptionKindAllowOnce)}
	if len(r.Remember) > 0 {
		name := "Allow " + plain.Visible(strings.Join(r.Remember, ", ")) + " in this session"
		choices = append(choices, choose("always", name, sdk.PermissionOptionKindAllowAlways, pawl.Always()))
	}
	return append(choices, choose("reject", "Reject", sdk.PermissionOptionKindRejectOnce))
}

// whatIsAsked is never cut short, as the title may be.
func (s *session) whatIsAsked(r event.RequestOpened) []sdk.ToolCallContent {
	if r.Plan {
		return []sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(r.Subject))}
	}
	content := diffs(r.Preview, s.dir, r.Paths)
	if content == nil {
		r.Preview = ""
		content = append(content, verbatim(plain.Visible(strings.TrimSpace(r.Subject+"\n"+progress.OtherArgs(r)))))
	} else if rest := progress.OtherArgs(r); rest != "" {
		content = append(content, verbatim(plain.Visible(rest)))
	}
	if r.Why != "" {
		content = append(content, verbatim(plain.Visible(r.Why)))
	}
	return content
}

func (s *session) askApproval(ctx context.Context, r event.RequestOpened) error {
	request := sdk.RequestPermissionRequest{SessionId: s.id, ToolCall: sdk.ToolCallUpdate{
		ToolCallId: callOf(r), Title: sdk.PatchSet(titleOf(r)), Kind: sdk.PatchSet(kindOf(r.Tool)), Content: sdk.PatchSet(s.whatIsAsked(r)),
	}}
	if r.Args != nil {
		request.ToolCall.RawInput = sdk.PatchSet(r.Args)
	}
	if len(r.Paths) > 0 {
		request.ToolCall.Locations = sdk.PatchSet((&call{paths: r.Paths}).locations())
	}
	choices := choicesFor(r)
	for _, c := range choices {
		request.Options = append(request.Options, c.PermissionOption)
	}
	response, err := s.agent.conn.RequestPermission(ctx, request)
	if err != nil {
		return err
	}
	selected := response.Outcome.Selected
	if selected == nil { // which is how an editor answers when it cancels the turn
		if now, err := s.agent.app.Request(ctx, r.ID); err != nil || now.Decision != "" {
			return err
		}
		return s.cancel()
	}
	by := pawl.By(s.agent.Person)
	switch i := slices.IndexFunc(choices, func(c choice) bool { return c.OptionId == selected.OptionId }); {
	case i < 0:
		return fmt.Errorf("it chose %q, which was not offered", selected.OptionId)
	case choices[i].Kind == sdk.PermissionOptionKindRejectOnce:
		return s.agent.app.Deny(ctx, r.ID, "", by)
	default:
		return s.agent.app.Approve(ctx, r.ID, append(choices[i].options, by)...)
	}
}

// question offers the options as text, since the person may give any other answer.
func question(r event.RequestOpened) string {
	return strings.Join(append([]string{r.Question}, r.Options...), "\n- ")
}

func (s *session) askByForm(ctx context.Context, r event.RequestOpened) error {
	response, err := s.agent.conn.CreateElicitation(ctx, sdk.CreateElicitationRequest{Form: &sdk.CreateElicitationForm{
		Message: question(r), Session: &sdk.ElicitationSessionScope{SessionId: s.id, ToolCallId: new(callOf(r))},
		RequestedSchema: sdk.ElicitationSchema{
			Type: sdk.ElicitationSchemaTypeObject, Required: []string{"answer"},
			Properties: map[string]sdk.ElicitationPropertySchema{"answer": {String: &sdk.ElicitationPropertySchemaString{Title: new("Answer")}}},
		},
	}})
	if err != nil {
		return err
	}
	if response.Accept != nil {
		if answer := response.Accept.Content["answer"].String; answer != nil && strings.TrimSpace(string(*answer)) != "" {
			return s.agent.app.Answer(ctx, r.ID, string(*answer), pawl.By(s.agent.Person))
		}
	}
	return s.agent.app.Deny(ctx, r.ID, "", pawl.By(s.agent.Person))
}

// waiting puts a question in the conversation if the editor has no forms, and ends the prompt
// so that the next can answer. The run goes on, for the answer may also come from elsewhere.
func (s *session) waiting(open []event.RequestOpened) (leave bool) {
	if !s.agent.forms.Load() && !slices.ContainsFunc(open, func(r event.RequestOpened) bool { return r.Kind == event.Approval }) {
		s.send(sdk.SessionUpdate{AgentMessageChunk: &sdk.SessionUpdateAgentMessageChunk{
			Content: sdk.TextBlock("\n\n" + question(open[0])), MessageId: new(sdk.MessageId(open[0].ID)),
		}})
		select {
		case <-s.asked:
		default:
		}
		s.asked <- open[0].ID
	}
	return false
}
