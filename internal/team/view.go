package team

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// Summary returns a team without what it has spent, and with each turn under way as running.
func Summary(ctx context.Context, l *crew.Log) (resource.Team, error) {
	return crew.Read(ctx, l, func(s *crew.State) (resource.Team, error) {
		c := s.Chart
		v := resource.Team{
			Head: l.Head, Paused: s.Paused, Cwd: s.Definition.Cwd, Owner: s.Definition.Owner, Zone: c.Zone, Handbook: c.Handbook,
			Channels: c.Channels, Hires: slices.Clone(s.Hires), File: s.File(), Seq: s.Seq,
		}
		for i, m := range c.Members {
			m.Setup = m.Over(c.Setup)
			a := resource.TeamAgent{Member: m, Hired: i >= len(s.Definition.Chart.Members)}
			for _, date := range m.Calendar {
				a.Next = append(a.Next, s.NextAt(crew.Due{Member: m.Name, Date: date}))
			}
			a.Sessions = sessions(s, func(seat crew.Seat, w *crew.Work) bool {
				return seat.Member == m.Name && (seat.Ticket == 0 || w.Busy || w.Pending != nil)
			})
			v.Agents = append(v.Agents, a)
		}
		for _, t := range s.Tickets {
			if t.IsOpen() {
				v.Open++
			}
		}
		return v, nil
	})
}

func sessions(s *crew.State, keep func(crew.Seat, *crew.Work) bool) (list []resource.TeamSession) {
	for seat, w := range s.Work {
		if keep(seat, w) {
			list = append(list, sessionView(seat, w))
		}
	}
	slices.SortFunc(list, func(a, b resource.TeamSession) int {
		return cmp.Or(cmp.Compare(a.Ticket, b.Ticket), cmp.Compare(a.Member, b.Member))
	})
	return list
}

func sessionView(seat crew.Seat, w *crew.Work) resource.TeamSession {
	v := resource.TeamSession{Seat: seat, Session: w.Session, Status: event.Idle, Held: w.Held}
	if w.Busy {
		v.Status = event.Running
	} else if w.Pending != nil {
		v.Status = event.Queued
	}
	return v
}

// View returns a team with what it has spent this month.
func (t Teams) View(ctx context.Context, l *crew.Log) (resource.Team, error) {
	v, errSummary := Summary(ctx, l)
	chart, err := l.Chart(ctx)
	if err = cmp.Or(errSummary, err); err != nil {
		return v, err
	}
	spent, err := chart.Spending(ctx, t.hub.App.Usage, l.ID, time.Now())
	for i, a := range v.Agents {
		v.Agents[i].Spent = spent[a.Name]
		t.refine(ctx, a.Sessions)
	}
	return v, err
}

// refine tells a turn that runs from one that waits or is paused.
func (t Teams) refine(ctx context.Context, sessions []resource.TeamSession) {
	for i, s := range sessions {
		if s.Status != event.Running {
			continue
		}
		if info, err := t.hub.App.Session(s.Session).Info(ctx); err == nil && info.Status.Open() {
			sessions[i].Status, sessions[i].Held = info.Status, cmp.Or(s.Held, t.hub.View(info).Problem)
		}
	}
}

// Tickets lists a team's without their histories, oldest first. An empty state or assignee selects any.
func (t Teams) Tickets(ctx context.Context, l *crew.Log, state, assignee string) ([]resource.Ticket, error) {
	list, err := crew.Read(ctx, l, func(s *crew.State) (list []resource.Ticket, _ error) {
		for _, one := range s.Tickets {
			if state != "" && state != one.State && (state != "open" || !one.IsOpen()) || cmp.Or(crew.Name(assignee), one.Assignee) != one.Assignee {
				continue
			}
			one.History = nil
			v := resource.Ticket{Ticket: one}
			seat := crew.Seat{Member: one.Assignee, Ticket: one.ID}
			if w := s.Work[seat]; w != nil {
				v.Sessions = []resource.TeamSession{sessionView(seat, w)}
			}
			list = append(list, v)
		}
		return list, nil
	})
	for _, one := range list {
		t.refine(ctx, one.Sessions)
	}
	return list, err
}

// Ticket returns one whole.
func (t Teams) Ticket(ctx context.Context, l *crew.Log, id int) (resource.Ticket, error) {
	v, err := crew.Read(ctx, l, func(s *crew.State) (v resource.Ticket, err error) {
		v.Ticket, err = s.Ticket(id)
		v.Sessions = sessions(s, func(seat crew.Seat, _ *crew.Work) bool { return seat.Ticket == id })
		for _, other := range s.Tickets {
			if other.Parent == id {
				v.Parts = append(v.Parts, other.ID)
			}
		}
		return v, err
	})
	t.refine(ctx, v.Sessions)
	return v, err
}
