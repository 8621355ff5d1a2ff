package crew

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/store"
)

// Each method here checks an act against the state, and returns the entry that is that act.

const (
	// MaxText is the most bytes of a message, a comment, a ticket's body or a hire's role.
	MaxText                                = 16 << 10
	maxTitle, maxOpenTickets, maxProposals = 200, 1000, 10
	nobody                                 = "-"
)

// ErrRefused means that an act makes no sense in the team as it is.
var ErrRefused = errors.New("the team refuses it")

type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrRefused }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Define checks that a file fits those who were hired.
func (s *State) Define(d Definition) (Entry, error) {
	chart := s.withHires(d.Chart)
	if err := chart.check(); err != nil {
		return Entry{}, refuse("with those who were hired, %v; put them in the file, or dismiss them first", err)
	}
	return Entry{Defined: &d}, nil
}

// FindChannel returns a channel's name as it is stored. With none it is the first.
func (s *State) FindChannel(typed string) (string, error) {
	name := cmp.Or(Name(typed), s.Chart.Channels[0])
	if !slices.Contains(s.Chart.Channels, name) {
		return "", fmt.Errorf("channel %.40q: %w (there are: %s)", typed, store.ErrNotFound, strings.Join(s.Chart.Channels, ", "))
	}
	return name, nil
}

// Say writes to a channel.
func (s *State) Say(channel, text string) (Entry, error) {
	channel, err := s.FindChannel(channel)
	if text = strings.TrimSpace(text); err == nil && (text == "" || len(text) > MaxText) {
		err = refuse("a message has some text, and at most %d KiB: put the rest in a file, and name that", MaxText>>10)
	}
	return Entry{Said: &Saying{channel, text}}, err
}

// Ticket returns the one with a number. Its history must not be changed.
func (s *State) Ticket(id int) (Ticket, error) {
	if id < 1 || id > len(s.Tickets) {
		return Ticket{}, fmt.Errorf("ticket %d: %w", id, store.ErrNotFound)
	}
	return s.Tickets[id-1], nil
}

// Open makes a ticket.
func (s *State) Open(e Edit) (Entry, error) {
	open := 0
	for _, t := range s.Tickets {
		if t.IsOpen() {
			open++
		}
	}
	if strings.TrimSpace(e.Title) == "" {
		return Entry{}, refuse("a ticket needs a title")
	}
	if open >= maxOpenTickets {
		return Entry{}, refuse("a team has at most %d open tickets: close some first", maxOpenTickets)
	}
	return s.edit(Ticket{ID: len(s.Tickets) + 1}, e)
}

// Change edits a ticket.
func (s *State) Change(id int, e Edit) (Entry, error) {
	t, err := s.Ticket(id)
	if err != nil {
		return Entry{}, err
	}
	return s.edit(t, e)
}

func (s *State) edit(t Ticket, e Edit) (Entry, error) {
	e.Title = strings.Join(strings.Fields(e.Title), " ")
	e.Body = strings.TrimSpace(e.Body)
	e.Comment = strings.TrimSpace(e.Comment)
	e.Assignee, e.State = Name(e.Assignee), Name(e.State)
	_, assigned := s.Chart.Member(cmp.Or(e.Assignee, t.Assignee))
	switch {
	case e == Edit{}:
		return Entry{}, refuse("name something to change, or add a comment")
	case len([]rune(e.Title)) > maxTitle || len(e.Body) > MaxText || len(e.Comment) > MaxText:
		return Entry{}, refuse("a title has at most %d characters, and a body or a comment %d KiB: put the rest in a file, and name that", maxTitle, MaxText>>10)
	case e.State != "" && !slices.Contains(States(), e.State):
		return Entry{}, refuse("%.40q is no state: use %s", e.State, strings.Join(States(), ", "))
	case !assigned && e.Assignee != "" && e.Assignee != nobody:
		return Entry{}, refuse("the team has no agent %.40q (there are: %s)", e.Assignee, s.Chart.names())
	case !assigned && e.State == Doing:
		return Entry{}, refuse("to be worked on, a ticket needs an assignee (there are: %s)", s.Chart.names())
	case e.Parent > len(s.Tickets):
		return Entry{}, refuse("there is no ticket %d to be its parent", e.Parent)
	}
	for above := e.Parent; above > 0; above = s.Tickets[above-1].Parent {
		if above == t.ID {
			return Entry{}, refuse("ticket %d would be a part of itself", t.ID)
		}
	}
	if t.State == Doing && e.State == "" && e.Assignee != "" && e.Assignee != t.Assignee {
		e.State = Todo // since nobody is doing it
	}
	return Entry{Changed: &Change{t.ID, e}}, nil
}

// Propose asks a person for one more member under a manager.
func (s *State) Propose(manager string, m Member, why string) (Entry, error) {
	m.Name, m.Role, m.Manager = Name(m.Name), strings.TrimSpace(m.Role), manager
	waiting := slices.DeleteFunc(slices.Clone(s.Hires), func(h Hire) bool { return h.State != Proposed })
	switch {
	case !s.Chart.IsManager(manager):
		return Entry{}, refuse("only a manager can propose a hire")
	case strings.TrimSpace(why) == "" || max(len(why), len(m.Role)) > MaxText:
		return Entry{}, refuse("say why; that and the role have at most %d KiB each", MaxText>>10)
	case len(waiting) >= maxProposals:
		return Entry{}, refuse("%d proposals wait for a person already", maxProposals)
	case slices.ContainsFunc(waiting, func(h Hire) bool { return h.Member.Name == m.Name }):
		return Entry{}, refuse("a proposal to hire %s waits for a person already", m.Name)
	}
	return Entry{Proposed: &Proposal{m, strings.TrimSpace(why)}}, s.checkWith(m)
}

func (s *State) checkWith(m Member) error {
	chart := s.Chart
	chart.Members = append(slices.Clip(chart.Members), m)
	if err := chart.check(); err != nil {
		return refusal{err}
	}
	return nil
}

// Decide answers a proposal.
func (s *State) Decide(d Decision) (_ Entry, err error) {
	switch h := s.hire(d.Hire); {
	case h == nil:
		err = fmt.Errorf("hire %d: %w", d.Hire, store.ErrNotFound)
	case h.State != Proposed:
		err = refuse("the hire of %s is %s already", h.Member.Name, h.State)
	case d.Approve:
		err = s.checkWith(h.Member)
	}
	return Entry{Decided: &d}, err
}

// Dismiss takes out a member that was hired.
func (s *State) Dismiss(name string) (_ Entry, err error) {
	name = Name(name)
	switch _, member := s.Chart.Member(name); {
	case !member:
		err = fmt.Errorf("agent %.40q: %w (there are: %s)", name, store.ErrNotFound, s.Chart.names())
	case s.hired(name) == nil:
		err = refuse("%s is in the team's file: take it out there, and apply that", name)
	case s.Chart.IsManager(name):
		err = refuse("%s has others under it: dismiss them first", name)
	}
	return Entry{Dismissed: &name}, err
}
