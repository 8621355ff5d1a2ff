// Package conversation shows a session's events as lines for a terminal: inline with
// a [View], and on the alternate screen with a [Pager].
//
// Both read events into the same entries. Neither has a clock or does any I/O, and
// neither is safe for concurrent use. Their lines are as package look defines them.
package conversation

import (
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// A View is the conversation inline. What it has flushed, it forgets.
//
// Each entry brings the empty line that comes before it, so the last line is never empty.
type View struct {
	story story
	page  page

	final  []string
	spacer spacer
	group  group
	aside  *thought // came after the group, which takes it in if it goes on
	reader reader   // of the first entry, if that is a reply
	begun  bool     // lines of that reply are final
}

// New returns an empty view.
func New(t look.Theme, width int) *View {
	v := &View{page: page{key: "ctrl+o"}}
	v.Resize(t, width)
	return v
}

// Resize applies to the lines that are not yet final.
func (v *View) Resize(t look.Theme, width int) {
	v.page.Theme, v.page.width = t, max(width, 1)
	if v.reader.stream != nil {
		v.reader.stream.Resize(t, v.page.width)
	}
}

// Add takes the next stored event or live fragment. The first may be from the middle of a log, or of a step.
func (v *View) Add(e event.Event) { v.story.add(e) }

// Abandon says that the turn's process is gone. What was live becomes final.
func (v *View) Abandon() { v.story.abandon() }

// Activity says what the turn is doing, or nothing if none runs. While retrying, the wait can be skipped.
func (v *View) Activity(now time.Time) (text string, retrying bool) { return v.story.activity(now) }

// Flush returns the lines that have become final since it was last called.
func (v *View) Flush() []string {
	v.settle()
	lines := v.final
	v.final = nil
	return lines
}

// settle lays out the entries that can no longer change.
func (v *View) settle() {
	s, done := &v.story, 0
	for done < len(s.entries) && v.take(s.entries[done]) {
		done++
	}
	s.entries = slices.Delete(s.entries, 0, done)
	if !s.running || slices.ContainsFunc(s.atWork(), func(c *call) bool { return !explores(c.name) }) {
		v.endGroup()
	}
}

// take lays out what is final of an entry, and reports whether that is all of it.
func (v *View) take(e entry) bool {
	switch e := e.(type) {
	case *reply:
		v.endGroup()
		if lines := v.reader.next(e, v.page); v.begun {
			v.final = append(v.final, lines...)
		} else {
			v.begun = v.put(e, lines)
		}
		if !e.growing {
			v.reader, v.begun = reader{}, false
		}
		return !e.growing
	case *thought:
		if e.growing {
			return false
		}
		if len(v.group.looks) > 0 {
			v.aside = e
			return true
		}
	case *call:
		if e.decided {
			return true
		}
		if v.group.add(e) {
			v.aside = nil
			return true
		}
	}
	v.endGroup()
	if !v.group.add(e) {
		v.put(e, e.lines(v.page))
	}
	return true
}

func (v *View) endGroup() {
	v.put(&v.group, v.group.lines(v.page))
	if v.aside != nil {
		v.put(v.aside, v.aside.lines(v.page))
	}
	v.group, v.aside = group{}, nil
}

func (v *View) put(e entry, lines []string) bool {
	v.final = append(v.final, v.page.within(v.spacer.space(e, lines))...)
	return len(lines) > 0
}

// Live returns at most maxRows lines of what is still changing. They follow those of [View.Flush].
func (v *View) Live(now time.Time, maxRows int) []string {
	v.settle()
	p, entries := v.page, []entry{&v.group}
	if v.story.running {
		p.now = now
	}
	if v.aside != nil {
		entries = append(entries, v.aside)
	}
	entries = slices.Concat(entries, v.story.entries, v.story.underWay())
	lines := v.live(p, entries, false)
	if len(lines) > maxRows {
		lines = v.live(p, entries, true)
	}
	return p.within(lines[len(lines)-min(len(lines), max(maxRows, 0)):])
}

// live lays out entries. If room is short, it shows that each call is there before it shows what any is doing.
func (v *View) live(p page, entries []entry, short bool) []string {
	var all []string
	spacer, several := v.spacer, len(v.story.underWay()) > 1
	for _, e := range entries {
		r, isReply := e.(*reply)
		switch {
		case isReply && r == v.story.entries[0] && v.begun:
			all = append(all, v.reader.live(r, p)...)
		case isReply && r == v.story.entries[0]:
			all = append(all, spacer.space(e, v.reader.live(r, p))...)
		case isReply:
			all = append(all, spacer.space(e, new(reader).live(r, p))...)
		default:
			lines := e.lines(p)
			if short && several {
				lines = lines[:min(len(lines), 1)]
			}
			all = append(all, spacer.space(e, lines)...)
		}
	}
	return all
}
