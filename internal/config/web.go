package config

// Web is the table [web].
type Web struct{}

func (Web) validate() (key []string, err error) { return nil, nil }

func (t Web) over(user Web) Web { return user }
