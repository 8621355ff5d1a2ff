package config

// Limits is the table [limits].
type Limits struct{}

func (Limits) validate() (key []string, err error) { return nil, nil }

func (t Limits) over(user Limits) Limits { return user }

// Subagents is the table [subagents].
type Subagents struct{}

func (Subagents) validate() (key []string, err error) { return nil, nil }

func (t Subagents) over(user Subagents) Subagents { return user }

// Advisor is the table [advisor].
type Advisor struct{}

func (Advisor) validate() (key []string, err error) { return nil, nil }

func (t Advisor) over(user Advisor) Advisor { return user }
