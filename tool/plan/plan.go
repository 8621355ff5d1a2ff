// Package plan is the tool with which a model ends the mode "plan".
package plan

import (
	"context"

	"github.com/pawl-runtime/pawl/tool"
)

type input struct {
	Plan string `json:"plan" jsonschema:"What you will change and how you will check it, in Markdown."`
}

func (in input) Intent(context.Context) tool.Intent { return tool.Intent{Subject: in.Plan, Plan: true} }

// New returns the tool named "plan". It runs only once a person has approved, and that approval changes the mode.
func New() tool.Tool {
	return tool.New("plan", "Only in plan mode: present your plan for the user's approval, which lets you make changes.",
		func(context.Context, input) (string, error) { return "The user approved the plan. Carry it out.", nil },
		tool.ReadOnly, tool.NeedsApproval)
}
