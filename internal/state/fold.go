package state

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
)

// Fold brings s up to date with the next event of its log.
func (s *State) Fold(e event.Event) {
	s.Seq = e.Seq
	t := &s.Turn
	t.Status = t.Status.After(e.Data)
	t.clock(e)

	switch d := e.Data.(type) {
	case event.SessionCreated:
		s.imported = d.Imported
	case event.SessionForked:
		s.sessionForked(d)
	case event.SessionImported:
		s.leaveTurn(d.Settings)
		s.distrust()
	case event.SessionRewinding:
		s.Rewinding = cmp.Or(s.Rewinding, d.Before)
	case event.SessionRewound:
		s.rewound(e.Seq, d)
	case event.SessionConfigured:
		s.configured(d.Settings)
	case event.ModeChanged:
		t.Settings.Mode = d.Mode
		s.notify(sayMode(t.Settings))
	case event.ModelChanged:
		s.modelChanged(d)
	case event.LimitsChanged:
		s.limitsChanged(d.Limits)

	case event.TurnSteered:
		s.addPending(Pending{Seq: e.Seq, Text: d.Text, context: d.Context})
	case event.PromptHeld:
		s.addPending(Pending{Seq: e.Seq, Text: d.Text, Held: true})
	case event.PromptQueued:
		s.addPending(Pending{Seq: e.Seq, Text: d.Prompt, Held: true, Turn: d.Turn})
	case event.MessageRecalled:
		s.dropPending(func(m Pending) bool { return m.Seq == d.Seq })
	case event.SessionTold:
		s.notify(d.Text)

	case event.TurnQueued:
		s.turnQueued(e, d)
	case event.TurnStarted:
		s.turnStarted(d)
	case event.TurnResumed:
		s.turnResumed(d)
	case event.TurnReleased:
		t.released = true
	case event.TurnHurried:
		t.hurried()
	case event.TurnFeedback:
		s.feedback(d)
	case event.TurnChecked:
		s.checked(d)
	case event.TurnWarned:
		t.Warnings = append(slices.Clip(t.Warnings), d.Text)
	case event.TurnPausing:
		t.Pausing = true
	case event.TurnCancelling:
		t.Cancelling = true
	case event.TurnWaiting:
		t.stopped(d)
	case event.TurnPaused:
		t.paused(d)
	case event.TurnFinished:
		s.turnFinished(d)

	case event.StepStarted:
		s.stepStarted(d)
	case event.StepFailed:
		s.stepFailed(d)
	case event.StepFinished:
		s.stepFinished(d)
	case event.UsageSpent:
		if t.Status.Open() {
			t.spend(d.Usage)
		}
	case event.ContextCompacting:
		s.compacting(d)
	case event.ContextCompacted:
		s.compacted(d)

	case event.ToolScreened:
		if c := t.Call(d.Call); c != nil {
			c.screened(d)
		}
	case event.ToolStarted:
		t.toolStarted(d, e.Time)
	case event.ToolSaved:
		if c := t.Call(d.Call); c != nil {
			c.Saved = append(slices.Clip(c.Saved), d)
		}
	case event.ToolFinished:
		s.toolFinished(d, e.Time)
	case event.NotesSet:
		s.setNotes(d.Notes)
	case event.RequestOpened:
		s.requestOpened(d)
	case event.RequestResolved:
		s.requestResolved(d)

	case event.ChildStarted, event.ChildAwaited, event.ChildCancelling, event.ChildStopped:
		s.foldChild(d)
	}
}

func isPlanning(s event.Settings) bool { return s.Mode == string(policy.Plan) }

func (s *State) configured(settings event.Settings) {
	if isPlanning(s.Turn.Settings) && !isPlanning(settings) {
		s.notify(sayMode(settings))
	}
	s.Turn.Settings = settings
}

func (s *State) modelChanged(d event.ModelChanged) {
	t := &s.Turn
	s.passModel(d)
	t.Settings = d.Apply(t.Settings)
	if d.Model != "" {
		t.restartChain()
		t.ceiling, t.tooLong = 0, 0
	}
}

// restartChain goes back to the first model, and forgets the failures so far.
func (t *Turn) restartChain() {
	t.model, t.attempts = 0, 0
	t.failure, t.passing = nil, nil
}

func (s *State) turnQueued(e event.Event, d event.TurnQueued) {
	s.markTurn(e, d.Settings)
	if isPlanning(d.Settings) || isPlanning(s.Turn.Settings) {
		s.notify(sayMode(d.Settings))
	}
	s.Turn = Turn{ID: e.Turn, Seq: e.Seq, Status: s.Turn.Status, Settings: d.Settings}
	s.deliverSteering(0)
	s.dropPending(func(m Pending) bool { return m.Seq == d.Held })
	s.hear(withContext(d.Prompt, d.Context, saySchema(d.Settings.Schema)), d.Files...)
}

func (s *State) turnStarted(d event.TurnStarted) {
	s.Turn.Holder = d.Holder
	if d.Instructions != nil {
		s.Instructions = *d.Instructions
	}
}

func (s *State) turnResumed(d event.TurnResumed) {
	t := &s.Turn
	// A turn that only waits for children makes no progress, and they count their own crashes.
	onlyWaits := s.hasChild(isDue) && !slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Running })
	if d.From != event.Interrupted {
		s.unpauseChildren()
	} else if !t.released && !onlyWaits {
		t.recover()
	}
	t.Holder, t.released = d.Holder, false
}

// recover counts a crash. A command that kills only the runtime does get a real
// result, which looks like progress; so crashes under the same call are counted too.
func (t *Turn) recover() {
	t.recoveries++
	for i := range t.Calls {
		if c := &t.Calls[i]; c.Running {
			if mark := fingerprint(c.Call, ""); mark != t.suspect {
				t.suspect, t.suspected = mark, 0
			}
			c.recovered, t.suspected = true, t.suspected+1
			return
		}
	}
}

func (t *Turn) hurried() {
	if t.failure != nil {
		t.failure = new(*t.failure) // since a savepoint shares the old one
		t.failure.RetryAt = time.Time{}
	}
}

func (s *State) feedback(d event.TurnFeedback) {
	t := &s.Turn
	t.reply, t.verdict = nil, nil
	t.wrapping = t.wrapping || d.By == byLimits
	s.say(d.Text)
}

func (s *State) checked(d event.TurnChecked) {
	t := &s.Turn
	t.verdict = &d
	if d.Text != nil {
		t.Text = *d.Text
	}
	if d.Feedback != "" {
		t.reply, t.SentBack = nil, append(slices.Clip(t.SentBack), d.By)
		s.say(d.Feedback)
	}
}

// stopped is for a turn that lets go of its lease before it has finished.
func (t *Turn) stopped(why event.Data) {
	t.Ending = why
	t.Pausing = false
	t.recoveries = 0
}

// paused gives whoever resumes the turn a fresh start.
func (t *Turn) paused(d event.TurnPaused) {
	t.stopped(d)
	t.restartChain()
	t.suspected = 0
	if t.verdict != nil && t.verdict.Pause != "" {
		t.verdict = nil
	}
}

func (s *State) turnFinished(d event.TurnFinished) {
	s.Turn.Ending = d
	if d.Status == event.Cancelled {
		s.say(sayCancelled)
	}
}

func (s *State) stepStarted(d event.StepStarted) {
	t := &s.Turn
	t.cutText = t.cutText && !s.steered()
	t.reply, t.failure, t.verdict = nil, nil, nil
	t.refused, t.woken, t.summarising = false, false, false
	t.withheld = strings.Fields(d.Withheld)
	if d.Offered != nil {
		s.Offered = *d.Offered
	}
	s.deliverSteering(d.Clip)
}

func (s *State) stepFailed(d event.StepFailed) {
	t := &s.Turn
	t.failure = &d
	t.spend(d.Usage)
	if t.passing == nil && d.Remedy == event.FallBack && pauseReason(d.Fault) != "" {
		t.passing = &d
	}
	switch d.Remedy {
	case event.Retry:
		t.attempts++
	case event.FallBack:
		t.model++
		t.attempts = 0
		t.ceiling = 0
		t.tooLong = 0
	case event.Compact:
		s.refusedAsTooLong()
	case event.DropReasoning:
		s.dropReasoning()
	case event.DropFiles:
		s.dropFiles()
	case event.GiveUp:
	}
}

func (s *State) stepFinished(d event.StepFinished) {
	t := &s.Turn
	t.reply, t.attempts, t.tooLong = &d, 0, 0
	t.spendStep(d)
	s.measure = measure{tokens: int(d.Usage.Tokens() - d.Usage.Output), size: s.size}
	// A command that takes the machine down ends as lost, and the model may well
	// ask for it again. That reply must not count as progress.
	if !t.lost {
		t.recoveries = 0
	}

	text := textOf(d.Parts)
	t.Calls, t.refused = nil, d.Stop == event.StopRefused
	for _, p := range d.Parts {
		if p.Call != nil {
			t.callCount++
			t.Calls = append(t.Calls, Call{Call: p.Call, sent: p.Call, Key: t.ID + "-" + strconv.Itoa(t.callCount)})
			put(&s.callIDs, p.Call.ID, true)
		}
	}
	empty := isBlank(text) && len(t.Calls) == 0
	if !empty {
		s.add(&model.Message{Role: model.Assistant, Model: d.Model, Parts: d.Parts}, origin{seq: s.Seq})
	}
	s.accepted = len(s.Messages)

	if t.cutText {
		text = t.Text + text
	}
	t.Text, t.cutText = text, d.Stop == event.StopLength && len(t.Calls) == 0
	t.strikes++
	if !empty && d.Stop != event.StopLength {
		t.strikes = 0
	}
}

func (s *State) setNotes(notes map[string]string) {
	for key, value := range notes {
		put(&s.Notes, key, value)
		if strings.HasPrefix(key, toolcall.Pinned) {
			s.pins = maps.Clone(s.pins)
			put(&s.pins, key, value)
		}
	}
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
