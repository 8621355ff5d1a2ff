package resource

import "time"

// NewTerminal asks for one.
type NewTerminal struct {
	Cols int `json:"cols,omitempty" minimum:"10" maximum:"500" doc:"80 if it is left out."`
	Rows int `json:"rows,omitempty" minimum:"2" maximum:"200" doc:"24 if it is left out."`
}

// A Terminal is a user's shell in a session's directory.
type Terminal struct {
	ID      string    `json:"id"`
	Session string    `json:"session"`
	User    string    `json:"user"`
	Dir     string    `json:"dir" doc:"Where it started."`
	Sandbox string    `json:"sandbox" doc:"It keeps the sandbox and the network that it started with."`
	Network string    `json:"network"`
	Created time.Time `json:"created"`
	Locked  string    `json:"locked,omitempty" doc:"Why the caller can only close it."`
	Title   string    `json:"title,omitempty" doc:"What its program calls itself."`
	Cols    int       `json:"cols"`
	Rows    int       `json:"rows"`
	Code    *int      `json:"exit_code,omitempty" doc:"Set once its shell has ended."`
}

// A Capture is the text of a terminal.
type Capture struct {
	Text string `json:"text" doc:"A line for each row, without blanks at the end."`
}
