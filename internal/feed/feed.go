// Package feed passes the recent events of a running turn to its watchers.
//
// There is one buffer, and each watcher has only a position in it. So the writer
// never waits for anyone, and a late watcher finds the fragments of the open
// reply in place. One that falls far behind reads the gap from the store.
package feed

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

const (
	keep = 256 // events of steps that have ended
	// maxProgress bounds what a talkative tool can add to one step.
	maxProgress = 4096
)

// A Feed is safe for concurrent use.
type Feed struct {
	mu       sync.Mutex
	events   []entry
	dropped  int // the position of events[0]
	head     int64
	open     int // the position at which the reply under way began, or -1
	progress int
	closed   bool
	changed  chan struct{} // nil while nobody waits
}

// New returns a feed that goes on from seq head of a log.
func New(head int64) *Feed { return &Feed{head: head, open: -1} }

// Head returns the seq of the last stored event that was published.
func (f *Feed) Head() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.head
}

// Publish adds live fragments, and stored events in their order. Those that it has had already are passed over.
func (f *Feed) Publish(events ...event.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range events {
		if f.closed || e.Seq != 0 && e.Seq <= f.head {
			continue
		}
		switch e.Data.(type) {
		case event.StepStarted:
			f.trim()
			f.open, f.progress = f.dropped+len(f.events), 0
		case event.StepFinished, event.StepFailed, event.TurnResumed, event.TurnReleased, event.TurnPaused, event.TurnFinished:
			f.open = -1
		case event.ToolProgress:
			f.progress++
			if f.progress > maxProgress {
				f.trim() // progress is of passing interest: the newest matters
				f.progress = 0
			}
		}
		f.add(e)
		f.head = max(f.head, e.Seq)
	}
	f.wake()
}

// An entry is an event in few bytes, since a reply has a fragment for each word and a server has many replies.
type entry struct {
	*run
	from, to uint16 // in the run's text
	micros   uint32 // after the run's time
}

// A run is an event, and the fragments after it that differ only in their text and time.
type run struct {
	event.Event
	after int64 // the seq of the stored event before it
	text  strings.Builder
}

func fragment(d event.Data) (text string, reasoning, ok bool) {
	if d, ok := d.(event.ReasoningDelta); ok {
		return d.Text, true, true
	}
	delta, ok := d.(event.TextDelta)
	return delta.Text, false, ok
}

func (f *Feed) add(e event.Event) {
	if n := len(f.events); n > 0 {
		if next, ok := f.events[n-1].extend(e); ok {
			f.events = append(f.events, next)
			return
		}
	}
	f.events = append(f.events, entry{run: &run{Event: e, after: f.head}})
}

// extend adds a fragment to the run, if it is of that kind and an entry can hold it exactly.
func (r *run) extend(e event.Event) (_ entry, ok bool) {
	text, reasoning, isFragment := fragment(e.Data)
	_, was, wasFragment := fragment(r.Data)
	from, gap := r.text.Len(), e.Time.Sub(r.Time)
	micros := uint32(gap.Microseconds())
	if !isFragment || !wasFragment || was != reasoning || r.Turn != e.Turn ||
		text == "" || from+len(text) > math.MaxUint16 || time.Duration(micros)*time.Microsecond != gap {
		return entry{}, false
	}
	r.text.WriteString(text)
	return entry{r, uint16(from), uint16(r.text.Len()), micros}, true
}

func (n entry) event() event.Event {
	e, text := n.Event, n.text.String()[n.from:n.to]
	if text == "" { // it is the run's first
		return e
	}
	if _, reasoning, _ := fragment(e.Data); reasoning {
		e.Data = event.ReasoningDelta{Text: text}
	} else {
		e.Data = event.TextDelta{Text: text}
	}
	e.Time = e.Time.Add(time.Duration(n.micros) * time.Microsecond)
	return e
}

func (f *Feed) trim() {
	if n := len(f.events) - keep; n > keep {
		f.events, f.dropped = slices.Clone(f.events[n:]), f.dropped+n
	}
}

// Close says that nothing more will be published.
func (f *Feed) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	f.wake()
}

func (f *Feed) wake() {
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

// A Batch is what a feed has from some position on.
type Batch struct {
	After  int64 // the seq of the stored event before Events
	Events []event.Event
	Open   int  // fragments from this index on belong to the reply under way
	Next   int  // the position to ask for next
	Last   bool // the feed is closed
}

// Next waits until there are events at or after position, which starts at 0, or the feed is closed.
func (f *Feed) Next(ctx context.Context, position int) (Batch, error) {
	for ctx.Err() == nil {
		batch, changed := f.read(position)
		if changed == nil {
			return batch, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return Batch{}, context.Cause(ctx)
}

func (f *Feed) read(position int) (Batch, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	from := max(position-f.dropped, 0)
	b := Batch{After: f.head, Events: make([]event.Event, len(f.events)-from), Next: f.dropped + len(f.events), Last: f.closed}
	for i, n := range f.events[from:] {
		b.Events[i] = n.event()
	}
	b.Open = len(b.Events)
	if f.open >= 0 {
		b.Open = f.open - f.dropped - from
	}
	if len(b.Events) > 0 {
		b.After = f.events[from].after
	} else if !f.closed {
		if f.changed == nil {
			f.changed = make(chan struct{})
		}
		return b, f.changed
	}
	return b, nil
}
