package crew

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// NextAt returns when a member's date is due. Of times that were missed it is the first, and one wake makes up for all.
func (s *State) NextAt(d Due) time.Time {
	r := s.diary[d]
	next, _ := d.When(s.Chart.Zone).Next(r.start, r.last) // it was checked with its file
	return next
}

// NextDue returns a date whose time has come, unless its member has yet to act on the last.
func (s *State) NextDue(now time.Time) (Due, bool) {
	for _, m := range s.Chart.Members {
		for _, date := range m.Calendar {
			due, w := Due{m.Name, date}, cmp.Or(s.Work[Seat{Member: m.Name}], &Work{})
			waits := slices.ContainsFunc(w.Pending, func(r Reason) bool { return r.Date == date })
			if next := s.NextAt(due); !s.Paused && !waits && !next.IsZero() && !next.After(now) {
				return due, true
			}
		}
	}
	return Due{}, false
}

// Active returns the seats that are busy or have a reason to be, the one that has waited longest first.
func (s *State) Active() []Seat {
	since := map[Seat]int64{}
	for seat, w := range s.Work {
		if w.Busy {
			since[seat] = 0
		} else if w.Pending != nil {
			since[seat] = w.Pending[0].Seq
		}
	}
	return slices.SortedFunc(maps.Keys(since), func(a, b Seat) int {
		return cmp.Or(cmp.Compare(since[a], since[b]), cmp.Compare(a.Member, b.Member), cmp.Compare(a.Ticket, b.Ticket))
	})
}

// CanWake reports whether a seat has a reason and is free. Beside its desk a member works on one ticket at a time, and a ticket has one session at work.
func (s *State) CanWake(seat Seat) bool {
	if w := s.Work[seat]; s.Paused || w == nil || w.Busy || w.Pending == nil {
		return false
	}
	for other, w := range s.Work {
		if w.Busy && seat.Ticket > 0 && other.Ticket > 0 && (other.Member == seat.Member || other.Ticket == seat.Ticket) {
			return false
		}
	}
	return true
}

// author returns who a member is in a turn. One that no wake began is a person's prompt.
func (s *State) author(seat Seat, turn string) Author {
	if w := s.Work[seat]; w != nil && w.Busy && cmp.Or(w.Wake.Turn, turn) == turn {
		return Author{Seat: seat, Hops: w.Wake.hops() + 1}
	}
	return Author{Seat: seat, Hops: 1}
}
