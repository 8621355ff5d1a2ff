package resource

import "github.com/pawl-runtime/pawl/internal/extend/plugin"

// A PluginEntry is a plugin that is installed, or would be.
type PluginEntry struct {
	ID          string `json:"id"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	Source      string `json:"source"`
	Ref         string `json:"ref,omitempty"`
	Path        string `json:"path,omitempty"`
	Commit      string `json:"commit,omitempty"`

	Status   string          `json:"status" enum:"on,off,unusable,not_installed"`
	Problems []string        `json:"problems,omitempty" doc:"Why it is unusable, and which of its parts are left out."`
	Parts    []PluginPart    `json:"parts,omitempty"`
	Settings []PluginSetting `json:"settings,omitempty"`
}

// A PluginPart is something that a plugin holds.
type PluginPart struct {
	Kind string `json:"kind" enum:"skill,command,agent,hook,server,page,tab"`
	Name string `json:"name"`
	Runs string `json:"runs,omitempty" doc:"What a hook or a server runs, outside the sandbox; or what serves the routes of a page or a tab, inside it."`
}

// A PluginSetting is one that a plugin declares, with its value.
type PluginSetting struct {
	ID string `json:"id"`
	plugin.Setting
	Set   bool `json:"set"`
	Value any  `json:"value,omitempty" doc:"Never that of a sensitive one."`
}
