package state

import (
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
)

// Past is what a rewind can go back to.
type Past struct {
	// Turns has a mark before each turn of the conversation as it stands.
	Turns []Mark
	// Spans are all the changes to files, in order. A rewind adds one like any
	// other, so going back to a mark is always to undo the spans since.
	Spans []Span
	// Rewound is the latest rewind and Undo the mark before it, until a turn follows.
	Rewound event.SessionRewound
	Undo    *Mark
	// Rewinding is the checkpoint before a forced rewind that was cut short.
	Rewinding string
	// Dirs are all the directories that turns have worked in, and so that spans cover.
	Dirs []string
}

// A Span is the checkpoints around a change. Either is empty if it could not be taken.
type Span struct {
	Before, After string
	Except        []string // paths that someone else changed
}

// A Mark is a session as it was just before an event.
type Mark struct {
	Seq   int64
	Turn  string
	Spans int // how many there were

	// These share their arrays with the state's, so a mark costs next to nothing.
	messages []*model.Message
	turns    []Mark
}

func (s *State) mark(seq int64, turn string) Mark {
	return Mark{Seq: seq, Turn: turn, Spans: len(s.Spans), messages: slices.Clip(s.Messages), turns: slices.Clip(s.Turns)}
}

func (s *State) markTurn(e event.Event, settings event.Settings) {
	s.Turns, s.Undo, s.Rewinding = append(s.Turns, s.mark(e.Seq, e.Turn)), nil, ""
	for _, dir := range append([]string{settings.Dir}, settings.AddDirs...) {
		if !slices.Contains(s.Dirs, dir) {
			s.Dirs = append(s.Dirs, dir)
		}
	}
}

func (s *State) addSpans(c *Call, d event.ToolFinished) {
	if c.Checkpoint != d.Checkpoint || c.uncovered {
		s.Spans = append(s.Spans, Span{c.Checkpoint, d.Checkpoint, d.Foreign})
	}
	if d.Lingers && c.Checkpoint != "" {
		s.Spans = append(s.Spans, Span{}) // what it does from here on
	}
}

func (s *State) rewound(seq int64, d event.SessionRewound) {
	to := s.Undo
	if i := slices.IndexFunc(s.Turns, func(m Mark) bool { return m.Seq == d.To }); i >= 0 {
		to = &s.Turns[i]
	}
	s.Rewound, s.Undo, s.Rewinding = d, new(s.mark(seq, "")), ""
	if d.Before != d.After {
		s.Spans = append(s.Spans, Span{Before: d.Before, After: d.After})
	}
	switch {
	case d.Conversation && to != nil:
		// Notes say what the model has seen, and it no longer has.
		s.Messages, s.Turns, s.accepted, s.Notes = to.messages, to.turns, len(to.messages), nil
	case len(d.Paths) > 0:
		s.notices = append(slices.Clip(s.notices), sayFilesRewound(d.Paths))
	}
}

// forked ends the turn that the parent had under way, and gives each of its calls a result.
func (s *State) forked(d event.SessionForked) {
	for _, c := range s.Turn.Calls {
		if c.result == nil {
			result := c.Refuse(sayForked)
			result.Checkpoint = c.Checkpoint // what it did is the parent's to undo
			s.toolFinished(result)
		}
	}
	s.Turn, s.Steering, s.Undo = Turn{Status: event.Idle, Settings: d.Settings}, nil, nil
}
