package resource

import (
	"fmt"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/diary"
)

// NewResident asks for an agent with a standing objective. Unless its choices say otherwise, it is in the mode plan and unattended.
type NewResident struct {
	Name      string `json:"name,omitempty" maxLength:"64" doc:"Works wherever the id does. It is unique in its project."`
	Objective string `json:"objective" minLength:"1" doc:"Up to 32 KiB."`
	Project   string `json:"project,omitempty" maxLength:"128" doc:"As for a new session. It cannot be changed."`
	Choices

	Cron  string `json:"cron,omitempty" maxLength:"256" doc:"Times at which it is woken, however long it has asked to wait. As for a schedule."`
	Every string `json:"every,omitempty" maxLength:"32" doc:"Likewise, an interval such as 6h."`
	Zone  string `json:"zone,omitempty" maxLength:"64" doc:"The time zone of cron and of the budget's day. By default UTC."`
	Rest  string `json:"rest,omitempty" maxLength:"32" doc:"The least time between two steps, unless a person wakes it: from 1s to 24h, and by default 1m."`

	Check  string        `json:"check,omitempty" maxLength:"65536" doc:"A command that must succeed for the objective to be complete."`
	Judge  string        `json:"judge,omitempty" maxLength:"256" doc:"A model that must agree that it is. With neither, the resident's own model reviews the claim."`
	Limits *event.Limits `json:"limits,omitempty" doc:"Of each step, as for a prompt. By default 50 model calls and 30 minutes."`
	Daily  Allowance     `json:"daily,omitzero" doc:"The budget of a day. By default 48 steps and, unless there is a cost, 2,000,000 tokens."`
}

// An Allowance is what a resident may spend in a day, or has spent.
type Allowance struct {
	Steps  int64   `json:"steps,omitempty" minimum:"0" maximum:"10000"`
	Tokens int64   `json:"tokens,omitempty" minimum:"0"`
	Cost   float64 `json:"cost,omitempty" minimum:"0" doc:"In US dollars."`
}

// Of words what has been spent of a budget.
func (a Allowance) Of(budget Allowance) string {
	text := fmt.Sprintf("%d of %d steps", a.Steps, budget.Steps)
	if budget.Tokens > 0 {
		text += fmt.Sprintf(", %d of %d tokens", a.Tokens, budget.Tokens)
	}
	if budget.Cost > 0 {
		text += fmt.Sprintf(", $%.2f of $%.2f", a.Cost, budget.Cost)
	}
	return text
}

// A ResidentState says what a resident is doing.
type ResidentState string

// The states.
const (
	ResidentWorking  ResidentState = "working"
	ResidentWaiting  ResidentState = "waiting" // for a time
	ResidentBlocked  ResidentState = "blocked" // until a person acts
	ResidentPaused   ResidentState = "paused"
	ResidentStopped  ResidentState = "stopped"
	ResidentComplete ResidentState = "complete"
)

// A Resident works on an objective in steps, each of which is a new session.
type Resident struct {
	ID string `json:"id"`
	NewResident
	Owner   event.Owner `json:"owner" doc:"Whose rights it acts with: those of whoever made, changed or resumed it last."`
	Created time.Time   `json:"created"`

	State   ResidentState `json:"state" enum:"working,waiting,blocked,paused,stopped,complete"`
	Note    string        `json:"note,omitempty" doc:"What blocks or delays it."`
	Request string        `json:"request,omitempty" doc:"The question or approval that its step waits for."`
	Next    time.Time     `json:"next,omitzero" doc:"When its next step starts."`
	Summary string        `json:"summary,omitempty" doc:"The last that a step has left."`
	Steps   int           `json:"steps" doc:"How many have begun."`
	Step    *diary.Entry  `json:"step,omitempty" doc:"The one that is under way."`
	Budget  Allowance     `json:"budget" doc:"What daily comes to, with the defaults."`
	Today   Allowance     `json:"today" doc:"What it has spent of that. Tokens and cost count when a step ends."`
}

// A Waking starts a resident's next step without its wait.
type Waking struct {
	Message string `json:"message,omitempty" maxLength:"4000" doc:"What the step is told."`
}
