package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

func (s *story) note(style look.Style, text string) { s.tell(note{style: style, text: text}) }

// remark puts into words the events that need nothing more.
func (s *story) remark(d event.Data) {
	if news := s.keeping.News(d); news != "" {
		s.note(look.Dim, strings.ToUpper(news[:1])+news[1:])
	}
	switch d := d.(type) {
	case event.SessionForked:
		s.note(look.Dim, "Forked from "+d.Parent)
	case event.SessionImported:
		s.note(look.Dim, "Imported from "+d.From)
	case event.SessionRewound:
		s.note(look.Warn, progress.Rewound(d))
	case event.ModeChanged:
		s.note(look.Dim, "The mode is now "+d.Mode)
	case event.ModelChanged:
		if d.Model != "" {
			s.note(look.Dim, "The model is now "+d.Model)
		}
		if d.Effort != "" {
			s.note(look.Dim, "The effort is now "+d.Effort)
		}
	case event.LimitsChanged:
		s.note(look.Dim, "The limits of this turn were changed")
	case event.ContextCompacted:
		s.tell(note{style: look.Dim, text: "The conversation was " + progress.Compaction(d), more: d.Summary})
	case event.TurnResumed:
		if d.From == event.Interrupted {
			s.note(look.Warn, "Recovered after an interruption")
		}
	case event.TurnPaused:
		s.note(look.Warn, strings.TrimSuffix("Paused: "+d.Message, ": "))
	case event.TurnWarned:
		s.note(look.Warn, d.Text)
	case event.TurnFeedback:
		s.note(look.Dim, "Told the model: "+strings.Trim(d.Text, "[]"))
	case event.TurnChecked:
		s.checked(d)
	case event.StepFinished:
		if d.Warning != "" {
			s.note(look.Warn, d.Warning)
		}
	}
}

func (s *story) checked(d event.TurnChecked) {
	if d.Text != nil {
		s.note(look.Warn, "A hook rewrote the answer")
		r := &reply{}
		r.text.WriteString(*d.Text)
		s.tell(r)
	}
	if d.Feedback != "" && d.Pause == "" {
		s.tell(note{style: look.Warn, text: "Sent back by " + cmp.Or(d.By, "a hook"), more: d.Feedback, tail: true})
	}
}

func (s *story) stepFailed(d event.StepFailed) {
	s.void()
	remedy := progress.Remedy(d.Remedy)
	// The turn's end tells of giving up, and the countdown of the same failure once more.
	if remedy != "" && (d.Error != s.failure.Error || d.Remedy != s.failure.Remedy) {
		remedy = strings.ToUpper(remedy[:1]) + remedy[1:]
		s.note(look.Warn, fmt.Sprintf("%s failed: %s. %s", d.Model, strings.TrimSuffix(oneLine(d.Error, 400), "."), remedy))
	}
	s.failure = d
}

func (s *story) resolved(d event.RequestResolved) {
	r := event.RequestOpened{Tool: "a request"}
	if i := slices.IndexFunc(s.requests, func(r event.RequestOpened) bool { return r.ID == d.ID }); i >= 0 {
		r = s.requests[i]
		s.requests = slices.Delete(s.requests, i, i+1)
	}
	if c := s.find(r.Call); c != nil && r.Child == "" {
		c.asking, c.subject = false, cmp.Or(c.subject, r.Subject)
		c.decided = d.Decision == event.Deny || r.Plan || c.name == "ask" && d.Decision == event.Answer
		if d.Args != nil {
			c.args = string(d.Args)
		}
	}
	line := decision{verb: "Approved", subject: r.Tool + " " + r.Subject}
	if r.Plan {
		line.subject = "the plan"
	}
	switch {
	case d.Decision == event.Withdraw:
		return
	case d.Decision == event.Answer:
		line = decision{verb: "Answered", subject: r.Question, remark: d.Text}
	case r.Kind == event.Question:
		line = decision{verb: "Declined", subject: r.Question, remark: d.Text, refused: true}
	case d.Decision == event.Deny:
		line.verb, line.remark, line.refused = "Denied", d.Text, true
	case len(d.Remember) > 0:
		line.verb, line.subject = "Always allowed", strings.Join(d.Remember, ", ")
	case d.Args != nil:
		line.remark = "with changes"
	}
	if r.Child != "" {
		line.verb += " for a child:"
	}
	s.tell(line)
}
