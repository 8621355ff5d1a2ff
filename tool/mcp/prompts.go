package mcp

import (
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Prompt is a template that a server fills in.
type Prompt struct {
	Name        string     `json:"name"`
	Description string     `json:"description,omitempty"`
	Arguments   []Argument `json:"arguments,omitempty"`
}

// An Argument is a blank in a [Prompt].
type Argument struct {
	Name     string `json:"name"`
	Required bool   `json:"required,omitempty"`
}

func (c *Client) listPrompts(ctx context.Context, cn *conn) (prompts []Prompt) {
	listed, _ := pages(func(cursor string) ([]*sdk.Prompt, string, error) {
		page, err := cn.ListPrompts(ctx, &sdk.ListPromptsParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.Prompts, page.NextCursor, nil
	})
	for _, p := range listed {
		prompt := Prompt{Name: p.Name, Description: c.clean(p.Description)}
		for _, a := range p.Arguments {
			if a != nil {
				prompt.Arguments = append(prompt.Arguments, Argument{Name: a.Name, Required: a.Required})
			}
		}
		prompts = append(prompts, prompt)
	}
	slices.SortStableFunc(prompts, func(a, b Prompt) int { return strings.Compare(a.Name, b.Name) })
	return prompts
}

// Prompt returns the text of a prompt's messages. Outside a tool's call nobody
// can be asked, so any question that the server has is declined.
func (c *Client) Prompt(ctx context.Context, name string, arguments map[string]string) (string, error) {
	result, err := c.converse(ctx, func(ctx context.Context, cn *conn, in input) (reply, error) {
		result, err := cn.GetPrompt(ctx, &sdk.GetPromptParams{
			Meta: in.meta, Name: name, Arguments: arguments, InputResponses: in.responses, RequestState: in.state,
		})
		switch {
		case err != nil:
			return reply{}, err
		case result.NeedsInput():
			return reply{pause: &pause{Requests: result.InputRequests, State: result.RequestState}}, nil
		}
		var p page
		for _, message := range slices.DeleteFunc(result.Messages, func(m *sdk.PromptMessage) bool { return m == nil }) {
			if message.Role == "assistant" {
				p.lines = append(p.lines, "[assistant]")
			}
			p.add(message.Content)
		}
		for _, file := range p.files {
			p.lines = append(p.lines, "["+file.Name+" is left out: a prompt is text]")
		}
		return reply{result: p.result()}, nil
	})
	if result.Lost {
		return "", errors.New(result.Text)
	}
	return result.Text, err
}
