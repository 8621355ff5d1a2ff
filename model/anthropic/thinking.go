package anthropic

import (
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

// minBudget is the smallest budget that the API takes.
const minBudget = 1024

type thinking struct {
	Type         string `json:"type"`
	BudgetTokens int    `json:"budget_tokens,omitempty"`
	Display      string `json:"display,omitempty"`
}

// A thinkingStyle is how a model is told how hard to reason.
type thinkingStyle struct {
	unable   bool
	adaptive bool // takes an effort, not a budget of tokens
	always   bool // may refuse to have thinking turned off
	noXHigh  bool
}

// styleOf goes by the first row whose word is in the model's name. Old models
// are listed, so that one that is newer than this table counts as new.
func styleOf(id string) thinkingStyle {
	budget := thinkingStyle{}
	rows := []struct {
		words []string
		style thinkingStyle
	}{
		{[]string{"claude-3-7"}, budget},
		{[]string{"claude-3"}, thinkingStyle{unable: true}},
		{[]string{"opus-4-6", "sonnet-4-6"}, thinkingStyle{adaptive: true, noXHigh: true}},
		{[]string{"opus-4-7", "opus-4-8"}, thinkingStyle{adaptive: true}},
		{[]string{"opus-4", "sonnet-4", "haiku-4"}, budget},
		{[]string{"claude"}, thinkingStyle{adaptive: true, always: true}},
	}
	id = strings.ReplaceAll(strings.ToLower(id), ".", "-")
	for _, row := range rows {
		if slices.ContainsFunc(row.words, func(w string) bool { return strings.Contains(id, w) }) {
			return row.style
		}
	}
	return budget // another vendor's model behind the same format
}

// thinking returns the request's thinking and effort settings, either of which may be empty.
func (a *messages) thinking(req *model.Request) (thinking, string) {
	effort := req.Effort
	switch {
	case effort == "", a.style.unable, effort == "none" && !a.style.always:
		return thinking{}, ""
	case a.style.adaptive:
		if effort == "none" || effort == "minimal" {
			effort = "low"
		} else if effort == "xhigh" && a.style.noXHigh {
			effort = "high"
		}
		return thinking{Type: "adaptive", Display: "summarized"}, effort
	}
	// The budget counts against the output limit, so a quarter of that is kept for the answer.
	budget := min(wire.Budget(effort), a.maxOutput-a.maxOutput/4)
	if budget < minBudget || !a.mayThink(req.Messages) {
		return thinking{}, ""
	}
	return thinking{Type: "enabled", BudgetTokens: budget}, ""
}

// mayThink reports whether a budget may be set. With one, a run of calls that
// is under way must have begun with this model's own thinking. It did not if
// another model began it, or its reasoning was dropped; thinking then rests
// until the run is over.
func (a *messages) mayThink(history []*model.Message) bool {
	var first *model.Message
	for _, m := range slices.Backward(history) {
		if m.Role != model.Assistant {
			continue
		}
		if !slices.ContainsFunc(m.Parts, func(p event.Part) bool { return p.Call != nil }) {
			break
		}
		first = m
	}
	return first == nil || a.replayOf(first, first.Parts[0]) != replay{}
}
