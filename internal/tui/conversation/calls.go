package conversation

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// A call is known from the reply that makes it, or from whichever of its events comes first.
type call struct {
	id, name, subject string
	args              string
	began, ended      time.Time
	output            []byte // the end of its progress
	children          []*child
	result            *event.ToolFinished

	asking      bool // it waits for a person
	awaiting    bool // it waits for a child
	repaired    bool // by a hook
	decided     bool // the line of a request says all that there is to say of it
	interrupted bool
}

// A child is another session's turn that this one began.
type child struct {
	id, call, prompt string
	began, ended     time.Time
	latest           string // what it is doing
	stopped          event.ChildStopped
}

func (s *story) find(id string) *call {
	if i := slices.IndexFunc(s.calls, func(c *call) bool { return c.id == id }); i >= 0 {
		return s.calls[i]
	}
	return nil
}

func (s *story) call(id string) *call {
	c := s.find(id)
	if c == nil {
		c = &call{id: id}
		s.calls = append(s.calls, c)
	}
	return c
}

// atWork returns the calls that have begun and need no person.
func (s *story) atWork() []*call {
	return slices.DeleteFunc(slices.Clone(s.calls), func(c *call) bool { return s.gone || c.began.IsZero() || c.asking })
}

// underWay returns the calls at work, and the children that no call stands for.
func (s *story) underWay() []entry {
	var entries []entry
	for _, c := range s.atWork() {
		entries = append(entries, c)
	}
	for _, k := range s.children {
		if !s.gone && s.callFor(k) == nil {
			entries = append(entries, k)
		}
	}
	return entries
}

func (s *story) callFor(k *child) *call {
	if i := slices.IndexFunc(s.calls, func(c *call) bool { return slices.Contains(c.children, k) }); i >= 0 {
		return s.calls[i]
	}
	return nil
}

func (s *story) addToCall(e event.Event) {
	switch d := e.Data.(type) {
	case event.ToolScreened:
		if d.Name != "" || d.Args != nil {
			c := s.call(d.Call)
			c.name = cmp.Or(d.Name, c.name)
			c.args = cmp.Or(string(d.Args), c.args)
			c.repaired = true
		}
	case event.ToolStarted:
		s.started(d, e.Time)
	case event.ToolProgress:
		s.progress(d)
	case event.ToolFinished:
		c := s.call(d.Call)
		s.calls = slices.DeleteFunc(s.calls, func(other *call) bool { return other == c })
		d.Files = slices.Clone(d.Files)
		for i := range d.Files {
			d.Files[i].Data = nil
		}
		c.name, c.subject, c.result, c.ended, c.output = d.Name, cmp.Or(c.subject, d.Subject, guessSubject(c)), &d, e.Time, nil
		s.tell(c)

	case event.RequestOpened:
		s.requests = append(s.requests, d)
		if c := s.find(d.Call); c != nil && d.Child == "" {
			c.asking = true
		}
	case event.RequestResolved:
		s.resolved(d)

	case event.ChildStarted:
		k := &child{id: d.Session, call: d.Call, prompt: d.Prompt, began: e.Time}
		s.children = append(s.children, k)
		if c := s.find(d.Call); c != nil {
			c.children = append(c.children, k)
		}
	case event.ChildAwaited:
		if c := s.find(d.Call); c != nil {
			c.awaiting = true
			if k := s.child(d.Session); k != nil && s.callFor(k) == nil {
				c.children = append(c.children, k)
			}
		}
	case event.ChildStopped:
		s.childStopped(d, e.Time)
	}
}

func (s *story) started(d event.ToolStarted, at time.Time) {
	s.work()
	if d.NoCheckpoint != "" && d.NoCheckpoint != event.CheckpointsOff && !s.uncovered {
		s.uncovered = true
		s.note(look.Warn, "What follows cannot be rewound: "+d.NoCheckpoint)
	}
	c := s.call(d.Call)
	if !c.awaiting { // a child's time counts, and a person's does not
		c.began = at
	}
	c.name, c.subject, c.asking, c.awaiting = d.Name, cmp.Or(d.Subject, guessSubject(c)), false, false
}

func (s *story) progress(d event.ToolProgress) {
	for _, k := range s.children {
		if k.call == d.Call { // the text starts with the id of the child, or of one of its own
			id, doing, _ := strings.Cut(d.Text, ": ")
			k = cmp.Or(s.child(id), k)
			if doing != "" {
				k.latest, k.stopped = oneLine(doing, maxSubject), event.ChildStopped{}
				return
			}
		}
	}
	if c := s.find(d.Call); c != nil {
		if c.output = append(c.output, d.Text...); len(c.output) > 2*maxOutput {
			c.output = []byte(tail(string(c.output), maxOutput))
		}
	}
}

const maxOutput = 32 << 10 // bytes that are kept of a running call's output

func (s *story) child(id string) *child {
	if i := slices.IndexFunc(s.children, func(k *child) bool { return k.id == id }); i >= 0 {
		return s.children[i]
	}
	return nil
}

func (s *story) childStopped(d event.ChildStopped, at time.Time) {
	k := cmp.Or(s.child(d.Session), &child{id: d.Session, prompt: d.Session})
	k.stopped = d
	if d.Status.Open() {
		return
	}
	k.ended = at
	s.children = slices.DeleteFunc(s.children, func(other *child) bool { return other == k })
	if s.callFor(k) == nil {
		s.tell(k)
	}
}
