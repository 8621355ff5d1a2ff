package event

import "encoding/json"

// ToolScreened is what hooks made of a call, if they changed it or decided on it.
type ToolScreened struct {
	Call string `json:"call"`
	// Name and Args, if set, replace the model's.
	Name string          `json:"name,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`
	// Decision is allow, ask or deny, and By the hook that made it.
	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`
	By       string `json:"by,omitempty"`
}

// TurnChecked is what hooks made of the turn, at its answer or before a step.
// With none of Feedback, Pause, Fail and Stop, the answer stands.
type TurnChecked struct {
	By       string  `json:"by,omitempty"`
	Text     *string `json:"text,omitempty"` // replaces the answer
	Feedback string  `json:"feedback,omitempty"`
	Pause    string  `json:"pause,omitempty"`
	Outage   bool    `json:"outage,omitempty"` // is the reason of that pause
	Fail     string  `json:"fail,omitempty"`
	Stop     string  `json:"stop,omitempty"`
}

// NotesSet holds the notes that hooks left outside a call.
type NotesSet struct {
	Notes map[string]string `json:"notes"`
}

// TurnWarned is something that the user should know. The model is not told.
type TurnWarned struct {
	Text string `json:"text"`
}
