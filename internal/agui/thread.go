package agui

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/agui/run"
)

// A thread is a conversation as the client has it and as the log has it. The log is the truth
// about the messages that the server named. All others are the client's, and stay as they are.
type thread struct {
	client []run.Message
	logged []*run.Message
	turns  map[string]bool
	// before holds the messages that preceded each event that a rewind can go back to.
	before map[int64][]*run.Message
}

func newThread(client []run.Message) thread {
	return thread{client: client, turns: map[string]bool{}, before: map[int64][]*run.Message{}}
}

func (t *thread) add(m *run.Message) { t.logged = append(t.logged, m) }

func (t *thread) fold(e event.Event) {
	switch d := e.Data.(type) {
	case event.TurnQueued:
		t.turns[e.Turn], t.before[e.Seq] = true, slices.Clip(t.logged)
		t.add(&run.Message{ID: cmp.Or(parseKey(d.Key).message, e.Turn), Role: run.User, Content: run.TextContent(d.Prompt)})
	case event.TurnSteered:
		t.add(&run.Message{ID: messageID(e), Role: run.User, Content: run.TextContent(d.Text)})
	case event.SessionRewound:
		if t.before[e.Seq] = slices.Clip(t.logged); d.Conversation {
			t.logged = t.before[d.To]
		}
	}
}

func (t *thread) isServers(m run.Message) bool {
	turn, _, _ := strings.Cut(m.ID, "-")
	return t.turns[turn]
}

func (t *thread) hasOwnResult(call string) bool {
	return slices.ContainsFunc(t.client, func(m run.Message) bool { return m.Role == run.Tool && m.ToolCallID == call && !t.isServers(m) })
}

// marks returns what a message is recognised by, the surest first. Some clients give the server's messages ids of their own.
func marks(m run.Message) []string {
	marks := []string{"id " + m.ID}
	switch {
	case m.Role == run.Tool:
		return append(marks, "result "+m.ToolCallID)
	case len(m.ToolCalls) > 0:
		return append(marks, "call "+m.ToolCalls[0].ID)
	}
	return append(marks, m.Role+" "+m.Content.Text())
}

// merged returns the client's own messages, with those of the log that it lacks in their places.
func (t *thread) merged() (all []run.Message) {
	own := slices.DeleteFunc(slices.Clone(t.client), t.isServers)
	places, named := map[string][]int{}, map[string]bool{}
	for _, m := range t.logged {
		named[m.ID] = true
	}
	for i, m := range own {
		marks := marks(m)
		if named[m.ID] {
			marks = marks[:1] // so that it stands for no other with the same words
		}
		for _, mark := range marks {
			places[mark] = append(places[mark], i)
		}
	}
	next, used := 0, map[string]bool{}
	for next < len(own) && own[next].Instructs() {
		next++
	}
	all = slices.Clone(own[:next])
	for _, m := range t.logged {
		place := -1
		for _, mark := range marks(*m) {
			if i, _ := slices.BinarySearch(places[mark], next); place < 0 && i < len(places[mark]) {
				place = places[mark][i]
			}
		}
		if place >= 0 {
			all, next = append(all, own[next:place+1]...), place+1
		} else if !used[m.ID] && places["id "+m.ID] == nil && (m.Content != nil || m.ToolCalls != nil) && (m.Role != run.Tool || places["result "+m.ToolCallID] == nil) {
			all, used[m.ID] = append(all, *m), true
		}
	}
	return append(all, own[next:]...)
}

// settled returns how many of the messages precede the first that the client has, but would leave too early.
func (t *thread) settled(all []run.Message) int {
	has, lacks := map[string]bool{}, false
	for _, m := range t.client {
		has[m.ID] = true
	}
	for i, m := range all {
		if has[m.ID] && lacks {
			return i
		}
		// A client puts a result after its call by itself, and may not keep reasoning at all.
		lacks = lacks || !has[m.ID] && (m.Role == run.User || m.Role == run.Assistant)
	}
	return len(all)
}

func isSame(a, b run.Message) bool {
	return a.ID == b.ID && slices.Equal(a.ToolCalls, b.ToolCalls) && (bytes.Equal(a.Content, b.Content) || a.Content.Text() == b.Content.Text())
}
