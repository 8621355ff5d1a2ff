package crew

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// MaxHops is the distance from a person at which what an agent writes is stored, and wakes nobody.
const MaxHops = 3

// The states of a ticket.
const (
	Todo    = "todo"
	Doing   = "doing"
	Review  = "review"
	Blocked = "blocked"
	Done    = "done"
	Dropped = "dropped"
)

// States lists those of a ticket, in the order of a board.
func States() []string { return []string{Todo, Doing, Review, Blocked, Done, Dropped} }

// The states of a hire.
const (
	Proposed  = "proposed"
	Approved  = "approved"
	Declined  = "declined"
	Dismissed = "dismissed"
)

// A State is the fold of a team's log.
type State struct {
	Seq int64
	// Definition has the file's own chart, and Chart that with the hires. A chart is replaced, never changed.
	Definition Definition
	Chart      Chart
	Paused     bool

	Tickets  []Ticket  // the one with the number n is at n-1
	Messages []Message // oldest first
	Hires    []Hire
	Work     map[Seat]*Work
	diary    map[Due]rhythm
	keys     map[string]Entry
}

// A Ticket is a piece of work.
type Ticket struct {
	ID       int       `json:"id"`
	Title    string    `json:"title"`
	Body     string    `json:"body,omitempty"`
	Assignee string    `json:"assignee,omitempty"`
	State    string    `json:"state"`
	Parent   int       `json:"parent,omitempty"`
	By       Author    `json:"by"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	History  []Update  `json:"history,omitempty" doc:"Its changes and comments, oldest first. Lists leave it out."`
}

// IsOpen reports whether it is neither done nor dropped.
func (t Ticket) IsOpen() bool { return t.State != Done && t.State != Dropped }

// An Update is an edit that was made.
type Update struct {
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	By   Author    `json:"by"`
	Edit
	// concerns are the members whose desks are told of it.
	concerns []string
}

// A Message is one in a channel.
type Message struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	By   Author    `json:"by" doc:"Empty for a notice of the server's."`
	Saying
	Mentions []string `json:"mentions,omitempty"`
	Muted    bool     `json:"muted,omitempty" doc:"It is too many hops from a person, so it woke nobody."`
}

// A Hire is a proposal, and what became of it.
type Hire struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	Proposal
	State string `json:"state" enum:"proposed,approved,declined,dismissed"`
	By    string `json:"by,omitempty" doc:"Who decided."`
}

// Work is what a seat has to do, and does.
type Work struct {
	// Pending are the reasons for its next wake, which waits for the last to end.
	Pending []Reason
	Held    string
	// Wake is the latest, and Busy says that it has not ended.
	Wake    Wake
	Busy    bool
	Session string
	// Unwanted says that its ticket was dropped under it.
	Unwanted bool
}

// A Reason is an entry that wakes a seat.
type Reason struct {
	Seq  int64
	By   Author
	Text string
	// Channel is set for a mention, and Date for the calendar.
	Channel string
	Date    Date
}

// A Wake is one turn of a seat. It is told of the entries between Since and Seq.
type Wake struct {
	Seq, Since int64
	Reasons    []Reason
	Turn       string // empty until it has begun
}

// hops is that of the reason that is nearest to a person. Each wake uses its reasons up and makes only farther ones, so talk ends.
func (w Wake) hops() int {
	return slices.MinFunc(w.Reasons, func(a, b Reason) int { return cmp.Compare(a.By.Hops, b.By.Hops) }).By.Hops
}

type rhythm struct{ start, last time.Time }

func newState() *State { return &State{Work: map[Seat]*Work{}, keys: map[string]Entry{}} }

// fold has no clock and no I/O. It skips an entry of a kind that it does not know.
func (s *State) fold(e Entry) {
	s.Seq = e.Seq
	if e.Key != "" {
		s.keys[e.Key] = e
	}
	switch {
	case e.Defined != nil:
		s.Definition = *e.Defined
		s.rechart(e.Time)
	case e.Paused != nil:
		s.Paused = *e.Paused
	case e.Said != nil:
		s.say(e, *e.Said)
	case e.Changed != nil:
		s.change(e, *e.Changed)
	case e.Proposed != nil:
		s.Hires = append(s.Hires, Hire{ID: e.Seq, Time: e.Time, Proposal: *e.Proposed, State: Proposed})
	case e.Decided != nil:
		s.decide(e, *e.Decided)
	case e.Dismissed != nil:
		s.hired(*e.Dismissed).State = Dismissed
		s.rechart(e.Time)
	case e.Due != nil:
		s.diary[*e.Due] = rhythm{s.diary[*e.Due].start, e.Time}
		s.rouse(Seat{Member: e.Due.Member}, Reason{Seq: e.Seq, Date: e.Due.Date, Text: "Your calendar: " + e.Due.About})
	case e.Held != nil:
		s.work(e.Held.Seat).Held = e.Held.Why
	case e.Woke != nil:
		w := s.work(e.Woke.Seat)
		*w = Work{Wake: Wake{Seq: e.Seq, Since: w.Wake.Seq, Reasons: w.Pending}, Busy: true, Session: e.Woke.Session}
	case e.Began != nil:
		w := s.work(e.Began.Seat)
		w.Wake.Turn, w.Held = e.Began.Turn, ""
	case e.Ended != nil:
		s.end(e, *e.Ended)
	}
}

func (s *State) work(seat Seat) *Work {
	if s.Work[seat] == nil {
		s.Work[seat] = &Work{}
	}
	return s.Work[seat]
}

// rouse reports whether the reason is near enough to a person.
func (s *State) rouse(seat Seat, r Reason) bool {
	if _, ok := s.Chart.Member(seat.Member); ok && r.By.Hops < MaxHops {
		w := s.work(seat)
		w.Pending = append(w.Pending, r)
	}
	return r.By.Hops < MaxHops
}

func (s *State) hired(name string) *Hire {
	if i := slices.IndexFunc(s.Hires, func(h Hire) bool { return h.State == Approved && h.Member.Name == name }); i >= 0 {
		return &s.Hires[i]
	}
	return nil
}

// withHires returns a file's chart with the members that were hired. One whose name the file has taken is the file's.
func (s *State) withHires(c Chart) Chart {
	c.Members = slices.Clone(c.Members)
	for _, h := range s.Hires {
		if _, taken := c.Member(h.Member.Name); h.State == Approved && !taken {
			// It runs as its manager does now, so hiring gains no rights, and keeps none that are taken away.
			boss, _ := c.Member(h.Member.Manager)
			h.Member.Setup = boss.Setup
			c.Members = append(c.Members, h.Member)
		}
	}
	return c
}

func (s *State) rechart(now time.Time) {
	s.Hires = slices.DeleteFunc(s.Hires, func(h Hire) bool {
		_, taken := s.Definition.Chart.Member(h.Member.Name)
		return taken && h.State == Approved
	})
	s.Chart = s.withHires(s.Definition.Chart)
	before := s.diary
	s.diary = map[Due]rhythm{}
	for _, m := range s.Chart.Members {
		for _, date := range m.Calendar {
			s.diary[Due{m.Name, date}] = cmp.Or(before[Due{m.Name, date}], rhythm{now, now})
		}
	}
	for seat, w := range s.Work {
		if _, ok := s.Chart.Member(seat.Member); !ok {
			w.Pending, w.Held, w.Unwanted = nil, "", w.Busy
		}
	}
}

func (s *State) say(e Entry, said Saying) {
	m := Message{ID: e.Seq, Time: e.Time, By: e.By, Saying: said}
	for _, name := range s.Chart.Mentions(said.Text) {
		if desk := (Seat{Member: name}); desk != e.By.Seat && e.By != (Author{}) {
			m.Mentions = append(m.Mentions, name)
			m.Muted = !s.rouse(desk, Reason{Seq: e.Seq, By: e.By, Channel: said.Channel, Text: said.Text})
		}
	}
	s.Messages = append(s.Messages, m)
}

func (s *State) change(e Entry, c Change) {
	if c.Ticket > len(s.Tickets) {
		s.Tickets = append(s.Tickets, Ticket{ID: c.Ticket, State: Todo, By: e.By, Created: e.Time})
	}
	t := &s.Tickets[c.Ticket-1]
	was := Seat{t.Assignee, t.ID}
	t.Title = cmp.Or(c.Title, t.Title)
	t.Body = cmp.Or(c.Body, t.Body)
	t.State = cmp.Or(c.State, t.State)
	t.Updated = e.Time
	t.Assignee = strings.TrimPrefix(cmp.Or(c.Assignee, t.Assignee), nobody)
	t.Parent = max(cmp.Or(c.Parent, t.Parent), 0)
	update := Update{e.Seq, e.Time, e.By, c.Edit, []string{was.Member, t.Assignee, t.By.Member}}
	if t.Parent > 0 {
		update.concerns = append(update.concerns, s.Tickets[t.Parent-1].Assignee)
	}
	t.History = append(t.History, update)

	seat := Seat{t.Assignee, t.ID}
	if w := s.Work[was]; w != nil && (seat != was || t.State != Doing) {
		w.Pending, w.Held = nil, ""
		w.Unwanted = w.Unwanted || w.Busy && t.State == Dropped && e.By.Seat != was
	}
	if by := e.By; c.State == Doing && by.Seat != seat {
		by.Hops = by.startHops(t.Assignee)
		s.rouse(seat, Reason{Seq: e.Seq, By: by, Text: fmt.Sprintf("%s set this ticket to doing.", e.By)})
	}
}

func (s *State) decide(e Entry, d Decision) {
	h := s.hire(d.Hire)
	h.State, h.By = Declined, e.By.User
	if d.Approve {
		h.State = Approved
	}
	reason := Reason{Seq: e.Seq, By: e.By, Text: fmt.Sprintf("%s has %s your proposal to hire %s.", e.By, h.State, h.Member.Name)}
	s.rouse(Seat{Member: h.Member.Manager}, reason)
	s.rechart(e.Time)
}

func (s *State) hire(id int64) *Hire {
	if i := slices.IndexFunc(s.Hires, func(h Hire) bool { return h.ID == id }); i >= 0 {
		return &s.Hires[i]
	}
	return nil
}

// end sees to it that no outcome is only in a session that nobody reads.
func (s *State) end(e Entry, end Ending) {
	w := s.work(end.Seat)
	_, employed := s.Chart.Member(end.Member)
	isItsTicket := end.Ticket > 0 && s.Tickets[end.Ticket-1].State == Doing && s.Tickets[end.Ticket-1].Assignee == end.Member
	w.Busy, w.Unwanted, e.By = false, false, Author{Seat: end.Seat, Hops: w.Wake.hops() + 1}
	switch {
	case strings.HasPrefix(end.Reason, overBudget):
		if employed && (end.Ticket == 0 || isItsTicket) {
			w.Pending, w.Held = slices.Concat(w.Wake.Reasons, w.Pending), end.Reason
		}
	case end.Ticket > 0:
		edit := Edit{Comment: end.Text, State: Review}
		if end.Status != event.Completed {
			edit = Edit{Comment: "Its session " + end.failure(), State: Blocked}
		}
		if !isItsTicket || w.Pending != nil {
			edit.State = ""
		}
		if edit != (Edit{}) {
			s.change(e, Change{end.Ticket, edit})
		}
	default:
		s.answer(e, w.Wake, end)
	}
}

func (e Ending) failure() string {
	return strings.TrimSuffix(fmt.Sprintf("ended as %s: %s", e.Status, e.Reason), ": ")
}

// answer puts a desk's last words in the channel where a person asked, if it has said nothing there. A failure is always told.
func (s *State) answer(e Entry, wake Wake, end Ending) {
	var channel string
	for _, r := range wake.Reasons {
		if r.By.Member == "" {
			channel = cmp.Or(r.Channel, channel)
		}
	}
	if end.Status != event.Completed {
		e.By = Author{}
		s.say(e, Saying{cmp.Or(channel, s.Chart.Channels[0]), fmt.Sprintf("The turn of %s %s", end.Member, end.failure())})
	} else if channel != "" && strings.TrimSpace(end.Text) != "" &&
		!slices.ContainsFunc(s.After(wake.Seq), func(m Message) bool { return m.By.Seat == end.Seat && m.Channel == channel }) {
		s.say(e, Saying{channel, end.Text})
	}
}

// After returns the messages that follow a seq.
func (s *State) After(seq int64) []Message {
	i, _ := slices.BinarySearchFunc(s.Messages, seq+1, func(m Message, seq int64) int { return cmp.Compare(m.ID, seq) })
	return s.Messages[i:]
}

// Channel returns the last n messages of a channel before a seq, or of all if that is 0, newest first.
func (s *State) Channel(name string, before int64, n int) (found []Message) {
	for _, m := range slices.Backward(s.Messages) {
		if len(found) == n {
			break
		}
		if m.Channel == name && (before == 0 || m.ID < before) {
			found = append(found, m)
		}
	}
	return found
}
