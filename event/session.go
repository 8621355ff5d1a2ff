package event

// SessionCreated is the first event of every log.
type SessionCreated struct {
	Name string `json:"name,omitempty"`
	// Imported is how many events precede the [SessionImported] of a log that came from a file.
	Imported int64 `json:"imported,omitempty"`
}

// SessionImported follows the events that came from a file. They give the session its
// conversation, but no turn under way, no child, no allow rule and no checkpoint.
type SessionImported struct {
	From     string   `json:"from"` // the id that the session had there
	Settings Settings `json:"settings"`
}

// SessionForked is the first event of a fork's own. Those before it are its parent's,
// and a turn that was under way in them does not go on.
type SessionForked struct {
	Parent   string   `json:"parent"`
	Name     string   `json:"name,omitempty"`
	Title    string   `json:"title,omitempty"`
	Settings Settings `json:"settings"`
	// LeavesImport marks a fork that was made in this store before the [SessionImported]
	// that was to come. No later event came from the file.
	LeavesImport bool `json:"leaves_import,omitempty"`
}

// SessionRewinding is the intent to overwrite a person's own changes, which the checkpoint holds.
type SessionRewinding struct {
	Before string `json:"before"`
}

// SessionRewound takes the conversation, the files or both back. It deletes no event.
type SessionRewound struct {
	// To is the event that things go back to just before: a turn.queued, or the
	// session.rewound that this one undoes.
	To           int64 `json:"to"`
	Conversation bool  `json:"conversation,omitempty"`
	Files        bool  `json:"files,omitempty"`
	// Paths are the first of the files that changed, and Before and After the checkpoints around that.
	Paths  []string `json:"paths,omitempty"`
	Before string   `json:"before,omitempty"`
	After  string   `json:"after,omitempty"`
	By     string   `json:"by,omitempty"`
}

// ModeChanged sets the mode for the next call and those after it.
type ModeChanged struct {
	Mode string `json:"mode"`
	By   string `json:"by,omitempty"`
}

// ModelChanged sets the model, the effort or both for the rest of the turn under way.
type ModelChanged struct {
	Model   string `json:"model,omitempty"`
	BaseURL string `json:"base_url,omitempty"` // that of Model
	Effort  string `json:"effort,omitempty"`
}

// Apply returns s with the change.
func (c ModelChanged) Apply(s Settings) Settings {
	if c.Model != "" {
		s.Model, s.BaseURL = c.Model, c.BaseURL
	}
	if c.Effort != "" {
		s.Effort = c.Effort
	}
	return s
}

// SessionTitled replaces the title, which is at first the start of the first prompt.
type SessionTitled struct {
	Title string `json:"title"`
}
