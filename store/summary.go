package store

import (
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

	Usage   event.Usage `json:"usage"` // of the finished turns
	Seq     int64       `json:"seq"`   // of the last event
	Created time.Time   `json:"created"`
	Updated time.Time   `json:"updated"`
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
	case event.SessionCreated:
		s.ID, s.Name, s.Created = e.Session, d.Name, e.Time
	case event.SessionForked:
		s.ID, s.Name, s.Created, s.Parent, s.Title, s.Settings = e.Session, d.Name, e.Time, d.Parent, d.Title, d.Settings
	case event.SessionImported:
		s.Parent, s.Turn, s.Settings = "", "", d.Settings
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
		s.Turn, s.Settings = e.Turn, d.Settings
		if s.Title == "" {
			s.Title = title(d.Prompt)
		}
	case event.TurnFinished:
		s.Usage = s.Usage.Add(d.Usage)
	}
}

func title(prompt string) string {
	const most = 80
	line, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	n := 0
	for i := range line {
		if n++; n > most {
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
