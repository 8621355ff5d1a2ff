package store

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// A Session is what lists show of a session.
type Session struct {
	ID     string `json:"id"`
	Name   string `json:"name,omitempty"`
	Title  string `json:"title"`            // at first, the start of the first prompt
	Parent string `json:"parent,omitempty"` // the session that it was forked from

	// Turn is the latest turn. A store reports it as Interrupted, not as
	// Running, if nobody holds the lease.
	Turn     string            `json:"turn"`
	Status   event.Status      `json:"status"`
	Paused   event.PauseReason `json:"paused,omitempty"` // why, if the status is Paused
	Settings event.Settings    `json:"settings"`
	// Order is the turn's, Prompted is when its prompt came, and Started says that a process has begun it.
	Prompted time.Time   `json:"prompted,omitzero"`
	Order    event.Order `json:"order,omitzero"`
	Started  bool        `json:"started,omitempty"`
	// By and ByKey are those of the turn's prompt.
	By    string `json:"by,omitempty"`
	ByKey string `json:"by_key,omitempty"`
	// Queue holds the prompts that wait for a turn, oldest first.
	Queue    []Queued `json:"queue,omitempty"`
	Archived bool     `json:"archived,omitempty"`
	Kept     bool     `json:"kept,omitempty"`

	Usage   event.Usage `json:"usage"` // of the finished turns
	Seq     int64       `json:"seq"`   // of the last event
	Created time.Time   `json:"created"`
	Updated time.Time   `json:"updated"`
}

// A Queued is what lists show of an [event.PromptQueued].
type Queued struct {
	Seq   int64       `json:"seq"`
	Turn  string      `json:"turn"`
	Order event.Order `json:"order,omitzero"`
	Time  time.Time   `json:"time"`
	// Sandbox and Network are the loosest that its turn will have.
	Sandbox string `json:"sandbox,omitempty"`
	Network string `json:"network,omitempty"`
}

// IsRetrying reports whether the latest turn has failed, and has attempts left.
func (s *Session) IsRetrying() bool {
	return s.Status == event.Failed && s.Order.Setbacks < s.Order.Attempts
}

// Next returns the prompt that goes first of those that are due: the oldest of the highest priority.
func (s *Session) Next(now time.Time) (next Queued, ok bool) {
	for _, q := range s.Queue {
		if !q.Order.NotBefore.After(now) && (!ok || q.Order.Priority > next.Order.Priority) {
			next, ok = q, true
		}
	}
	return next, ok
}

func (s *Session) dequeue(seq int64) (q Queued) {
	if i := slices.IndexFunc(s.Queue, func(q Queued) bool { return q.Seq == seq }); i >= 0 {
		q, s.Queue = s.Queue[i], slices.Concat(s.Queue[:i], s.Queue[i+1:])
	}
	return q
}

// Apply brings s up to date with the next event of its log.
func (s *Session) Apply(e event.Event) {
	s.Seq, s.Updated, s.Status = e.Seq, e.Time, s.Status.After(e.Data)
	if s.Status != event.Paused {
		s.Paused = ""
	}
	switch d := e.Data.(type) {
	case event.TurnPaused:
		s.Paused = d.Reason
		if d.Reason == event.Outage {
			s.Order.Setbacks++
		}
	case event.SessionCreated:
		s.ID, s.Name, s.Created = e.Session, d.Name, e.Time
	case event.SessionForked:
		s.ID = e.Session
		s.Name = d.Name
		s.Created = e.Time
		s.Parent = d.Parent
		s.Title = d.Title
		s.Settings = d.Settings
	case event.SessionImported:
		s.Parent, s.Turn, s.Settings = "", "", d.Settings
		s.Order = event.Order{}
		s.Queue = nil
		s.Archived = false
		s.Kept = false
		s.By = ""
		s.ByKey = ""
	case event.SessionConfigured:
		s.Settings = d.Settings
	case event.SessionMarked:
		s.Archived, s.Kept = d.Archived, d.Kept
	case event.PromptQueued:
		s.Queue = append(slices.Clip(s.Queue), Queued{e.Seq, d.Turn, d.Order, e.Time, d.Settings.Sandbox, d.Settings.Network})
	case event.MessageRecalled:
		s.dequeue(d.Seq)
	case event.TurnAbandoned:
		s.Order.Attempts = s.Order.Setbacks
	case event.TurnStarted:
		s.Started = true
	case event.ModeChanged:
		s.Settings.Mode = d.Mode
	case event.SessionTitled:
		s.Title = d.Title
	case event.LimitsChanged:
		s.Settings.Limits = d.Limits
	case event.ModelChanged:
		s.Settings = d.Apply(s.Settings)
	case event.UsageSpent:
		if !s.Status.Open() { // or it is in the turn's
			s.Usage = s.Usage.Add(d.Usage)
		}
	case event.TurnQueued:
		s.Turn = e.Turn
		s.Settings = d.Settings
		s.Order = d.Order
		s.Started = false
		s.Archived = false
		s.By, s.ByKey = d.By, d.ByKey
		s.Prompted = cmp.Or(s.dequeue(d.Held).Time, e.Time)
		if s.Title == "" {
			s.Title = title(d.Prompt)
		}
	case event.TurnFinished:
		s.Usage = s.Usage.Add(d.Usage)
		if d.Status == event.Failed {
			s.Order.Setbacks++
		}
	}
}

func title(prompt string) string {
	const most = 80
	line, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	n := 0
	for i := range line {
		n++
		if n > most {
			return line[:i] + "…"
		}
	}
	return strings.TrimSpace(line)
}

// A Request is an approval or a question, with where it belongs.
type Request struct {
	event.RequestOpened
	Session string    `json:"session"`
	Turn    string    `json:"turn"`
	Opened  time.Time `json:"opened"`
	// Decision is empty while the request is open.
	Decision event.Decision `json:"decision,omitempty"`
}
