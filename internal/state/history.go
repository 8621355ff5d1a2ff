package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
)

// say adds a user's message to the conversation.
func (s *State) say(text string, files ...event.File) {
	s.Messages = append(s.Messages, &model.Message{Role: model.User, Parts: parts(text, files)})
}

func (s *State) deliverSteering() {
	for _, text := range slices.Concat(s.notices, s.Steering) {
		s.say(text)
	}
	s.notices, s.Steering = nil, nil
}

// parts never yields an empty text, which strict providers refuse.
func parts(text string, files []event.File) []event.Part {
	if isBlank(text) {
		text = sayNothing
	}
	all := []event.Part{{Text: text}}
	for i := range files {
		all = append(all, event.Part{File: &files[i]})
	}
	return all
}

func textOf(parts []event.Part) string {
	var text strings.Builder
	for _, p := range parts {
		text.WriteString(p.Text)
	}
	return text.String()
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func isFile(p event.Part) bool      { return p.File != nil }
func isReasoning(p event.Part) bool { return p.Reasoning != "" || p.Replay != nil }

func anyPart(messages []*model.Message, is func(event.Part) bool) bool {
	return slices.ContainsFunc(messages, func(m *model.Message) bool { return slices.ContainsFunc(m.Parts, is) })
}

func (s *State) dropReasoning() {
	s.rewrite(0, isReasoning, func(p event.Part) event.Part { return event.Part{Text: p.Text, Call: p.Call} })
}

// dropFiles blames the files that no model has accepted yet, and all if there are none such.
func (s *State) dropFiles() {
	from := 0
	if s.hasNewFiles() {
		from = s.accepted
	}
	s.rewrite(from, isFile, func(p event.Part) event.Part {
		return event.Part{Text: sayFileDropped(cmp.Or(p.File.Name, p.File.Type))}
	})
}

func (s *State) hasNewFiles() bool { return anyPart(s.Messages[s.accepted:], isFile) }

// rewrite replaces the parts that match, from the given message on. Messages
// are shared with checkpoints and requests, so it makes new ones.
func (s *State) rewrite(from int, match func(event.Part) bool, replace func(event.Part) event.Part) {
	s.Messages = slices.Clone(s.Messages)
	for i, m := range s.Messages[from:] {
		if !slices.ContainsFunc(m.Parts, match) {
			continue
		}
		fresh := &model.Message{Role: m.Role, Model: m.Model, Call: m.Call, Failed: m.Failed}
		for _, p := range m.Parts {
			if match(p) {
				p = replace(p)
			}
			if p.Text != "" || p.Call != nil || p.File != nil || isReasoning(p) {
				fresh.Parts = append(fresh.Parts, p)
			}
		}
		s.Messages[from+i] = fresh
	}
}
