package resource

import (
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/timetable"
	"github.com/pawl-runtime/pawl/store"
)

// NewSchedule asks for a prompt to be queued at due times.
type NewSchedule struct {
	Name string `json:"name,omitempty" maxLength:"128" doc:"For lists, and the title of its sessions."`
	calendar.When
	Session  string `json:"session,omitempty" maxLength:"128" doc:"The id or name of a standing session. The first run makes one that does not exist. Without it, each run has a new session."`
	Project  string `json:"project,omitempty" maxLength:"128" doc:"As for a new session."`
	Worktree bool   `json:"worktree,omitempty" doc:"As for a new session."`
	Prompt
}

// A Schedule queues a prompt at due times.
type Schedule struct {
	ID string `json:"id"`
	NewSchedule
	State   string          `json:"state" enum:"active,paused,finished"`
	Next    time.Time       `json:"next,omitzero" doc:"The next due time."`
	Pending bool            `json:"pending,omitempty" doc:"A run is about to start."`
	Owner   event.Owner     `json:"owner" doc:"Whose rights it acts with: those of whoever made, changed or resumed it last."`
	MadeIn  string          `json:"made_in,omitempty" doc:"The session whose model made it."`
	Created time.Time       `json:"created"`
	Runs    []timetable.Run `json:"runs" nullable:"false" doc:"The last 20, newest first."`
}

// NewWebhook asks for events to be posted to a URL.
type NewWebhook struct {
	URL     string   `json:"url" minLength:"1" maxLength:"2048"`
	Events  []string `json:"events,omitempty" maxItems:"8" doc:"Of turn.waiting, turn.paused and turn.finished. By default all."`
	Project string   `json:"project,omitempty" maxLength:"128" doc:"Only the sessions of the project with this id or name."`
}

// A Webhook posts events to a URL, signed as the Standard Webhooks specification says.
type Webhook struct {
	ID string `json:"id"`
	NewWebhook
	Owner   event.Owner `json:"owner" doc:"Who made it. It sees the sessions that they can."`
	Created time.Time   `json:"created"`
	Secret  string      `json:"secret,omitempty" doc:"Shown once, when the webhook is made."`

	State     string    `json:"state" enum:"active,retrying,disabled"`
	Backlog   int       `json:"backlog" doc:"How many events wait, of the next 10,000 changes."`
	Delivered time.Time `json:"delivered,omitzero" doc:"When the receiver last took one."`
	Dropped   int       `json:"dropped" doc:"How many were given up."`
	Attempts  int       `json:"attempts,omitempty" doc:"How often the oldest that waits has failed."`
	RetryAt   time.Time `json:"retry_at,omitzero"`
	LastError string    `json:"last_error,omitempty"`
	Failed    time.Time `json:"failed,omitzero" doc:"The time of the last error."`
}

// A WebhookTrial is what became of a test event.
type WebhookTrial struct {
	Delivered bool   `json:"delivered"`
	Status    int    `json:"status,omitempty" doc:"Of the receiver's answer."`
	Error     string `json:"error,omitempty"`
}

// A WebhookEvent is the body that a receiver gets.
type WebhookEvent struct {
	Type      string      `json:"type"`
	Timestamp time.Time   `json:"timestamp"`
	Data      WebhookTurn `json:"data"`
}

// A WebhookTurn is a turn as it stopped.
type WebhookTurn struct {
	Session string       `json:"session,omitempty"`
	Name    string       `json:"name,omitempty"`
	Title   string       `json:"title,omitempty"`
	Owner   event.Owner  `json:"owner,omitzero"`
	Turn    string       `json:"turn,omitempty"`
	Seq     int64        `json:"seq,omitempty"`
	Status  event.Status `json:"status,omitempty"`
	Text    string       `json:"text,omitempty"`
	Reason  string       `json:"reason,omitempty"`
	Usage   event.Usage  `json:"usage,omitzero"`

	Paused event.PauseReason `json:"paused,omitempty"`
	// Requests are those of the turn that are open as the event is sent.
	Requests []store.Request `json:"requests,omitempty"`
	// Cut says that something was too long to be sent whole.
	Cut bool `json:"cut,omitempty"`
}
