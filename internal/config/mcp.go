package config

// MCP is the table [mcp].
type MCP struct{}

func (MCP) validate() (key []string, err error) { return nil, nil }

func (t MCP) over(user MCP) MCP { return user }
