package crew

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/tool"
)

// Tools returns those of a member. They write only to the team's log, so they need no approval in any mode.
func (l *Log) Tools(chart *Chart, member string) []tool.Tool {
	h := hands{l, member}
	tools := []tool.Tool{
		tool.New("ticket", "List, show, open or change the team's tickets.", h.ticket, tool.Idempotent),
		tool.New("channel", "Say something in one of the team's channels, or without text read it.", h.channel, tool.Idempotent),
	}
	if chart.IsManager(member) {
		tools = append(tools, tool.New("hire", "Propose a new agent under you. A person decides, and you are woken then.", h.hire, tool.Idempotent))
	}
	return tools
}

type hands struct {
	log    *Log
	member string
}

// write appends as the seat that the call's session is.
func (h hands) write(ctx context.Context, act func(s *State, clean func(string) string) (Entry, error)) (Entry, error) {
	call := tool.CallOf(ctx)
	return h.log.Append(ctx, call.Session+" "+call.Key, func(s *State) (Entry, error) {
		if _, ok := s.Chart.Member(h.member); !ok {
			return Entry{}, errors.New("you are no longer in the team")
		}
		e, err := act(s, func(text string) string { return redact.String(text, call.Secrets) })
		seat := Seat{Member: h.member}
		for other, w := range s.Work {
			if w.Session == call.Session {
				seat = other
			}
		}
		e.By = s.author(seat, call.Turn)
		return e, err
	})
}

type ticketCall struct {
	Action   string `json:"action" jsonschema:"list, show, open or change"`
	ID       int    `json:"id,omitempty"`
	Title    string `json:"title,omitempty"`
	Body     string `json:"body,omitempty"`
	Assignee string `json:"assignee,omitempty" jsonschema:"an agent, or - for nobody"`
	State    string `json:"state,omitempty" jsonschema:"todo, doing, review, blocked, done or dropped"`
	Parent   int    `json:"parent,omitempty"`
	Comment  string `json:"comment,omitempty"`
}

func (c ticketCall) Intent(context.Context) tool.Intent {
	return tool.Intent{Subject: strings.TrimSuffix(fmt.Sprint(c.Action, " ", c.ID), " 0"), Harmless: true}
}

func (h hands) ticket(ctx context.Context, c ticketCall) (string, error) {
	action := Name(c.Action)
	switch action {
	case "list":
		return Read(ctx, h.log, c.list)
	case "show":
		return Read(ctx, h.log, c.show)
	case "open", "change":
	default:
		return "", errors.New("the action is list, show, open or change")
	}
	e, err := h.write(ctx, func(s *State, clean func(string) string) (Entry, error) {
		edit := Edit{clean(c.Title), clean(c.Body), c.Assignee, c.State, c.Parent, clean(c.Comment)}
		if action == "open" {
			return s.Open(edit)
		}
		// Leaving doing drops a wake that is pending, which the one at work has not seen.
		if w := s.Work[Seat{h.member, c.ID}]; w != nil && w.Pending != nil && w.Session == tool.CallOf(ctx).Session && (edit.State != "" || edit.Assignee != "") {
			return Entry{}, refuse("more has come for this ticket since you were woken: give your answer, and you will be woken with it")
		}
		return s.Change(c.ID, edit)
	})
	if err != nil {
		return "", err
	}
	return Read(ctx, h.log, func(s *State) (string, error) {
		t := s.Tickets[e.Changed.Ticket-1]
		switch hops := e.By.startHops(t.Assignee); {
		case e.Changed.State != Doing || e.By.Seat == Seat{t.Assignee, t.ID}:
			return t.Line() + ".", nil
		case hops >= MaxHops:
			return t.Line() + ". This is too many hops from a person to begin its session: its assignee hears of it at its next wake.", nil
		}
		return t.Line() + ". It is done in a session of its own, so leave it to that.", nil
	})
}

func (c ticketCall) list(s *State) (string, error) {
	var lines []string
	for _, t := range s.Tickets {
		if (c.State == "" && t.IsOpen() || Name(c.State) == t.State) && cmp.Or(Name(c.Assignee), t.Assignee) == t.Assignee && cmp.Or(c.Parent, t.Parent) == t.Parent {
			lines = append(lines, t.Line())
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "There are none. Without a state, only open ones are listed."), nil
}

func (c ticketCall) show(s *State) (string, error) {
	t, err := s.Ticket(c.ID)
	var history []string
	for i, u := range t.History {
		history = append(history, u.line(i == 0, MaxText))
	}
	return t.summary() + list("History", history), err
}

type channelCall struct {
	Channel string `json:"channel,omitempty"`
	Text    string `json:"text,omitempty"`
}

func (c channelCall) Intent(context.Context) tool.Intent {
	return tool.Intent{Subject: c.Channel, Harmless: true}
}

func (h hands) channel(ctx context.Context, c channelCall) (string, error) {
	if c.Text == "" {
		return Read(ctx, h.log, func(s *State) (string, error) {
			name, err := s.FindChannel(c.Channel)
			var lines []string
			for _, m := range slices.Backward(s.Channel(name, 0, maxListed)) {
				lines = append(lines, m.line(maxQuoted))
			}
			return cmp.Or(strings.TrimSpace(list("The latest messages", lines)), "Nothing has been said."), err
		})
	}
	e, err := h.write(ctx, func(s *State, clean func(string) string) (Entry, error) { return s.Say(c.Channel, clean(c.Text)) })
	if err != nil {
		return "", err
	}
	return Read(ctx, h.log, func(s *State) (string, error) {
		switch m := s.After(e.Seq - 1)[0]; {
		case m.Muted:
			return "Said. It is too many hops from a person to wake anyone: they see it at their next wake.", nil
		case m.Mentions != nil:
			return "Said. It wakes " + strings.Join(m.Mentions, ", ") + ".", nil
		}
		return "Said.", nil
	})
}

type hireCall struct {
	Name   string  `json:"name"`
	Role   string  `json:"role"`
	Why    string  `json:"why"`
	Cost   float64 `json:"monthly_cost,omitempty" jsonschema:"its share of your budget, in US dollars"`
	Tokens int64   `json:"monthly_tokens,omitempty"`
}

func (c hireCall) Intent(context.Context) tool.Intent {
	return tool.Intent{Subject: c.Name, Harmless: true}
}

func (h hands) hire(ctx context.Context, c hireCall) (string, error) {
	_, err := h.write(ctx, func(s *State, clean func(string) string) (Entry, error) {
		return s.Propose(h.member, Member{Name: c.Name, Role: clean(c.Role), Budget: Budget{c.Cost, c.Tokens}}, clean(c.Why))
	})
	return "Proposed. A person will decide.", err
}
