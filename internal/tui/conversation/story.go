package conversation

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// A story reads events into entries. It knows nothing of the screen, and itself keeps only what is under way.
type story struct {
	// entries are in the order in which they are shown, and the owner may take them away.
	// A call joins them when it ends, so that a slow one holds up nothing.
	entries []entry

	keeping   progress.Keeping
	steering  []steering
	uncovered bool // the lack of checkpoints has been said
	turn
}

type steering struct {
	seq  int64
	text string
}

// A turn is what a story knows of the turn under way.
type turn struct {
	began   time.Time
	running bool
	gone    bool   // its process is
	ending  string // what a person's wish is doing to it

	summarising bool
	failure     event.StepFailed // the latest, until a step finishes
	step        step
	calls       []*call
	children    []*child
	requests    []event.RequestOpened
}

// A step is the reply that is being generated.
type step struct {
	started bool // or the story began in the middle of it, and lacks its first fragments
	thought *thought
	reply   *reply
}

func (s *story) tell(e entry) { s.entries = append(s.entries, e) }

func (s *story) add(e event.Event) {
	switch d := e.Data.(type) {
	case event.TurnQueued:
		s.endTurn()
		s.deliver()
		s.began = e.Time
		s.tell(newPrompt(d.Prompt, d.Files))
	case event.TurnSteered:
		s.steering = append(s.steering, steering{e.Seq, d.Text})
	case event.MessageRecalled:
		s.steering = slices.DeleteFunc(s.steering, func(m steering) bool { return m.seq == d.Seq })
	case event.SessionTold:
		s.tell(newTold(d.Text))
	case event.SessionForked, event.SessionImported:
		s.endTurn()
		s.steering = nil

	case event.TurnStarted:
		s.work()
	case event.TurnResumed:
		s.void()
		s.work()
	case event.TurnCancelling:
		s.ending = "Cancelling"
	case event.TurnPausing:
		s.ending = "Pausing"
	case event.TurnHurried:
		s.failure.RetryAt = time.Time{}
	case event.TurnWaiting, event.TurnPaused:
		s.void()
		s.running = false
		s.ending = ""
		s.summarising = false
		s.failure = event.StepFailed{}
	case event.TurnFinished:
		began := s.began
		s.endTurn()
		s.finished(d, began, e.Time)
	case event.ContextCompacting:
		s.summarising = true
	case event.ContextCompacted:
		s.summarising = false

	case event.StepStarted:
		s.stepStarted(d)
	case event.ReasoningDelta:
		s.work()
		s.think(d.Text)
	case event.TextDelta:
		s.work()
		s.say(d.Text)
	case event.StepFailed:
		s.stepFailed(d)
	case event.StepFinished:
		s.stepFinished(d)
	default:
		s.addToCall(e)
	}
	s.remark(e.Data)
}

func (s *story) work() { s.running, s.gone = true, false }

func (s *story) deliver() {
	for _, m := range s.steering {
		s.tell(newPrompt(m.text, nil))
	}
	s.steering = nil
}

func (s *story) stepStarted(d event.StepStarted) {
	s.void()
	s.work()
	s.deliver()
	if s.failure.Remedy == event.FallBack {
		s.note(look.Dim, "Going on with "+d.Model)
		s.failure = event.StepFailed{}
	}
	s.step.started, s.summarising, s.failure.RetryAt = true, false, time.Time{}
}

func (s *story) think(text string) {
	if s.step.thought == nil {
		s.step.thought = &thought{growing: s.step.reply == nil || !s.step.reply.told}
		s.tell(s.step.thought)
	}
	s.step.thought.text.WriteString(text)
}

func (s *story) say(text string) {
	if s.step.reply == nil {
		s.step.reply = &reply{growing: true, partial: !s.step.started}
	}
	r := s.step.reply
	r.text.WriteString(text)
	if r.told || strings.TrimSpace(text) == "" {
		return
	}
	if r.partial {
		s.think("") // keeps a place for the reasoning that was missed
	} else if s.step.thought != nil {
		s.step.thought.growing = false
	}
	r.told = true
	s.tell(r)
}

// stepFinished brings the fragments, of which there may have been all, some or none, into line with the reply.
func (s *story) stepFinished(d event.StepFinished) {
	var text, reasoning strings.Builder
	for _, part := range d.Parts {
		text.WriteString(part.Text)
		reasoning.WriteString(part.Reasoning)
		if part.Reasoning != "" && strings.TrimSpace(text.String()) == "" {
			s.think("")
		}
		if part.Call != nil {
			c := s.call(part.Call.ID)
			c.name, c.args = part.Call.Name, cmp.Or(part.Call.Broken, string(part.Call.Args))
		}
	}
	s.complete(text.String())
	if reasoning.Len() > 0 {
		s.think("")
		s.step.thought.text.Reset()
		s.think(reasoning.String())
	}
	s.endStep()
	s.failure = event.StepFailed{}
}

func (s *story) complete(text string) {
	r := cmp.Or(s.step.reply, &reply{})
	whole, streamed := strings.TrimSpace(text), strings.TrimSpace(r.text.String())
	switch rest, ok := strings.CutPrefix(text, r.text.String()); {
	case ok:
		s.say(rest)
	case r.partial:
		r.text.Reset()
		s.say(text)
	case !strings.Contains(streamed, whole): // less is no news, as when a call was taken out of the text
		r.growing, s.step.reply = false, nil
		if r.told {
			s.note(look.Dim, "The reply above was not exact; this is all of it")
		}
		s.say(text)
	}
}

func (s *story) endStep() {
	if r := s.step.reply; r != nil {
		r.growing, r.partial = false, false
	}
	if t := s.step.thought; t != nil {
		t.growing = false
	}
	s.step = step{}
}

// void ends a step that gave no reply. Its text may be in the scrollback, where nothing can be taken back.
func (s *story) void() {
	if t := s.step.thought; t != nil && t.growing {
		t.text.Reset()
	}
	if r := s.step.reply; r != nil && r.told {
		s.note(look.Warn, "The unfinished reply above was discarded")
	}
	s.endStep()
}

// abandon ends what is live. The calls stay known, since whoever resumes the turn reports on them.
func (s *story) abandon() {
	s.void()
	for _, c := range s.atWork() {
		cut := *c
		cut.interrupted, cut.output = true, slices.Clone(c.output)
		s.tell(&cut)
	}
	s.running = false
	s.gone = true
	s.ending = ""
	s.summarising = false
	s.failure = event.StepFailed{}
}

func (s *story) endTurn() {
	s.abandon()
	s.turn = turn{}
}

func (s *story) finished(d event.TurnFinished, began, ended time.Time) {
	f := footer{text: "Done", style: look.Dim}
	joint := " in "
	switch d.Status {
	case event.Cancelled:
		f, joint = footer{text: "Cancelled", style: look.Warn}, " after "
	case event.Failed:
		f, joint = footer{text: "Failed", style: look.Bad}, " after "
	}
	if !began.IsZero() {
		f.text += joint + duration(ended.Sub(began))
	}
	if d.Usage.Tokens() > 0 {
		f.usage = strings.TrimSuffix(progress.Usage(d.Usage), ", unpriced")
	}
	if d.Error != "" {
		s.note(look.Bad, d.Error)
	} else if d.Stopped != "" {
		s.note(look.Dim, "Stopped early: "+d.Stopped)
	}
	s.tell(f)
}

func (s *story) activity(now time.Time) (text string, retrying bool) {
	calls, wait := s.atWork(), s.failure.RetryAt.Sub(now)
	calls = slices.DeleteFunc(calls, func(c *call) bool { return c.awaiting })
	switch {
	case !s.running:
		return "", false
	case s.ending != "":
		return s.ending, false
	case wait > 0:
		return "Retrying in " + duration(wait+time.Second-1), true
	case len(calls) == 1:
		return "Running " + oneLine(calls[0].name, 40), false
	case len(calls) > 1:
		return "Running " + plain.Count(len(calls), "call", "calls"), false
	case s.step.reply != nil && s.step.reply.told:
		return "Writing", false
	case s.step != step{}:
		return "Thinking", false
	case s.summarising:
		return "Summarising", false
	case len(s.children) > 0:
		return "Waiting for " + plain.Count(len(s.children), "child", "children"), false
	}
	return "Working", false
}
