package resource

import "github.com/pawl-runtime/pawl/policy"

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
	AddDirs   []string      `json:"add_dirs,omitempty"`
	Mask      []string      `json:"mask,omitempty"`
	Effective PolicyInForce `json:"effective" doc:"What a new session gets, after the defaults and the server's flags."`
}

// A PolicyInForce has no blanks.
type PolicyInForce struct {
	Permissions string `json:"permissions"`
	Sandbox     string `json:"sandbox"`
	Network     string `json:"network"`
}

// A PolicyChange alters what it names. An empty value goes back to the default.
type PolicyChange struct {
	Permissions *string   `json:"permissions,omitempty" maxLength:"16"`
	Sandbox     *string   `json:"sandbox,omitempty" maxLength:"16"`
	Network     *string   `json:"network,omitempty" maxLength:"8192"`
	Allow       *[]string `json:"allow,omitempty" maxItems:"1000"`
	Ask         *[]string `json:"ask,omitempty" maxItems:"1000"`
	Deny        *[]string `json:"deny,omitempty" maxItems:"1000"`
	AddDirs     *[]string `json:"add_dirs,omitempty" maxItems:"1000" doc:"Directories that join every workspace."`
	Mask        *[]string `json:"mask,omitempty" maxItems:"1000" doc:"Paths or globs that no agent may read or write."`
}

// A CallTrial is a call to be judged, and not run.
type CallTrial struct {
	Tool        string `json:"tool" minLength:"1" maxLength:"128"`
	Argument    string `json:"argument,omitempty" maxLength:"262144" doc:"A command, a path, a URL, or all the arguments as JSON."`
	Project     string `json:"project,omitempty" maxLength:"128"`
	Permissions string `json:"permissions,omitempty" maxLength:"16" doc:"The mode, if not the server's."`
}

// A Verdict is a [policy.Verdict].
type Verdict struct {
	Decision policy.Decision `json:"decision" enum:"allow,ask,deny"`
	By       string          `json:"by" doc:"The rule or the mode that decided."`
	Reason   string          `json:"reason,omitempty"`
	Remember []string        `json:"remember,omitempty" doc:"Rules that would allow a call that is asked about."`
}

// A HostSandbox is what the server's machine enforces.
type HostSandbox struct {
	InForce  SandboxPreset    `json:"in_force" doc:"That of a new session. Its id is custom if it is none of the presets."`
	Presets  []SandboxPreset  `json:"presets" nullable:"false" doc:"The tightest first."`
	Backends []SandboxBackend `json:"backends" nullable:"false" doc:"In order of preference."`
}

// A SandboxPreset names a sandbox with its network.
type SandboxPreset struct {
	ID      string `json:"id"`
	Sandbox string `json:"sandbox"`
	Network string `json:"network"`
	Backend string `json:"backend,omitempty" doc:"What enforces it here."`
	Problem string `json:"problem,omitempty" doc:"Why nothing does, so that its commands would not run."`
}

// A SandboxBackend is a means of the operating system's.
type SandboxBackend struct {
	Name     string   `json:"name"`
	Usable   bool     `json:"usable"`
	Problem  string   `json:"problem,omitempty"`
	Enforces []string `json:"enforces,omitempty"`
}

// ServerFlags are what flags and variables of pawl serve put over config.toml. The two lists of paths add to its own.
type ServerFlags struct {
	Model       string   `json:"model,omitempty"`
	Fallback    []string `json:"fallback,omitempty"`
	BaseURL     string   `json:"base_url,omitempty"`
	Effort      string   `json:"effort,omitempty"`
	Permissions string   `json:"permissions,omitempty"`
	Sandbox     string   `json:"sandbox,omitempty"`
	Network     string   `json:"network,omitempty"`
	AddDirs     []string `json:"add_dirs,omitempty"`
	Mask        []string `json:"mask,omitempty"`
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

// An MCPTrial is what came of connecting to a server.
type MCPTrial struct {
	State string   `json:"state" enum:"connected,needs_login,failed,disabled"`
	Error string   `json:"error,omitempty"`
	Tools []string `json:"tools,omitempty"`
}
