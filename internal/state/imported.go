package state

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pawl-runtime/pawl/event"
)

// Admits reports why an event from outside cannot come next, because providers would refuse the conversation.
func (s *State) Admits(data event.Data) error {
	switch data.(type) {
	case event.TurnQueued, event.TurnFeedback, event.TurnChecked, event.TurnFinished,
		event.StepStarted, event.StepFinished, event.ContextCompacted, event.SessionRewound:
		if i := slices.IndexFunc(s.Turn.Calls, func(c Call) bool { return c.result == nil }); i >= 0 {
			return fmt.Errorf("%s comes before the result of the call %s", data.Type(), s.Turn.Calls[i].ID)
		}
	}
	reply, ok := data.(event.StepFinished)
	if !ok {
		return nil
	}
	if len(s.Messages) == 0 {
		return errors.New("a reply comes before any prompt")
	}
	if !slices.EqualFunc(reply.Parts, s.Settle(reply.Parts), func(p, settled event.Part) bool {
		c, want := p.Call, settled.Call
		return p.File == nil && (c == nil || want != nil && c.ID == want.ID && c.Name == want.Name && want.Broken == "" && bytes.HasPrefix(c.Args, []byte("{")))
	}) {
		return errors.New("the reply has an empty part, or a call that lacks an id of its own, a plain name or an object for its arguments")
	}
	return nil
}

// distrust keeps the conversation, and forgets all else that the events so far have granted or recorded.
func (s *State) distrust() {
	turns := slices.Clone(s.Turns)
	for i := range turns {
		turns[i].Spans, turns[i].turns = 0, turns[:i:i]
	}
	s.Past = Past{Turns: turns}
	s.Allowed = nil
	s.Notes = maps.Clone(s.pins)
	s.wish = nil
}
