package state

import (
	"cmp"
	"hash/fnv"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
)

// A Call is a tool call on its way to a result.
type Call struct {
	*event.Call
	Key string // the idempotency key

	Started time.Time // when it first ran; zero if it has not
	Running bool      // it has started, and has neither ended nor stopped to ask
	Saved   []event.ToolSaved
	// Checkpoint is the workspace before it first ran.
	Checkpoint string
	// Answers are the requests that it has made and a person has resolved.
	Answers []Answer

	// Screened is what hooks made of it. Call holds their changes.
	Screened *event.ToolScreened

	sent         *event.Call // as the model made it
	awaits       string      // the child that it waits for
	delegated    bool        // it has waited for one
	editScreened bool
	resultSeq    int64
	uncovered    bool   // it can change files, and has no checkpoint
	recovered    bool   // it was running at a crash
	boot         string // where it first ran
	request      *event.RequestOpened
	result       *event.ToolFinished
}

// An Answer is a resolved request.
type Answer struct {
	Request *event.RequestOpened
	event.RequestResolved
}

// Approval returns the latest decision on the call's approval, if there is one.
func (c *Call) Approval() (Answer, bool) {
	for _, a := range slices.Backward(c.Answers) {
		if a.Request.Kind == event.Approval {
			return a, true
		}
	}
	return Answer{}, false
}

// Unscreened reports whether hooks have yet to see the call, or the arguments that a person gave it.
func (c *Call) Unscreened() bool {
	approval, asked := c.Approval()
	return c.Started.IsZero() && (c.Screened == nil && !asked || approval.Args != nil && !c.editScreened)
}

// Refuse returns the result of a call that does not run.
func (c *Call) Refuse(why string) event.ToolFinished {
	return event.ToolFinished{Call: c.ID, Name: c.Name, Text: why, Failed: true}
}

func (c *Call) lose() event.ToolFinished {
	result := c.Refuse(sayLost)
	result.Lost = true
	return result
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

func (c *Call) screened(d event.ToolScreened) {
	_, c.editScreened = c.Approval()
	c.Screened = &d
	if d.Args != nil {
		c.Call = &event.Call{ID: c.ID, Name: cmp.Or(d.Name, c.Name), Args: d.Args}
	}
}

func (t *Turn) toolStarted(d event.ToolStarted, at time.Time) {
	c := t.Call(d.Call)
	if c == nil {
		return
	}
	c.Running = true
	if c.Started.IsZero() {
		t.Spent.Calls++
		c.Started, c.boot = at, t.Holder.Boot
		c.Checkpoint, c.uncovered = d.Checkpoint, d.NoCheckpoint != ""
	}
}

func (s *State) toolFinished(d event.ToolFinished, at time.Time) {
	t := &s.Turn
	c := t.Call(d.Call)
	if c == nil {
		return
	}
	c.result = &d
	c.resultSeq = s.Seq
	c.Running = false
	c.awaits = ""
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

func (s *State) requestOpened(d event.RequestOpened) {
	if d.Child != "" {
		s.foldChild(d)
	} else if c := s.Turn.Call(d.Call); c != nil {
		c.request, c.Running = &d, false
	}
}

func (s *State) requestResolved(d event.RequestResolved) {
	s.Allowed = append(slices.Clip(s.Allowed), d.Remember...)
	s.foldChild(d)
	for i := range s.Turn.Calls {
		if c := &s.Turn.Calls[i]; c.request != nil && c.request.ID == d.ID {
			c.Answers = append(slices.Clip(c.Answers), Answer{c.request, d})
			c.request = nil
		}
	}
}

// recentCalls is how many calls back a repeat is noticed.
const recentCalls = 12

// WarnOfRepeat adds a warning to a result if the model is going round in
// circles: it is the second such call and result in a row, or the third lately.
func (t *Turn) WarnOfRepeat(c *event.Call, result event.ToolFinished) event.ToolFinished {
	mark := fingerprint(c, result.Text)
	if i := slices.Index(t.recent[:], mark); i == 0 || i > 0 && slices.Contains(t.recent[i+1:], mark) {
		result.Text += sayRepeat
	}
	return result
}

func (t *Turn) remember(c *event.Call, result string) {
	copy(t.recent[1:], t.recent[:])
	t.recent[0] = fingerprint(c, strings.TrimSuffix(result, sayRepeat))
}

func fingerprint(c *event.Call, result string) uint64 {
	h := fnv.New64a()
	_, _ = io.WriteString(h, c.Name)
	_, _ = h.Write(c.Args)
	_, _ = io.WriteString(h, result)
	return h.Sum64()
}
