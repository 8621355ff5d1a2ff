package resource

import "github.com/pawl-runtime/pawl/event"

// Text is a message to a session.
type Text struct {
	Text string `json:"text" minLength:"1"`
}

// Resume asks that a turn go on.
type Resume struct {
	Limits *event.Limits `json:"limits,omitempty" doc:"As in a prompt."`
}

// Fork asks for one.
type Fork struct {
	Name string `json:"name,omitempty" maxLength:"128"`
	At   int64  `json:"at,omitempty" minimum:"0" doc:"The seq of the last event to begin with. By default all."`
}

// Rewind says what to take back. With nothing set it is the last turn, conversation and files.
type Rewind struct {
	Turn             string `json:"turn,omitempty" doc:"The first to take back: its id, or its number from 1."`
	Undo             bool   `json:"undo,omitempty" doc:"Take back the latest rewind instead."`
	KeepFiles        bool   `json:"keep_files,omitempty"`
	KeepConversation bool   `json:"keep_conversation,omitempty"`
	Force            bool   `json:"force,omitempty" doc:"Restore files even if someone has changed them since."`
}

// Rewound is what a rewind did to files.
type Rewound struct {
	Restored []string `json:"restored,omitempty"`
	Left     []string `json:"left,omitempty" doc:"Paths that the turns changed, and that stay as they are."`
	Gaps     int      `json:"gaps" doc:"How many calls had no checkpoint."`
}

// A Diff is what a session did to files.
type Diff struct {
	Diff string `json:"diff" doc:"A unified diff."`
	Gaps int    `json:"gaps" doc:"How many calls had no checkpoint."`
}

// Compact asks for a summary.
type Compact struct {
	Focus string `json:"focus,omitempty" maxLength:"4000" doc:"What it should attend to."`
}

// Compacted has no Done if the turn under way is to make the summary.
type Compacted struct {
	Done *event.ContextCompacted `json:"done,omitempty"`
}
