// Package thread reads a session's log into the entries of a conversation, and renders them.
//
// An entry's key comes from the log, and so is the same in every reading of it. A browser puts
// each entry that it is sent in the place of the one with that key, which is why nothing is ever shown twice.
package thread

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// A Thread is a run of entries. It is not safe for concurrent use.
type Thread struct {
	Session string
	// From is the seq of its first event.
	From int64

	changed []entry // since they were last taken, and those that are new in their order
	gone    []string

	keeping  progress.Keeping
	steering []*prompt // that has yet to be delivered
	rewound  bool      // since the last turn
	undoings []int64   // the rewinds that took back another
	turn
}

// A turn is what a thread knows of the one under way.
type turn struct {
	began    time.Time
	ending   string // what a person's wish is doing to it
	summary  bool   // is being made
	failure  event.StepFailed
	step     event.Event // the latest that started or finished
	reply    *reply      // that is being written
	calls    []*call
	requests []event.RequestOpened
}

type entry interface {
	at() *place
	render(t *Thread) g.Node
}

// A place is where an entry is in the log.
type place struct {
	key    string
	seq    int64
	turn   string
	time   time.Time
	listed bool // in changed
}

func (p *place) at() *place { return p }

func placeOf(e event.Event, n int) place {
	return place{key: fmt.Sprintf("%d-%d", e.Seq, n), seq: e.Seq, turn: e.Turn, time: e.Time}
}

func (p *place) attributes(class string) g.Node {
	return g.Group{h.Class(class), ui.Key(p.key), h.Data("seq", ui.Itoa(p.seq)), h.Data("turn", p.turn)}
}

func (t *Thread) show(e entry) {
	if p := e.at(); !p.listed {
		p.listed, t.changed = true, append(t.changed, e)
	}
}

// Take returns the entries that are new or have changed since it was last called, and the keys of those that are no more.
func (t *Thread) Take() (entries g.Group, gone []string) {
	for _, e := range t.changed {
		e.at().listed, entries = false, append(entries, e.render(t))
	}
	gone, t.changed, t.gone = t.gone, nil, nil
	return entries, gone
}

// Add takes the next event, or a live fragment. After a rewind, read the thread anew.
func (t *Thread) Add(e event.Event) {
	switch d := e.Data.(type) {
	case event.TurnQueued:
		t.endTurn()
		t.deliver()
		t.rewound = false
		t.show(&prompt{place: placeOf(e, 0), text: d.Prompt, by: d.By, files: withoutData(d.Files)})
	case event.TurnSteered:
		t.steering = append(t.steering, &prompt{place: placeOf(e, 0), text: d.Text, steering: true})
	case event.MessageRecalled:
		t.steering = slices.DeleteFunc(t.steering, func(p *prompt) bool { return p.seq == d.Seq })
	case event.SessionForked, event.SessionImported:
		t.endTurn()
		t.steering, t.rewound = nil, false
	case event.SessionRewound:
		if t.rewound = true; d.Conversation {
			t.steering = nil // what is still pending follows: see [Read]
		}

	case event.TurnStarted:
		t.began = e.Time
	case event.TurnCancelling:
		t.ending = "Stopping"
	case event.TurnPausing:
		t.ending = "Pausing"
	case event.TurnHurried:
		t.failure = event.StepFailed{}
	case event.TurnResumed, event.TurnWaiting, event.TurnPaused, event.TurnReleased:
		t.void()
		t.ending, t.summary, t.failure = "", false, event.StepFailed{}
	case event.TurnFinished:
		t.show(&footer{placeOf(e, 0), d, t.began})
		t.endTurn()
	case event.ContextCompacting, event.ContextCompacted:
		_, t.summary = d.(event.ContextCompacting)

	case event.StepStarted:
		t.void()
		t.deliver()
		t.step, t.summary, t.failure = e, false, event.StepFailed{}
	case event.ReasoningDelta:
		t.writing().reasoning.WriteString(d.Text)
	case event.TextDelta:
		t.writing().text.WriteString(d.Text)
	case event.StepFailed:
		t.void()
		t.failure = d
	case event.StepFinished:
		t.stepFinished(e, d)
	default:
		t.addToCall(e)
	}
	t.remark(e)
}

func (t *Thread) deliver() {
	for _, p := range t.steering {
		t.show(p)
	}
	t.steering = nil
}

func (t *Thread) writing() *reply {
	if t.reply == nil {
		t.reply = &reply{place: placeOf(t.step, 0)}
	}
	t.show(t.reply)
	return t.reply
}

// void takes away the fragments of a step that gave no reply.
func (t *Thread) void() {
	if r := t.reply; r != nil {
		t.changed = slices.DeleteFunc(t.changed, func(e entry) bool { return e == entry(r) })
		t.gone, t.reply = append(t.gone, r.key), nil
	}
}

func (t *Thread) stepFinished(e event.Event, d event.StepFinished) {
	if _, started := t.step.Data.(event.StepStarted); !started {
		t.step = e
	}
	r := t.writing()
	r.text.Reset()
	r.reasoning.Reset()
	r.finished = e.Seq
	for _, part := range d.Parts {
		r.text.WriteString(part.Text)
		r.reasoning.WriteString(part.Reasoning)
	}
	if strings.TrimSpace(r.text.String()+r.reasoning.String()) == "" {
		t.void()
	}
	for i, part := range d.Parts {
		if part.Call != nil {
			c := &call{place: placeOf(e, i+1), id: part.Call.ID, name: part.Call.Name, args: cmp.Or(part.Call.Broken, string(part.Call.Args))}
			t.calls = append(t.calls, c)
			t.show(c)
		}
	}
	t.step, t.reply = e, nil
}

func (t *Thread) endTurn() {
	t.void()
	for _, c := range t.calls {
		if c.result == nil {
			c.cut = true
			t.show(c)
		}
	}
	t.turn = turn{}
}

// Resume returns the seq after which to ask for live fragments. It is before head while calls run, whose output began there.
func (t *Thread) Resume(head int64) int64 {
	if len(t.atWork()) > 0 {
		return t.step.Seq
	}
	return head
}

// Undoable reports whether a rewind has followed the last turn.
func (t *Thread) Undoable() bool { return t.rewound }

// Activity says what a running turn is doing, and when it will try again if it is waiting to.
func (t *Thread) Activity() (doing string, retry time.Time) {
	switch calls := t.atWork(); {
	case t.ending != "":
		return t.ending, retry
	case time.Now().Before(t.failure.RetryAt):
		return "Trying again in", t.failure.RetryAt
	case t.summary:
		return "Summarising", retry
	case len(calls) == 1:
		return "Running " + calls[0].name, retry
	case len(calls) > 1:
		return fmt.Sprintf("Running %d calls", len(calls)), retry
	case t.reply != nil && t.reply.text.Len() > 0:
		return "Writing", retry
	}
	return "Working", retry
}

// withoutData lets go of what a browser fetches by itself.
func withoutData(files []event.File) []event.File {
	files = slices.Clone(files)
	for i := range files {
		files[i].Data = nil
	}
	return files
}
