package state

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
)

// Fold brings s up to date with the next event of its log.
func (s *State) Fold(e event.Event) {
	s.Seq = e.Seq
	t := &s.Turn
	t.Status = t.Status.After(e.Data)

	switch d := e.Data.(type) {
	case event.SessionForked:
		s.forked(d)
	case event.SessionRewinding:
		s.Rewinding = cmp.Or(s.Rewinding, d.Before)
	case event.SessionRewound:
		s.rewound(e.Seq, d)
	case event.ModeChanged:
		t.Settings.Mode = d.Mode
		s.notices = append(slices.Clip(s.notices), sayMode(d.Mode))

	case event.TurnQueued:
		s.markTurn(e, d.Settings)
		if d.Settings.Mode == string(policy.Plan) || t.Settings.Mode == string(policy.Plan) {
			s.notices = append(slices.Clip(s.notices), sayMode(d.Settings.Mode))
		}
		*t = Turn{ID: e.Turn, Seq: e.Seq, Status: t.Status, Settings: d.Settings}
		s.deliverSteering()
		s.say(d.Prompt, d.Files...)
	case event.TurnStarted:
		t.Holder = d.Holder
		if d.Instructions != nil {
			s.Instructions = *d.Instructions
		}
	case event.TurnResumed:
		t.Holder = d.Holder
		if d.From == event.Interrupted {
			t.recover()
		}
	case event.TurnSteered:
		s.Steering = append(slices.Clip(s.Steering), d.Text)
	case event.TurnFeedback:
		t.reply = nil
		s.say(d.Text)
	case event.TurnCancelling:
		t.Cancelling = true
	case event.TurnWaiting:
		t.Ending, t.recoveries = d, 0
	case event.TurnPaused:
		// Whoever resumes it gets a fresh start, with the first model.
		t.Ending, t.recoveries, t.model, t.attempts, t.failure, t.passing = d, 0, 0, 0, nil, nil
		t.suspected = 0
	case event.TurnFinished:
		t.Ending = d
		if d.Status == event.Cancelled {
			s.say(sayCancelled)
		}

	case event.StepStarted:
		t.cutText = t.cutText && len(s.Steering) == 0
		t.reply, t.failure, t.refused = nil, nil, false
		s.deliverSteering()
	case event.StepFailed:
		s.stepFailed(d)
	case event.StepFinished:
		s.stepFinished(d)

	case event.ToolStarted:
		if c := t.Call(d.Call); c != nil {
			if c.Running = true; c.Started.IsZero() {
				c.Started, c.boot = e.Time, t.Holder.Boot
				c.Checkpoint, c.uncovered = d.Checkpoint, d.NoCheckpoint != ""
			}
		}
	case event.ToolSaved:
		if c := t.Call(d.Call); c != nil {
			c.Saved = append(slices.Clip(c.Saved), d)
		}
	case event.ToolFinished:
		s.toolFinished(d)

	case event.RequestOpened:
		if c := t.Call(d.Call); c != nil {
			c.request, c.Running = &d, false
		}
	case event.RequestResolved:
		s.Allowed = append(slices.Clip(s.Allowed), d.Remember...)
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
	t.failure, t.Usage = &d, t.Usage.Add(d.Usage)
	if t.passing == nil && d.Remedy == event.FallBack && pauseReason(d.Fault) != "" {
		t.passing = &d
	}
	switch d.Remedy {
	case event.Retry:
		t.attempts++
	case event.FallBack:
		t.model, t.attempts = t.model+1, 0
	case event.DropReasoning:
		s.dropReasoning()
	case event.DropFiles:
		s.dropFiles()
	case event.GiveUp:
	}
}

func (s *State) stepFinished(d event.StepFinished) {
	t := &s.Turn
	t.reply, t.attempts, t.Usage = &d, 0, t.Usage.Add(d.Usage)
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
			t.Calls = append(t.Calls, Call{Call: p.Call, Key: t.ID + "-" + strconv.Itoa(t.callCount)})
			put(&s.callIDs, p.Call.ID, true)
		}
	}
	empty := isBlank(text) && len(t.Calls) == 0
	if !empty {
		s.Messages = append(s.Messages, &model.Message{Role: model.Assistant, Model: d.Model, Parts: d.Parts})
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

func (s *State) toolFinished(d event.ToolFinished) {
	t := &s.Turn
	c := t.Call(d.Call)
	if c == nil {
		return
	}
	c.result, c.Running = &d, false
	t.remember(c.Call, d.Text)
	s.addSpans(c, d)
	for key, value := range d.Notes {
		put(&s.Notes, key, value)
	}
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
		s.Messages = append(s.Messages, &model.Message{
			Role: model.Result, Call: c.Call, Failed: c.result.Failed, Parts: parts(c.result.Text, c.result.Files),
		})
	}
	t.Calls, t.reply = nil, nil
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
