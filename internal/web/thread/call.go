package thread

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

const maxOutput = 32 << 10 // bytes that are kept of a running call's output

// A call is one of a tool.
type call struct {
	place
	id, name, args, subject string

	began, ended time.Time
	output       string // the end of its progress
	children     []*child
	result       *event.ToolFinished
	finished     int64 // the seq of that

	asking   bool   // it waits for a person
	decision string // what one made of it
	cut      bool   // its turn ended without it
}

// A child is another session's turn that a call began or waited for.
type child struct {
	id     string
	status event.Status
}

func (t *Thread) atWork() []*call {
	return slices.DeleteFunc(slices.Clone(t.calls), func(c *call) bool { return c.began.IsZero() || c.asking || c.result != nil })
}

// change alters a call of the turn, if the thread reaches back to it.
func (t *Thread) change(id string, alter func(*call)) {
	if i := slices.IndexFunc(t.calls, func(c *call) bool { return c.id == id }); i >= 0 {
		alter(t.calls[i])
		t.show(t.calls[i])
	}
}

func (t *Thread) addToCall(e event.Event) {
	switch d := e.Data.(type) {
	case event.ToolScreened:
		t.change(d.Call, func(c *call) { c.name, c.args = cmp.Or(d.Name, c.name), cmp.Or(string(d.Args), c.args) })
	case event.ToolStarted:
		t.change(d.Call, func(c *call) {
			c.subject, c.asking = cmp.Or(d.Subject, c.subject), false
			if c.children == nil { // a child's time counts, and a person's does not
				c.began = e.Time
			}
		})
	case event.ToolProgress:
		t.change(d.Call, func(c *call) {
			c.output += d.Text
			if len(c.output) > 2*maxOutput {
				c.output = strings.Clone(c.output[len(c.output)-maxOutput:])
			}
		})
	case event.ToolFinished:
		d.Files = withoutData(d.Files)
		t.change(d.Call, func(c *call) {
			c.result = &d
			c.finished = e.Seq
			c.ended = e.Time
			c.subject = cmp.Or(c.subject, d.Subject)
			c.output = ""
			c.asking = false
		})
		t.calls = slices.DeleteFunc(t.calls, func(c *call) bool { return c.id == d.Call })

	case event.RequestOpened:
		t.requests = append(t.requests, d)
		if d.Child == "" {
			t.change(d.Call, func(c *call) { c.asking, c.subject = true, cmp.Or(c.subject, d.Subject) })
		}
	case event.RequestResolved:
		t.resolved(d)

	case event.ChildStarted:
		t.adopt(d.Call, d.Session)
	case event.ChildAwaited:
		t.adopt(d.Call, d.Session)
	case event.ChildStopped:
		t.childStopped(e, d)
	}
}

func (t *Thread) resolved(d event.RequestResolved) {
	i := slices.IndexFunc(t.requests, func(r event.RequestOpened) bool { return r.ID == d.ID })
	if i < 0 {
		return
	}
	r := t.requests[i]
	t.requests = slices.Delete(t.requests, i, i+1)
	if r.Child != "" {
		return
	}
	t.change(r.Call, func(c *call) {
		c.asking, c.args = false, cmp.Or(string(d.Args), c.args)
		c.decision = map[event.Decision]string{event.Approve: "Approved", event.Deny: "Denied", event.Answer: "Answered"}[d.Decision]
		if c.decision != "" && d.By != "" {
			c.decision += " by " + d.By
		}
		if len(d.Remember) > 0 {
			c.decision += ", and from then on " + strings.Join(d.Remember, ", ")
		}
	})
}

func (t *Thread) adopt(id, session string) {
	t.change(id, func(c *call) {
		if !slices.ContainsFunc(c.children, func(k *child) bool { return k.id == session }) {
			c.children = append(c.children, &child{id: session})
		}
	})
}

// childStopped gives a child that no call waits for, such as one in the background, a line of its own.
func (t *Thread) childStopped(e event.Event, d event.ChildStopped) {
	for _, c := range t.calls {
		for _, k := range c.children {
			if k.id == d.Session {
				k.status = d.Status
				t.show(c)
				return
			}
		}
	}
	if !d.Status.Open() {
		t.show(&note{place: placeOf(e, 0), text: "A child in the background " + string(d.Status), child: d.Session})
	}
}
