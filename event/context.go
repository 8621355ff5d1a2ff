package event

// Fill is how full a model's context window is, in tokens.
type Fill struct {
	Tokens int `json:"tokens"`
	Window int `json:"window,omitempty"` // zero if unknown
	// Measured says that Tokens rests on the provider's count, and not on an estimate alone.
	Measured bool `json:"measured,omitempty"`
}

// ContextCompacting is the intent to summarise, or a person's wish for it.
type ContextCompacting struct {
	Reason CompactReason `json:"reason"`
	Focus  string        `json:"focus,omitempty"` // what the person wants kept
}

// A CompactReason says what set off a compaction.
type CompactReason string

// The reasons for a compaction.
const (
	Full      CompactReason = "full"     // the window was about to fill
	TooLong   CompactReason = "too_long" // the provider refused the request
	Requested CompactReason = "requested"
)

// ContextCompacted shortens what the model is sent from here on. It deletes no event.
type ContextCompacted struct {
	Reason CompactReason `json:"reason"`

	// Long results before the event Clear give way to a pointer to the log, and
	// those from there on are cut to Clip bytes each. Zero leaves them alone.
	Clear int64 `json:"clear,omitempty"`
	Clip  int   `json:"clip,omitempty"`

	// The messages before the event Keep give way to Summary, except for those
	// that a person sent in the events that Verbatim lists.
	Keep     int64   `json:"keep,omitempty"`
	Verbatim []int64 `json:"verbatim,omitempty"`
	Summary  string  `json:"summary,omitempty"`

	// These are for people: how many results were shortened and how many messages
	// summarised, and the tokens of the conversation before and after.
	Cleared    int `json:"cleared,omitempty"`
	Summarised int `json:"summarised,omitempty"`
	Before     int `json:"before"`
	After      int `json:"after"`
}
