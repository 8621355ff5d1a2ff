package crew

import (
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// An Entry is one thing that happened in a team: just one of its pointers is set. Users have these stored, so they only gain fields.
type Entry struct {
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	By   Author    `json:"by,omitzero"`
	// Key, if set, keeps a call that runs again after a crash from writing twice.
	Key string `json:"key,omitempty"`

	Defined *Definition `json:"defined,omitempty"`
	Paused  *bool       `json:"paused,omitempty"`

	Said    *Saying `json:"said,omitempty"`
	Changed *Change `json:"changed,omitempty"`

	Proposed  *Proposal `json:"proposed,omitempty"`
	Decided   *Decision `json:"decided,omitempty"`
	Dismissed *string   `json:"dismissed,omitempty"`

	Due   *Due    `json:"due,omitempty"`
	Held  *Hold   `json:"held,omitempty"`
	Woke  *Waking `json:"woke,omitempty"`
	Began *Began  `json:"began,omitempty"`
	Ended *Ending `json:"ended,omitempty"`
}

// An Author is a person, or a member in one of its sessions.
type Author struct {
	User string `json:"user,omitempty"`
	Seat
	// Hops is 0 for a person, and for an agent one more than that of what woke it.
	Hops int `json:"hops,omitempty" doc:"How many agents stand between this and a person."`
}

func (a Author) String() string {
	if a == (Author{}) {
		return "A notice"
	}
	if a.Member == "" {
		return a.User + " (a person)"
	}
	return a.Member
}

// startHops is how far from a person it is to set an assignee to work. To go from one's desk to one's own ticket is no hop.
func (a Author) startHops(assignee string) int {
	if a.Seat == (Seat{Member: assignee}) {
		return a.Hops - 1
	}
	return a.Hops
}

// A Seat is one session of a member: its desk, or the one for a ticket.
type Seat struct {
	Member string `json:"agent,omitempty"`
	Ticket int    `json:"ticket,omitempty"`
}

// A Definition is a team's file, where its members work, and whose rights they have.
type Definition struct {
	File  string      `json:"file"`
	Chart Chart       `json:"chart"`
	Cwd   string      `json:"cwd,omitempty"`
	Owner event.Owner `json:"owner"`
}

// A Saying is a message to a channel.
type Saying struct {
	Channel string `json:"channel"`
	Text    string `json:"text"`
}

// A Change alters what it names of a ticket. One for the next number opens it.
type Change struct {
	Ticket int `json:"ticket"`
	Edit
}

// An Edit is what can be done to a ticket at once.
type Edit struct {
	Title    string `json:"title,omitempty" maxLength:"200"`
	Body     string `json:"body,omitempty" maxLength:"16384"`
	Assignee string `json:"assignee,omitempty" maxLength:"64" doc:"An agent of the team, or - for nobody."`
	State    string `json:"state,omitempty" maxLength:"16" doc:"todo, doing, review, blocked, done or dropped. doing has the assignee work on it, again if need be."`
	Parent   int    `json:"parent,omitempty" minimum:"-1" doc:"The ticket that it is part of, or -1 for none."`
	Comment  string `json:"comment,omitempty" maxLength:"16384"`
}

// A Proposal asks for one more member.
type Proposal struct {
	Member Member `json:"agent"`
	Why    string `json:"why"`
}

// A Decision is a person's answer to the proposal with a seq.
type Decision struct {
	Hire    int64 `json:"hire"`
	Approve bool  `json:"approve"`
}

// Due says that the time of a date has come.
type Due struct {
	Member string `json:"agent"`
	Date
}

// A Hold says why a seat's work waits.
type Hold struct {
	Seat
	Why string `json:"why"`
}

// A Waking takes all of a seat's reasons. It comes before the prompt, whose idempotency key is made of its seq.
type Waking struct {
	Seat
	Session string `json:"session"`
}

// Began says which turn a seat's wake has become.
type Began struct {
	Seat
	Turn string `json:"turn"`
}

// An Ending is that of a seat's turn.
type Ending struct {
	Seat
	Status event.Status `json:"status"`
	Text   string       `json:"text,omitempty"`
	Reason string       `json:"reason,omitempty"`
}
