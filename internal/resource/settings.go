package resource

// PolicySettings are as config.toml has them. What is left out has its default.
type PolicySettings struct {
	Permissions string   `json:"permissions,omitempty" maxLength:"16" doc:"The mode: plan, ask, edit or all."`
	Sandbox     string   `json:"sandbox,omitempty" maxLength:"16" doc:"workspace, read-only or off."`
	Network     string   `json:"network,omitempty" maxLength:"8192" doc:"on, local, off, or hosts with commas between."`
	Allow       []string `json:"allow,omitempty" maxItems:"1000"`
	Ask         []string `json:"ask,omitempty" maxItems:"1000"`
	Deny        []string `json:"deny,omitempty" maxItems:"1000"`
}

// A ServerPolicy is the settings, and what comes of them.
type ServerPolicy struct {
	PolicySettings
	Effective PolicyInForce `json:"effective" doc:"What a new session gets, after the defaults and the server's flags."`
}

// A PolicyInForce has no blanks.
type PolicyInForce struct {
	Permissions string `json:"permissions"`
	Sandbox     string `json:"sandbox"`
	Network     string `json:"network"`
}

// MCPSettings are the keys of an [mcp.NAME] table.
type MCPSettings struct {
	Command string            `json:"command,omitempty" maxLength:"4096"`
	Args    []string          `json:"args,omitempty" maxItems:"256"`
	Env     map[string]string `json:"env,omitempty" maxProperties:"256" doc:"Values are shown empty, and one that is sent empty stays."`
	Cwd     string            `json:"cwd,omitempty" maxLength:"4096"`

	URL     string            `json:"url,omitempty" maxLength:"2048" doc:"Its user and its query are shown as hidden. Sent back so, they stay."`
	SSE     bool              `json:"sse,omitempty"`
	Headers map[string]string `json:"headers,omitempty" maxProperties:"64" doc:"As for env."`
	OAuth   MCPClient         `json:"oauth,omitzero"`

	StartTimeout string   `json:"start_timeout,omitempty" maxLength:"32"`
	Timeout      string   `json:"timeout,omitempty" maxLength:"32"`
	Tools        []string `json:"tools,omitempty" maxItems:"1000"`
	TrustHints   bool     `json:"trust_hints,omitempty"`
	Disabled     bool     `json:"disabled,omitempty"`
}

// An MCPClient signs in to an MCP server.
type MCPClient struct {
	ClientID          string   `json:"client_id,omitempty" maxLength:"512"`
	ClientSecret      string   `json:"client_secret,omitempty" maxLength:"4096" writeOnly:"true"`
	Scopes            []string `json:"scopes,omitempty" maxItems:"64"`
	Port              int      `json:"port,omitempty" minimum:"0" maximum:"65535"`
	ClientCredentials bool     `json:"client_credentials,omitempty"`
}

// An MCPEntry is an MCP server of config.toml, without its secrets.
type MCPEntry struct {
	ID string `json:"id"`
	MCPSettings
}
