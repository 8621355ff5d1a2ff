// Package modeltest is a scripted model, for tests of agents and tools.
//
// Like a strict provider, it refuses a conversation in which a call lacks its
// result, an id is used twice or a message is empty.
package modeltest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
)

// A Model answers from a script. It is safe for concurrent use.
type Model struct {
	// ID is the model's name. The default is "test/scripted".
	ID string
	// Answer returns the reply to a request. Its text is then streamed word by word.
	Answer func(ctx context.Context, req *model.Request) (model.Reply, error)

	mu       sync.Mutex
	requests []model.Request
}

// Script returns a model that gives the replies in order, and then repeats the last.
// It goes by how many replies the conversation already holds, so a step that is
// asked for again after a crash gets the same reply, from any process.
func Script(replies ...model.Reply) *Model {
	return &Model{Answer: func(_ context.Context, req *model.Request) (model.Reply, error) {
		given := 0
		for _, m := range req.Messages {
			if m.Role == model.Assistant {
				given++
			}
		}
		return replies[min(given, len(replies)-1)], nil
	}}
}

// Reply returns a reply made of parts.
func Reply(parts ...event.Part) model.Reply { return model.Reply{Parts: parts, Stop: event.StopDone} }

// Say returns a part that is text.
func Say(text string) event.Part { return event.Part{Text: text} }

// Call returns a part that calls a tool with arguments in JSON.
func Call(name, args string) event.Part {
	return event.Part{Call: &event.Call{Name: name, Args: json.RawMessage(args)}}
}

// Name implements [model.Model].
func (m *Model) Name() string { return cmp.Or(m.ID, "test/scripted") }

// Requests returns what the model has been asked so far.
func (m *Model) Requests() []model.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Generate implements [model.Model].
func (m *Model) Generate(ctx context.Context, req *model.Request, emit func(model.Delta)) (model.Reply, error) {
	m.mu.Lock()
	m.requests = append(m.requests, *req)
	m.mu.Unlock()
	if err := check(req.Messages); err != nil {
		return model.Reply{}, &model.Error{Fault: model.Invalid, Message: err.Error()}
	}
	reply, err := m.Answer(ctx, req)
	if err != nil {
		return reply, err
	}
	for _, p := range reply.Parts {
		if p.Reasoning != "" {
			emit(model.Delta{Reasoning: p.Reasoning})
		}
		for word := range strings.SplitAfterSeq(p.Text, " ") {
			if word != "" {
				emit(model.Delta{Text: word})
			}
		}
	}
	return reply, nil
}

func check(messages []*model.Message) error {
	var unanswered []string
	seen := map[string]bool{}
	for i, m := range messages {
		switch {
		case m.Role == model.Result && (len(unanswered) == 0 || unanswered[0] != m.Call.ID):
			return fmt.Errorf("message %d is the result of no call, or is out of order", i)
		case m.Role == model.Result:
			unanswered = unanswered[1:]
		case len(unanswered) > 0:
			return fmt.Errorf("call %s has no result", unanswered[0])
		}
		if !slices.ContainsFunc(m.Parts, func(p event.Part) bool { return p.Call != nil || strings.TrimSpace(p.Text) != "" }) {
			return fmt.Errorf("message %d is empty", i)
		}
		for _, p := range m.Parts {
			if p.Call == nil {
				continue
			}
			if p.Call.ID == "" || seen[p.Call.ID] {
				return fmt.Errorf("the call id %q is empty or repeated", p.Call.ID)
			}
			seen[p.Call.ID], unanswered = true, append(unanswered, p.Call.ID)
		}
	}
	switch {
	case len(unanswered) > 0:
		return fmt.Errorf("call %s has no result", unanswered[0])
	case len(messages) == 0 || messages[0].Role != model.User || messages[len(messages)-1].Role == model.Assistant:
		return fmt.Errorf("of %d messages, the first is not the user's or the last is the assistant's", len(messages))
	}
	return nil
}
