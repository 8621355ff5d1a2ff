package resource

import (
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/versions"
)

// AgentFile is what a named agent's file says.
type AgentFile struct {
	Description  string    `json:"description" maxLength:"4096"`
	Instructions string    `json:"instructions,omitempty" maxLength:"262144" doc:"They replace the built-in ones. A list leaves them out."`
	Model        string    `json:"model,omitempty" maxLength:"640"`
	Effort       string    `json:"effort,omitempty" maxLength:"16"`
	Permissions  string    `json:"permissions,omitempty" maxLength:"32" doc:"A mode: plan, ask, edit or all. It counts only where it is stricter than the server's."`
	Tools        *[]string `json:"tools,omitempty" maxItems:"256" doc:"Without this field it has all."`
	DeniedTools  []string  `json:"denied_tools,omitempty" maxItems:"256"`
}

// An AgentEntry is an agent that a session can choose.
type AgentEntry struct {
	ID string `json:"id"`
	AgentFile
	Source   string `json:"source,omitempty" enum:"builtin,user,project,plugin"`
	Editable bool   `json:"editable,omitempty" doc:"Its file is one that this route's PUT and DELETE reach."`
}

// An AgentVersion is one state of a named agent's file.
type AgentVersion struct {
	versions.Version
	Agent   string `json:"agent"`
	Current bool   `json:"current,omitempty" doc:"It is what the file says now."`
	Text    string `json:"text,omitempty" doc:"The file, without secrets. Only the route of one version has it, and the diff."`
	Diff    string `json:"diff,omitempty"`
}

// A Definition is an agent's whole file.
type Definition struct {
	Text string `json:"text" maxLength:"262144" doc:"Markdown with front matter."`
}

// SkillFile is what a SKILL.md says, or a slash command's file.
type SkillFile struct {
	Description  string   `json:"description" maxLength:"4096"`
	Body         string   `json:"body,omitempty" maxLength:"262144" doc:"A list leaves it out."`
	ArgumentHint string   `json:"argument_hint,omitempty" maxLength:"256"`
	Arguments    []string `json:"arguments,omitempty" maxItems:"32"`
	NotForModel  bool     `json:"not_for_model,omitempty" doc:"Only a person can call it, after a slash."`
	NotForPeople bool     `json:"not_for_people,omitempty" doc:"It is no slash command."`
}

// A SkillEntry is a skill or a slash command.
type SkillEntry struct {
	ID   string      `json:"id"`
	Kind extend.Kind `json:"kind" enum:"skill,command"`
	SkillFile
	Source   string `json:"source" enum:"user,project,plugin"`
	Editable bool   `json:"editable,omitempty" doc:"Its file is one that the PUT and DELETE of skills reach."`
}

// A SecretName is all that is ever shown of a secret.
type SecretName struct {
	ID string `json:"id"`
}

// Instructions are the home's AGENTS.md, which every agent gets after its own.
type Instructions struct {
	Text string `json:"text" maxLength:"65536"`
}

// An AgentTool is a tool that the settings offer, or an MCP server with all of its own.
type AgentTool struct {
	ID          string `json:"id" doc:"As an agent's tools and denied_tools name it."`
	Server      string `json:"server,omitempty" doc:"The name of the MCP server that it is."`
	Description string `json:"description,omitempty"`
	Allowed     bool   `json:"allowed" doc:"The agent has it, or of a server at least some."`
}

// NoteText is what a note says.
type NoteText struct {
	Type        string `json:"type,omitempty" maxLength:"32" doc:"user, feedback, project (the default) or reference."`
	Description string `json:"description,omitempty" maxLength:"1024" doc:"Its line in the model's index. By default its first."`
	Text        string `json:"text" maxLength:"32768"`
}

// A Note outlasts a session.
type Note struct {
	ID string `json:"id" doc:"SCOPE/NAME."`
	NoteText
	Turn string `json:"turn,omitempty" doc:"The turn that wrote it, if one did."`
}

// MemorySettings are the table [memory].
type MemorySettings struct {
	Off       bool   `json:"off,omitempty"`
	WriteUser bool   `json:"write_user,omitempty" doc:"A model may change the notes that reach every project."`
	Learn     bool   `json:"learn,omitempty" doc:"Write down what each turn learned."`
	Model     string `json:"model,omitempty" maxLength:"640" doc:"That learns. By default the turn's."`
}
