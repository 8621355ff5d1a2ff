package config

// Hooks is the table [hooks].
type Hooks struct{}

func (Hooks) validate() (key []string, err error) { return nil, nil }

func (t Hooks) over(user Hooks) Hooks { return user }

// Plugins is the table [plugins].
type Plugins struct{}

func (Plugins) validate() (key []string, err error) { return nil, nil }

func (t Plugins) over(user Plugins) Plugins { return user }
