package app

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	// ClientFailure starts the answer to a client's call that failed.
	ClientFailure = "Error: "

	clientQuestion = "The client is to run its tool "
	// clientPrefix sets a client's tool apart from one of Pawl's with the same name.
	clientPrefix = "client_"
)

// A ClientTool is one that a server's caller runs. A call of it is a question, whose answer is its result.
type ClientTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

func clientTools(s event.Settings) (tools []ClientTool) {
	// A child's calls are not in its root's stream, so the client would never see them.
	if s.ClientTools != nil && s.Parent.Session == "" {
		_ = json.Unmarshal(s.ClientTools, &tools) // what cannot be read is not offered
	}
	return tools
}

// IsClientCall reports whether a request waits for the result of a [ClientTool].
func IsClientCall(r event.RequestOpened) bool {
	return r.Kind == event.Question && r.Child == "" && strings.HasPrefix(r.Question, clientQuestion+r.Tool+" ")
}

// ClientName returns the name by which the client knows the tool that the model called.
func ClientName(s event.Settings, called string) string {
	own, renamed := strings.CutPrefix(called, clientPrefix)
	if !renamed {
		return called
	}
	if tools := clientTools(s); hasClientTool(tools, own) && !hasClientTool(tools, called) {
		return own
	}
	return called
}

func hasClientTool(tools []ClientTool, name string) bool {
	return slices.ContainsFunc(tools, func(t ClientTool) bool { return t.Name == name })
}

func (a *App) addClientTools(_ context.Context, b *assembly) error {
	tools := clientTools(b.settings)
	taken := func(name string) bool {
		return name == state.HistoryTool || slices.ContainsFunc(b.Tools, func(t tool.Tool) bool { return t.Spec().Name == name })
	}
	for _, t := range tools {
		if taken(t.Name) {
			if t.Name = clientPrefix + t.Name; taken(t.Name) || hasClientTool(tools, t.Name) || len(t.Name) > 64 {
				return fmt.Errorf("the client's tool %q has the name of one of Pawl's: give it another", strings.TrimPrefix(t.Name, clientPrefix))
			}
		}
		b.Tools = append(b.Tools, waitingTool(t))
	}
	return nil
}

type waitingTool ClientTool

// Spec says ReadOnly since nothing changes on the server, and so the calls of one step wait side by side.
func (t waitingTool) Spec() tool.Spec {
	if t.Parameters == nil {
		t.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tool.Spec{Name: t.Name, Description: t.Description, Schema: t.Parameters, Traits: tool.ReadOnly}
}

func (t waitingTool) Run(ctx context.Context, args json.RawMessage) (tool.Result, error) {
	answer, err := tool.Ask(ctx, fmt.Sprintf("%s%s with %.500s", clientQuestion, t.Name, args))
	return tool.Result{Text: answer, Failed: strings.HasPrefix(answer, ClientFailure)}, err
}
