package resource

import "time"

// A User is a person who can sign in.
type User struct {
	ID       string    `json:"id" doc:"The name, in lower case."`
	Admin    bool      `json:"admin"`
	Disabled bool      `json:"disabled,omitempty"`
	Projects []string  `json:"projects" doc:"The ids of those that the user is a member of."`
	Created  time.Time `json:"created"`
}

// Credentials are what a person signs in with.
type Credentials struct {
	Name     string `json:"name" maxLength:"64"`
	Password string `json:"password" maxLength:"1024"`
}

// A UserChange alters what it names.
type UserChange struct {
	Password string `json:"password,omitempty" maxLength:"1024"`
	Admin    *bool  `json:"admin,omitempty"`
	Disabled *bool  `json:"disabled,omitempty"`
}

// A Project is a directory whose members share its sessions.
type Project struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Root    string    `json:"root"`
	Pool    string    `json:"pool,omitempty" doc:"The pool of workers that runs its turns, if not the default one."`
	Created time.Time `json:"created"`
}

// NewKey asks for an API key.
type NewKey struct {
	Name    string    `json:"name" minLength:"1" maxLength:"128"`
	Project string    `json:"project,omitempty" maxLength:"128" doc:"Keep the key to this project."`
	Agent   string    `json:"agent,omitempty" maxLength:"128" doc:"Limit the key to this agent (pawl is the built-in one), and to the sessions that it began."`
	Expires time.Time `json:"expires,omitzero"`
}

// A Key is a bearer token that acts for its user.
type Key struct {
	ID   string `json:"id"`
	User string `json:"user"`
	NewKey
	Created time.Time `json:"created"`
	Token   string    `json:"token,omitempty" doc:"Shown once, when the key is made."`
}

// A Caller is who a request is from, and so what it may do.
type Caller struct {
	User  string `json:"user"`
	Admin bool   `json:"admin"`
	// SignedIn is true of a person's cookie, and never of a token.
	SignedIn bool     `json:"signed_in"`
	Key      string   `json:"key,omitempty" doc:"The id of the API key."`
	Agent    string   `json:"agent,omitempty" doc:"The agent that the key is limited to."`
	Projects []string `json:"projects" doc:"An administrator reaches the others too."`
}

// Limited reports whether the caller is a key that is limited to one agent and the sessions that it began.
func (c Caller) Limited() bool { return c.Agent != "" }

// MayLoosen reports whether the caller may manage users, and let work out of the server's sandbox.
func (c Caller) MayLoosen() bool { return c.Admin && c.SignedIn }
