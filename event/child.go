package event

import "time"

// A Parent is the call that started a child's turn.
type Parent struct {
	Session string `json:"session"`
	Turn    string `json:"turn"`
	Call    string `json:"call"`
	// Depth is 1 for the child of a root, and Root is the turn at the top.
	Depth int    `json:"depth"`
	Root  string `json:"root"`
}

// ChildStarted is the intent to begin a turn of a child session, which is created if it is new.
type ChildStarted struct {
	Call     string   `json:"call"`
	Session  string   `json:"session"`
	Turn     string   `json:"turn"`
	Prompt   string   `json:"prompt"`
	Settings Settings `json:"settings"`
}

// ChildAwaited says that a call waits for a child to finish.
type ChildAwaited struct {
	Call    string `json:"call"`
	Session string `json:"session"`
}

// ChildCancelling is the wish to end a child's turn.
type ChildCancelling struct {
	Session string `json:"session"`
}

// ChildStopped says that a child's turn has finished, waits or is paused.
type ChildStopped struct {
	Session string `json:"session"`
	Status  Status `json:"status"`
	Text    string `json:"text,omitempty"`
	// Reason says why it failed or paused.
	Reason string      `json:"reason,omitempty"`
	Paused PauseReason `json:"paused,omitempty"`
	Limit  string      `json:"limit,omitempty"`
	// Spent is by the whole of the child's turn so far, with its own children.
	Spent Spent `json:"spent"`
	// Changes is what a finished child did to the parent's workspace.
	Changes []Change `json:"changes,omitempty"`
}

// A Change is the checkpoints around a call. Either is empty if it could not be taken.
type Change struct {
	Before  string    `json:"before,omitempty"`
	After   string    `json:"after,omitempty"`
	Foreign []string  `json:"foreign,omitempty"` // as in [ToolFinished]
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to,omitzero"`
}
