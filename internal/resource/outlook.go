package resource

import "github.com/pawl-runtime/pawl/event"

// An Outlook is what a new session would start with.
type Outlook struct {
	Settings event.Settings `json:"settings"`
	Commands []Command      `json:"commands,omitempty" doc:"What a slash can start in its directory."`
}

// A Command is a template or a skill that a person can call.
type Command struct {
	Name         string `json:"name"`
	Description  string `json:"description"`
	ArgumentHint string `json:"argument_hint,omitempty"`
	Source       string `json:"source"`
}
