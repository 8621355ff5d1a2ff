package event

// PromptHeld is a prompt that a person has put by until the turn under way has ended.
type PromptHeld struct {
	Text string `json:"text"`
}

// MessageRecalled takes back the steering message or the held or queued prompt of an earlier event.
type MessageRecalled struct {
	Seq int64 `json:"seq"`
}

// SessionTold is something for the model to know at its next step, such as a command that a person ran.
type SessionTold struct {
	Text string `json:"text"`
}

// TurnHurried is a person's wish that a retry not wait, or that a paused turn go on.
type TurnHurried struct{}
