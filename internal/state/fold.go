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
		// A fork may branch off before the session.imported.
		if s.forked(d); e.Seq <= s.imported+1 {
			s.distrust()
		}
		if d.LeavesImport {
			s.imported = 0
		}
	case event.SessionImported:
		s.forked(event.SessionForked{Settings: d.Settings})
		s.distrust()
	case event.SessionRewinding:
		s.Rewinding = cmp.Or(s.Rewinding, d.Before)
	case event.SessionRewound:
		s.rewound(e.Seq, d)
	case event.SessionConfigured:
		if t.Settings.Mode == string(policy.Plan) && d.Settings.Mode != t.Settings.Mode {
			s.notify(sayMode(d.Settings))
		}
		t.Settings = d.Settings
	case event.ModeChanged:
		t.Settings.Mode = d.Mode
		s.notify(sayMode(t.Settings))
	case event.ModelChanged:
		s.passModel(d)
		t.Settings = d.Apply(t.Settings)
		if d.Model != "" {
			t.model, t.attempts, t.failure, t.passing, t.ceiling, t.tooLong = 0, 0, nil, nil, 0, 0
		}
	case event.LimitsChanged:
		s.limitsChanged(d.Limits)

	case event.TurnQueued:
		s.markTurn(e, d.Settings)
		if d.Settings.Mode == string(policy.Plan) || t.Settings.Mode == string(policy.Plan) {
			s.notify(sayMode(d.Settings))
		}
		*t = Turn{ID: e.Turn, Seq: e.Seq, Status: t.Status, Settings: d.Settings}
		s.deliverSteering(0)
		s.dropPending(func(m Pending) bool { return m.Seq == d.Held })
		s.hear(withContext(d.Prompt, d.Context, saySchema(d.Settings.Schema)), d.Files...)
	case event.TurnStarted:
		t.Holder = d.Holder
		if d.Instructions != nil {
			s.Instructions = *d.Instructions
		}
	case event.TurnResumed:
		t.Holder = d.Holder
		if d.From != event.Interrupted {
			s.unpauseChildren()
		} else if !t.released && (!s.hasChild(isDue) || slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Running })) {
			t.recover() // a turn that only waits makes no progress, and its children count their own crashes
		}
		t.released = false
	case event.TurnReleased:
		t.released = true
	case event.TurnSteered:
		s.Pending = append(slices.Clip(s.Pending), Pending{Seq: e.Seq, Text: d.Text, context: d.Context})
	case event.PromptHeld:
		s.Pending = append(slices.Clip(s.Pending), Pending{Seq: e.Seq, Text: d.Text, Held: true})
	case event.PromptQueued:
		s.Pending = append(slices.Clip(s.Pending), Pending{Seq: e.Seq, Text: d.Prompt, Held: true, Turn: d.Turn})
	case event.MessageRecalled:
		s.dropPending(func(m Pending) bool { return m.Seq == d.Seq })
	case event.SessionTold:
		s.notify(d.Text)
	case event.TurnHurried:
		if t.failure != nil {
			t.failure = new(*t.failure)
			t.failure.RetryAt = time.Time{}
		}
	case event.TurnFeedback:
		t.reply, t.verdict, t.wrapping = nil, nil, t.wrapping || d.By == byLimits
		s.say(d.Text)
	case event.TurnChecked:
		s.checked(d)
	case event.TurnWarned:
		t.Warnings = append(slices.Clip(t.Warnings), d.Text)
	case event.TurnPausing:
		t.Pausing = true
	case event.TurnCancelling:
		t.Cancelling = true
	case event.TurnWaiting:
		t.Ending, t.recoveries, t.Pausing = d, 0, false
	case event.TurnPaused:
		// Whoever resumes it gets a fresh start, with the first model.
		t.Ending, t.recoveries, t.model, t.attempts, t.failure, t.passing = d, 0, 0, 0, nil, nil
		if t.suspected, t.Pausing = 0, false; t.verdict != nil && t.verdict.Pause != "" {
			t.verdict = nil
		}
	case event.TurnFinished:
		t.Ending = d
		if d.Status == event.Cancelled {
			s.say(sayCancelled)
		}

	case event.StepStarted:
		t.cutText = t.cutText && !s.steered()
		t.reply, t.failure, t.refused = nil, nil, false
		t.verdict, t.withheld, t.woken, t.summarising = nil, strings.Fields(d.Withheld), false, false
		s.Offered = *cmp.Or(d.Offered, &s.Offered)
		s.deliverSteering(d.Clip)
	case event.StepFailed:
		s.stepFailed(d)
	case event.StepFinished:
		s.stepFinished(d)
	case event.UsageSpent:
		if t.Status.Open() {
			t.spend(d.Usage)
		}
	case event.ContextCompacting:
		if t.summarising = d.Reason != event.Requested; !t.summarising {
			s.wish = &d
		}
	case event.ContextCompacted:
		s.compacted(d)

	case event.ToolScreened:
		if c := t.Call(d.Call); c != nil {
			c.screened(d)
		}
	case event.ToolStarted:
		if c := t.Call(d.Call); c != nil {
			if c.Running = true; c.Started.IsZero() {
				t.Spent.Calls++
				c.Started, c.boot = e.Time, t.Holder.Boot
				c.Checkpoint, c.uncovered = d.Checkpoint, d.NoCheckpoint != ""
			}
		}
	case event.ToolSaved:
		if c := t.Call(d.Call); c != nil {
			c.Saved = append(slices.Clip(c.Saved), d)
		}
	case event.ToolFinished:
		s.toolFinished(d, e.Time)
	case event.NotesSet:
		s.setNotes(d.Notes)

	case event.ChildStarted, event.ChildAwaited, event.ChildCancelling, event.ChildStopped:
		s.foldChild(d)

	case event.RequestOpened:
		if d.Child != "" {
			s.foldChild(d)
		} else if c := t.Call(d.Call); c != nil {
			c.request, c.Running = &d, false
		}
	case event.RequestResolved:
		s.Allowed = append(slices.Clip(s.Allowed), d.Remember...)
		s.foldChild(d)
		for i := range t.Calls {
			if c := &t.Calls[i]; c.request != nil && c.request.ID == d.ID {
				c.Answers, c.request = append(slices.Clip(c.Answers), Answer{c.request, d}), nil
			}
		}
	}
}

// Call returns the pending call with the given id, or nil.
func (t *Turn) Call(id string) *Call {
	for i := range t.Calls {
		if t.Calls[i].ID == id {
			return &t.Calls[i]
		}
	}
	return nil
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
		t.model, t.attempts, t.ceiling, t.tooLong = t.model+1, 0, 0, 0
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
	if t.strikes++; !empty && d.Stop != event.StopLength {
		t.strikes = 0
	}
}

func (s *State) toolFinished(d event.ToolFinished, at time.Time) {
	t := &s.Turn
	c := t.Call(d.Call)
	if c == nil {
		return
	}
	c.result, c.resultSeq, c.Running, c.awaits = &d, s.Seq, false, ""
	t.remember(c.Call, d.Text)
	s.addSpans(c, d, at)
	s.setNotes(d.Notes)
	if t.lost = d.Lost; !t.lost {
		t.recoveries = 0
	}
	if !c.recovered {
		t.suspected = 0
	}

	// Results join the conversation together and in the order of their calls,
	// however they ended, so it never holds some without the others.
	if slices.ContainsFunc(t.Calls, func(c Call) bool { return c.result == nil }) {
		return
	}
	for _, c := range t.Calls {
		s.add(&model.Message{
			Role: model.Result, Call: c.sent, Failed: c.result.Failed, Parts: parts(c.result.Text, c.result.Files),
		}, origin{seq: c.resultSeq})
	}
	t.Calls, t.reply = nil, nil
}

func (c *Call) screened(d event.ToolScreened) {
	_, c.editScreened = c.Approval()
	if c.Screened = &d; d.Args != nil {
		c.Call = &event.Call{ID: c.ID, Name: cmp.Or(d.Name, c.Name), Args: d.Args}
	}
}

func (s *State) checked(d event.TurnChecked) {
	t := &s.Turn
	if t.verdict = &d; d.Text != nil {
		t.Text = *d.Text
	}
	if d.Feedback != "" {
		t.reply, t.SentBack = nil, append(slices.Clip(t.SentBack), d.By)
		s.say(d.Feedback)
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
