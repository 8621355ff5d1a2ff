package event

import "time"

// PromptQueued is a prompt that waits for its time, or for the turn under way to end.
type PromptQueued struct {
	// Turn is the id that its turn will have.
	Turn string `json:"turn"`
	TurnQueued
	// Follows names the settings that it left as the session had them: mode, model, effort or sandbox. The [TurnQueued]
	// that takes its place has the session's of that moment for these, but never a looser sandbox.
	Follows []string `json:"follows,omitempty"`
}

// An Order tells a queue when to run a turn.
type Order struct {
	// Priority puts a turn before those with less.
	Priority  int       `json:"priority,omitempty"`
	NotBefore time.Time `json:"not_before,omitzero"`
	// Serial is a key whose turns run one at a time, each from its start to its end.
	Serial string `json:"serial,omitempty"`
	// Attempts is how often the work is tried in all, and Setbacks how many tries have
	// ended in an outage or a failure. With no Attempts, only outages are tried again.
	Attempts int `json:"attempts,omitempty"`
	Setbacks int `json:"setbacks,omitempty"`
}

// TurnAbandoned says that a turn that failed is not to be tried again.
type TurnAbandoned struct{}

// An Owner says whose a session is on a server, and what began it. Its children and forks have the same.
type Owner struct {
	Project string `json:"project,omitempty"`
	User    string `json:"user,omitempty"`
	Key     string `json:"key,omitempty"` // the id of an API key
	// Source is such as "api" or "schedule". One with a colon says what the session works
	// for, as "resident:docs" does, and such a session is not among a person's own.
	Source string `json:"source,omitempty"`
}

// SessionConfigured replaces the settings that the next turn starts from.
type SessionConfigured struct {
	Settings Settings `json:"settings"`
}

// SessionMarked says how lists treat a session. A new turn takes it out of the archive.
type SessionMarked struct {
	Archived bool `json:"archived"`
	// Kept spares it a server's archiving of idle sessions, and deletion through a server.
	Kept bool `json:"kept"`
}
