package resource

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/progress"
)

// A TeamFile makes a team of agents, or changes the one that has its name.
type TeamFile struct {
	File    string `json:"file" minLength:"1" doc:"TOML, of up to 128 KiB."`
	Project string `json:"project,omitempty" maxLength:"128" doc:"Its id or name. A member of just one project can leave it out."`
	Cwd     string `json:"cwd,omitempty" maxLength:"4096" doc:"Where its agents work. By default where they did, or else the project's root."`
}

// A Team is a chart of agents, as it is now.
type Team struct {
	crew.Head
	Paused   bool        `json:"paused,omitempty"`
	Cwd      string      `json:"cwd"`
	Owner    event.Owner `json:"owner" doc:"Whose rights its agents have."`
	Zone     string      `json:"zone"`
	Handbook string      `json:"handbook,omitempty"`
	Channels []string    `json:"channels"`
	Agents   []TeamAgent `json:"agents"`
	Hires    []crew.Hire `json:"hires,omitempty"`
	Open     int         `json:"open_tickets"`
	File     string      `json:"file" doc:"With those who were hired."`
	Seq      int64       `json:"seq" doc:"It grows with each thing that happens in the team."`
}

// State says in a word or two how the team stands.
func (t Team) State() string {
	switch {
	case t.Paused:
		return "paused"
	case t.Proposals() != nil:
		return "needs you"
	case slices.ContainsFunc(t.Agents, func(a TeamAgent) bool { return a.Status() == event.Running }):
		return "working"
	case slices.ContainsFunc(t.Agents, TeamAgent.isHeldUp):
		return "held up"
	}
	return "idle"
}

// Proposals returns the hires that wait for a person.
func (t Team) Proposals() (waiting []crew.Hire) {
	for _, h := range t.Hires {
		if h.State == crew.Proposed {
			waiting = append(waiting, h)
		}
	}
	return waiting
}

// A TeamAgent is a member of a team.
type TeamAgent struct {
	crew.Member
	Hired bool        `json:"hired,omitempty" doc:"It is not in the file that was applied."`
	Spent event.Usage `json:"spent,omitzero" doc:"This month, with those under it. Lists leave it out."`
	Next  []time.Time `json:"next,omitempty" doc:"When each entry of its calendar is due."`
	// Sessions has its desk, and those of tickets that it works on or is about to.
	Sessions []TeamSession `json:"sessions,omitempty"`
}

// Status is that of a session of its that is not idle, if there is one.
func (a TeamAgent) Status() event.Status {
	status := event.Idle
	for _, s := range a.Sessions {
		if s.Status == event.Running || status == event.Idle {
			status = s.Status
		}
	}
	return status
}

func (a TeamAgent) isHeldUp() bool {
	return slices.ContainsFunc(a.Sessions, func(s TeamSession) bool { return s.Held != "" || s.Status == event.Paused })
}

// Doing words what it does now.
func (a TeamAgent) Doing() string {
	var parts []string
	for _, s := range a.Sessions {
		if state := cmp.Or(s.Held, string(s.Status)); s.Ticket > 0 {
			parts = append(parts, fmt.Sprintf("ticket %d: %s", s.Ticket, state))
		} else if s.Status != event.Idle {
			parts = append(parts, "desk: "+state)
		}
	}
	return cmp.Or(strings.Join(parts, "; "), string(event.Idle))
}

// Desk returns the id of that session, once it has one.
func (a TeamAgent) Desk() string {
	if len(a.Sessions) > 0 && a.Sessions[0].Ticket == 0 {
		return a.Sessions[0].Session
	}
	return ""
}

// Spending words what it has spent, and of what.
func (a TeamAgent) Spending() string {
	text := progress.Tokens(a.Spent.Tokens())
	if a.Tokens > 0 {
		text += " of " + progress.Tokens(a.Tokens)
	}
	if text += " tokens"; a.Cost > 0 {
		return fmt.Sprintf("%s, $%.2f of $%g", text, a.Spent.Cost, a.Cost)
	} else if a.Spent.Cost > 0 {
		return fmt.Sprintf("%s, $%.2f", text, a.Spent.Cost)
	}
	return text
}

// A TeamSession is a member's desk, or its session for a ticket.
type TeamSession struct {
	crew.Seat
	Session string       `json:"session,omitempty"`
	Status  event.Status `json:"status" doc:"That of its turn; queued if it is about to have one, and otherwise idle."`
	Held    string       `json:"held,omitempty" doc:"Why its work waits."`
}

// A Ticket is one of a team's.
type Ticket struct {
	crew.Ticket
	Sessions []TeamSession `json:"sessions,omitempty"`
	Parts    []int         `json:"parts,omitempty" doc:"The tickets whose parent it is."`
}

// A TeamPost is what a person says in a channel.
type TeamPost struct {
	Text string `json:"text" minLength:"1" maxLength:"16384" doc:"@name wakes that agent."`
}

// A HireDecision answers a proposal.
type HireDecision struct {
	Decision string `json:"decision" enum:"approve,deny"`
}
