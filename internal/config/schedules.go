package config

import "cmp"

// Schedules is the table [schedules].
type Schedules struct {
	Tool *bool `toml:"tool"`
}

// OffersTool reports whether a model can make schedules. By default it can in the sessions that a server began.
func (t Schedules) OffersTool(served bool) bool { return switchedOn(t.Tool, served) }

func (t Schedules) over(user Schedules) Schedules { return Schedules{cmp.Or(t.Tool, user.Tool)} }
