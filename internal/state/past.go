package state

import (
	"maps"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// Past is what a rewind can go back to.
type Past struct {
	// Turns has a mark before each turn of the conversation as it stands.
	Turns []Mark
	// Spans are all the changes to files, in order. A rewind adds one like any
	// other, so going back to a mark is always to undo the spans since.
	Spans []event.Change
	// Rewound is the latest rewind and Undo the mark before it, until a turn follows.
	Rewound event.SessionRewound
	Undo    *Mark
	// Rewinding is the checkpoint before a forced rewind that was cut short.
	Rewinding string
	// Dirs are all the directories that turns have worked in, and so that spans cover.
	Dirs []string
}

// A Mark is a session as it was just before an event.
type Mark struct {
	Seq   int64
	Turn  string
	Spans int // how many there were

	// These share their arrays with the state's, so a mark costs next to nothing.
	history history
	turns   []Mark
}

func (s *State) mark(seq int64, turn string) Mark {
	h := s.history
	h.Messages, h.origins = slices.Clip(h.Messages), slices.Clip(h.origins)
	return Mark{Seq: seq, Turn: turn, Spans: len(s.Spans), history: h, turns: slices.Clip(s.Turns)}
}

func (s *State) markTurn(e event.Event, settings event.Settings) {
	s.Turns, s.Undo, s.Rewinding = append(s.Turns, s.mark(e.Seq, e.Turn)), nil, ""
	for _, dir := range append([]string{settings.Dir}, settings.AddDirs...) {
		if !slices.Contains(s.Dirs, dir) {
			s.Dirs = append(s.Dirs, dir)
		}
	}
}

func (s *State) addSpans(c *Call, d event.ToolFinished, at time.Time) {
	if c.Checkpoint != d.Checkpoint || c.uncovered {
		s.Spans = append(s.Spans, event.Change{Before: c.Checkpoint, After: d.Checkpoint, Foreign: d.Foreign, From: c.Started, To: at})
	}
	if d.Lingers && c.Checkpoint != "" {
		s.Spans = append(s.Spans, event.Change{}) // what it does from here on
	}
}

func (s *State) rewound(seq int64, d event.SessionRewound) {
	to := s.Undo
	if i := slices.IndexFunc(s.Turns, func(m Mark) bool { return m.Seq == d.To }); i >= 0 {
		to = &s.Turns[i]
	}
	s.Rewound, s.Undo, s.Rewinding = d, new(s.mark(seq, "")), ""
	if d.Before != d.After {
		s.Spans = append(s.Spans, event.Change{Before: d.Before, After: d.After})
	}
	switch {
	case d.Conversation && to != nil:
		// Notes say what the model has seen, and it no longer has.
		s.history, s.Turns, s.Notes = to.history, to.turns, maps.Clone(to.history.pins)
		s.accepted = len(s.Messages)
	case len(d.Paths) > 0:
		s.notify(sayFilesRewound(d.Paths))
	}
}

func (s *State) sessionForked(d event.SessionForked) {
	s.leaveTurn(d.Settings)
	if s.Seq <= s.imported+1 { // it branches off before the session.imported
		s.distrust()
	}
	if d.LeavesImport {
		s.imported = 0
	}
}

// leaveTurn ends the turn that another session had under way, and gives each of its calls a result.
func (s *State) leaveTurn(settings event.Settings) {
	for _, c := range s.Turn.Calls {
		if c.result == nil {
			result := c.Refuse(sayForked)
			result.Checkpoint = c.Checkpoint // what it did is the parent's to undo
			s.toolFinished(result, time.Time{})
		}
	}
	s.Turn = Turn{Status: event.Idle, Settings: settings}
	s.Pending, s.Undo, s.Children = nil, nil, nil
}

// SpansSince returns the changes after a mark, oldest first. Those of children that
// worked side by side overlap, each holding some of the others' work, and become one.
func (s *State) SpansSince(mark Mark) (spans []event.Change) {
	for _, next := range s.Spans[mark.Spans:] {
		at := len(spans)
		for i, earlier := range slices.Backward(spans) {
			if !isWhole(earlier) {
				continue
			}
			if !isWhole(next) || next.From.IsZero() || !earlier.To.After(next.From) {
				break
			}
			// What was foreign to one may be the work of the other, so those stay apart.
			at = i
			if next.To.After(earlier.From) && earlier.Foreign == nil && next.Foreign == nil {
				next, spans = merge(earlier, next), slices.Delete(spans, i, i+1)
			}
		}
		spans = slices.Insert(spans, at, next)
	}
	return spans
}

func isWhole(c event.Change) bool { return c.Before != "" && c.After != "" }

func merge(a, b event.Change) event.Change {
	if b.From.Before(a.From) {
		a.Before, a.From = b.Before, b.From
	}
	if b.To.After(a.To) {
		a.After, a.To = b.After, b.To
	}
	return a
}
