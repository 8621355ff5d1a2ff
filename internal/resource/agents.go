package resource

import "github.com/pawl-runtime/pawl/internal/extend"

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
