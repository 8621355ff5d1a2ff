package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/tool"
)

// A history is the conversation as a model is sent it. Its arrays, messages and
// pins are shared with savepoints, marks and requests: it appends, or makes new ones.
type history struct {
	Messages []*model.Message
	origins  []origin // one for each message
	size     int      // the sum of their sizes
	accepted int      // how many of them a model has answered
	pins     map[string]string
	// settled is the size that the latest compaction left. Until that changes, another would gain nothing.
	settled int
}

// An origin is the event that a message came of. The log names messages by it,
// since their positions depend on what a release has the runtime say.
type origin struct {
	seq    int64
	person bool
}

func (h *history) add(m *model.Message, from origin) {
	h.Messages, h.origins, h.size = append(h.Messages, m), append(h.origins, from), h.size+SizeOf(m)
}

// say adds a message from the runtime.
func (s *State) say(text string) {
	s.add(&model.Message{Role: model.User, Parts: parts(text, nil)}, origin{seq: s.Seq})
}

// hear adds a message from a person.
func (s *State) hear(text string, files ...event.File) {
	s.add(&model.Message{Role: model.User, Parts: parts(text, files)}, origin{seq: s.Seq, person: true})
}

// JustSaid reports whether the model has been told text since its last reply.
func (s *State) JustSaid(text string) bool {
	return slices.ContainsFunc(s.Messages[s.accepted:], func(m *model.Message) bool { return m.Parts[0].Text == text })
}

// A notice is a message from the runtime that waits for a step.
type notice struct {
	text  string
	child string // set if it is that child's answer, which can be had again
}

// notify keeps a message from the runtime for the model's next step, if there is one.
func (s *State) notify(text string) { s.notices = append(slices.Clip(s.notices), notice{text: text}) }

// deliverSteering delivers the notices too, with children's answers cut to clip bytes if that is not zero.
func (s *State) deliverSteering(clip int) {
	for _, n := range s.notices {
		if n.child != "" {
			n.text = digest.Clip(n.text, cmp.Or(clip, tool.MaxText), sayAnswerClipped(n.child))
		}
		s.say(n.text)
	}
	for _, m := range s.Pending {
		if isSteering(m) {
			s.hear(withContext(m.Text, m.context))
		}
	}
	s.notices = nil
	s.dropPending(isSteering)
}

func isSteering(m Pending) bool { return !m.Held }

func (s *State) steered() bool { return slices.ContainsFunc(s.Pending, isSteering) }

func (s *State) addPending(m Pending) { s.Pending = append(slices.Clip(s.Pending), m) }

func (s *State) dropPending(is func(Pending) bool) {
	s.Pending = slices.DeleteFunc(slices.Clone(s.Pending), is)
}

func withContext(text string, context ...string) string {
	for _, more := range context {
		if more != "" {
			text += "\n\n" + more
		}
	}
	return text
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
// are shared with savepoints and requests, so it makes new ones.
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
		s.Messages[from+i], s.size = fresh, s.size+SizeOf(fresh)-SizeOf(m)
	}
}
