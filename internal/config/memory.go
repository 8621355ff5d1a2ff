package config

// Memory is the table [memory].
type Memory struct{}

func (Memory) validate() (key []string, err error) { return nil, nil }

func (t Memory) over(user Memory) Memory { return user }

// Titles is the table [titles].
type Titles struct{}

func (Titles) validate() (key []string, err error) { return nil, nil }

func (t Titles) over(user Titles) Titles { return user }
