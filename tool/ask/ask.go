// Package ask is the tool with which a model puts a question to a person.
package ask

import (
	"context"
	"errors"
	"strings"

	"github.com/pawl-runtime/pawl/tool"
)

type input struct {
	Question string   `json:"question"`
	Options  []string `json:"options,omitempty" jsonschema:"Likely answers. The user can also give another."`
}

func (in input) Intent(context.Context) tool.Intent { return tool.Intent{Subject: in.Question} }

// New returns the tool named "ask". The turn waits until the question is answered.
func New() tool.Tool {
	return tool.New("ask", "Ask the user a question, and wait for the answer. "+
		"Use it only for what you cannot find out or sensibly decide yourself.",
		func(ctx context.Context, in input) (string, error) {
			if strings.TrimSpace(in.Question) == "" {
				return "", errors.New("the question is empty")
			}
			return tool.Ask(ctx, in.Question, in.Options...)
		}, tool.ReadOnly)
}
