package event

// Limits bound a turn together with all its children. Zero is no limit.
type Limits struct {
	Steps  int64   `json:"steps,omitempty"`
	Calls  int64   `json:"calls,omitempty"` // of tools
	Tokens int64   `json:"tokens,omitempty"`
	Cost   float64 `json:"cost,omitempty"` // in US dollars
	// Seconds counts while the turn runs, and not while it waits or is paused or interrupted.
	Seconds float64 `json:"seconds,omitempty"`
	// Rounds counts the turn's own answers: each that is sent back begins a round.
	Rounds int64 `json:"rounds,omitempty"`
}

// Spent is what counts against [Limits].
type Spent struct {
	Steps int64 `json:"steps"`
	Calls int64 `json:"calls"`
	// Tokens is the sum of Usage, and an estimate for the replies that came without one.
	Tokens int64 `json:"tokens"`
	Usage  Usage `json:"usage"`
}

// Add returns the sum of s and t.
func (s Spent) Add(t Spent) Spent {
	return Spent{Steps: s.Steps + t.Steps, Calls: s.Calls + t.Calls, Tokens: s.Tokens + t.Tokens, Usage: s.Usage.Add(t.Usage)}
}

// LimitsChanged replaces the limits of the turn under way.
type LimitsChanged struct {
	Limits Limits `json:"limits"`
}

// UsageSpent is a model call that was no step, such as a summary, a title or advice.
type UsageSpent struct {
	Model string `json:"model"`
	For   string `json:"for"` // its purpose, or the tool or hook that made it
	Usage Usage  `json:"usage"`
}
