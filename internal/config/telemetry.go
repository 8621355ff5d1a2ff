package config

// Telemetry is the table [telemetry].
type Telemetry struct{}

func (Telemetry) validate() (key []string, err error) { return nil, nil }
