package state

import (
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
)

// A Child is a turn that the session delegated. Its own log is the truth about
// it; this is what the parent has asked of it, and last heard from it.
type Child struct {
	event.ChildStarted
	// Status is Queued while the child is due: whoever holds the parent must drive it.
	Status     event.Status
	Stopped    event.ChildStopped
	Cancelling bool
	// Decisions are those on its requests, under the child's own ids.
	Decisions []event.RequestResolved
	// Orders counts the changes to what is asked of it: to these, and to its Settings.
	Orders int

	requests []event.RequestOpened // relayed, and open
}

// A child's request is relayed by each of its ancestors, and a person decides it
// in the root's log. Each level down, its id has one more of these.
const relayMark = "~"

// RequestID returns the id under which a turn opens the request that its root knows as id.
func (t *Turn) RequestID(id string) string {
	return id + strings.Repeat(relayMark, t.Settings.Parent.Depth)
}

// RootRequest returns the id under which a request is decided.
func RootRequest(id string) string { return strings.TrimRight(id, relayMark) }

// ChildRequest returns the id that a relayed request has in the child.
func ChildRequest(id string) string { return id + relayMark }

// ChildrenOfTurn returns those of the latest turn, which alone can be open.
func (s *State) ChildrenOfTurn() []Child {
	first := len(s.Children)
	for first > 0 && s.Children[first-1].Settings.Parent.Turn == s.Turn.ID {
		first--
	}
	return s.Children[first:]
}

// Child returns the latest turn that was delegated to a session, or nil.
func (s *State) Child(session string) *Child {
	for i := range slices.Backward(s.Children) {
		if s.Children[i].Session == session {
			return &s.Children[i]
		}
	}
	return nil
}

func isOpen(c Child) bool { return c.Status.Open() }
func isDue(c Child) bool  { return c.Status == event.Queued }

func (s *State) hasChild(is func(Child) bool) bool {
	return slices.ContainsFunc(s.ChildrenOfTurn(), is)
}

// changeChild calls change on a copy of an open child, which takes its place: savepoints share the array.
func (s *State) changeChild(session string, change func(*Child)) {
	if c := s.Child(session); c != nil && isOpen(*c) {
		s.Children = slices.Clone(s.Children)
		change(s.Child(session))
	}
}

func (s *State) foldChild(data event.Data) {
	switch d := data.(type) {
	case event.ChildStarted:
		s.Children = append(slices.Clip(s.Children), Child{ChildStarted: d, Status: event.Queued})
	case event.ChildAwaited:
		if c := s.Turn.Call(d.Call); c != nil {
			c.awaits, c.delegated, c.Running = d.Session, true, false
		}
	case event.ChildCancelling:
		s.changeChild(d.Session, func(c *Child) { c.Status, c.Cancelling, c.Orders = event.Queued, true, c.Orders+1 })
	case event.ChildStopped:
		s.changeChild(d.Session, func(c *Child) {
			c.Status, c.Stopped = d.Status, d
			if !d.Status.Open() {
				s.childEnded(c)
			}
		})
	case event.RequestOpened:
		s.changeChild(d.Child, func(c *Child) { c.requests = append(slices.Clip(c.requests), d) })
	case event.RequestResolved:
		is := func(r event.RequestOpened) bool { return r.ID == d.ID }
		for _, child := range s.ChildrenOfTurn() {
			if slices.ContainsFunc(child.requests, is) {
				s.changeChild(child.Session, func(c *Child) {
					passed := d
					passed.ID = ChildRequest(d.ID)
					c.Status = event.Queued
					c.Decisions = append(slices.Clip(c.Decisions), passed)
					c.Orders++
					c.requests = slices.DeleteFunc(slices.Clone(c.requests), is)
				})
			}
		}
	}
}

// childEnded lets the calls that wait for a child go on. If none can take its answer, that wakes the model.
func (s *State) childEnded(child *Child) {
	t := &s.Turn
	s.Spans, child.Decisions = append(s.Spans, child.Stopped.Changes...), nil
	taken := t.Cancelling || t.ruling() != nil
	for i := range t.Calls {
		c := &t.Calls[i]
		taken = taken || c.awaits == child.Session || c.ID == child.Call && c.result == nil
		if c.awaits == child.Session {
			c.awaits = ""
		}
	}
	if !taken {
		t.woken = t.woken || !t.refused && t.strikes <= maxStrikes
		s.notices = append(slices.Clip(s.notices), notice{sayChildEnded(child.Stopped), child.Session})
	}
}

// passModel changes the model and the effort of the open children that have their parent's. That must be yet to change.
func (s *State) passModel(d event.ModelChanged) {
	was := s.Turn.Settings
	for _, child := range s.ChildrenOfTurn() {
		s.changeChild(child.Session, func(c *Child) {
			change := d
			if c.Settings.Model != was.Model {
				change.Model = ""
			}
			if c.Settings.Effort != was.Effort {
				change.Effort = ""
			}
			c.Settings, c.Orders = change.Apply(c.Settings), c.Orders+1
		})
	}
}

// unpauseChildren gives them the fresh start that their parent gets.
func (s *State) unpauseChildren() {
	for _, c := range s.ChildrenOfTurn() {
		if c.Status == event.Paused {
			s.changeChild(c.Session, func(c *Child) { c.Status = event.Queued })
		}
	}
}

// Relay returns the events that bring the parent's log up to date with a child's
// open requests, and with how it stopped if it has.
func (c *Child) Relay(open []event.RequestOpened, stopped *event.ChildStopped) (events Record) {
	var wanted []string
	for _, r := range open {
		if slices.ContainsFunc(c.Decisions, func(d event.RequestResolved) bool { return d.ID == r.ID }) {
			stopped = nil // it has yet to hear of that, and so stays due
			continue
		}
		r.ID, r.Child = strings.TrimSuffix(r.ID, relayMark), c.Session
		wanted = append(wanted, r.ID)
		if !slices.ContainsFunc(c.requests, func(have event.RequestOpened) bool { return have.ID == r.ID }) {
			events = append(events, r)
		}
	}
	for _, r := range c.requests {
		if !slices.Contains(wanted, r.ID) {
			events = append(events, event.RequestResolved{ID: r.ID, Decision: event.Withdraw})
		}
	}
	if stopped != nil && (!c.Cancelling || !stopped.Status.Open()) {
		events = append(events, *stopped)
	}
	return events
}

// stop records an event. One that would let go of the session waits for the children
// that are due, since nobody else drives them, and the end of the turn is theirs too.
func (s *State) stop(d event.Data) Action {
	switch d.(type) {
	case event.TurnFinished:
		if s.hasChild(isOpen) {
			return s.endChildren()
		}
	case event.TurnWaiting, event.TurnPaused:
		if s.hasChild(isDue) {
			return Await{}
		}
	}
	return Record{d}
}

func (s *State) endChildren() Action {
	var events Record
	for _, c := range s.ChildrenOfTurn() {
		if isOpen(c) && !c.Cancelling {
			events = append(events, event.ChildCancelling{Session: c.Session})
		}
	}
	if len(events) == 0 {
		return Await{}
	}
	return events
}

// awaitChildren is for a turn that can do nothing until a child ends. If none can go on, it stops as they have.
func (s *State) awaitChildren() Action {
	children := s.ChildrenOfTurn()
	paused := slices.IndexFunc(children, func(c Child) bool { return c.Status == event.Paused })
	if paused < 0 || len(s.Requests()) > 0 {
		return s.stop(event.TurnWaiting{})
	}
	why := children[paused].Stopped
	if why.Paused != event.Limit && why.Paused != event.Asked { // which are the whole family's
		why.Reason = "child " + why.Session + ": " + why.Reason
	}
	return s.stop(event.TurnPaused{Reason: why.Paused, Message: why.Reason, Limit: why.Limit})
}
