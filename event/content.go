package event

import "encoding/json"

// A Part is one block of a message. At most one of Text, Reasoning, File and
// Call is set; a part that holds Replay alone is reasoning that the provider
// keeps secret.
type Part struct {
	Text      string `json:"text,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	File      *File  `json:"file,omitempty"`
	Call      *Call  `json:"call,omitempty"`

	// Replay is what the provider wants back with this part, such as a
	// signature. Only the wire format that wrote it can read it.
	Replay json.RawMessage `json:"replay,omitempty"`
}

// A File is an image or a PDF that the model is shown.
type File struct {
	Name string `json:"name,omitempty"`
	Type string `json:"type"` // image/png, image/jpeg, image/gif, image/webp or application/pdf
	Data []byte `json:"data"`
}

// A Call is the model's wish to run a tool.
type Call struct {
	// ID is unique in the session, and matches [A-Za-z0-9_-]{1,40}.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Args is always a JSON object, so that any provider takes it back.
	Args json.RawMessage `json:"args"`
	// Broken is what the model sent if that was no JSON object. Such a call does not run.
	Broken string `json:"broken,omitempty"`
}

// Usage is what model calls consumed. Input, CacheRead and CacheWrite do not
// overlap, however the provider counts; Reasoning is a share of Output.
type Usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_tokens,omitempty"`
	CacheWrite int64 `json:"cache_write_tokens,omitempty"`
	Reasoning  int64 `json:"reasoning_tokens,omitempty"`

	// Cost is in US dollars. If Unpriced is set, it leaves out calls whose price is unknown.
	Cost     float64 `json:"cost,omitempty"`
	Unpriced bool    `json:"unpriced,omitempty"`
}

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		Input:      u.Input + v.Input,
		Output:     u.Output + v.Output,
		CacheRead:  u.CacheRead + v.CacheRead,
		CacheWrite: u.CacheWrite + v.CacheWrite,
		Reasoning:  u.Reasoning + v.Reasoning,
		Cost:       u.Cost + v.Cost,
		Unpriced:   u.Unpriced || v.Unpriced,
	}
}

// Tokens returns how many tokens u counts in all.
func (u Usage) Tokens() int64 { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

// Stop says why a model's reply ended.
type Stop string

// The reasons for a reply to end.
const (
	StopDone      Stop = "done"      // the model had said all, with or without calls
	StopLength    Stop = "length"    // the output limit cut it off
	StopRefused   Stop = "refused"   // the model or a filter declined
	StopCancelled Stop = "cancelled" // a person cancelled the turn
)
