package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/pawl-runtime/pawl/internal/otlp"
)

// Telemetry is the table [telemetry].
type Telemetry struct {
	Endpoint    string            `toml:"endpoint"`
	Headers     map[string]string `toml:"headers"`
	ServiceName string            `toml:"service_name"`
	Content     bool              `toml:"content"`
}

// ExpandHeaders replaces each ${NAME} and ${NAME:-default}, as in a server's headers.
func (t Telemetry) ExpandHeaders(lookup func(name string) (string, error)) (map[string]string, error) {
	s, err := MCPServer{Headers: t.Headers}.Expand(func(name string, _ bool) (string, error) { return lookup(name) })
	return s.Headers, err
}

func (t Telemetry) validate() (key []string, err error) {
	if t.Endpoint != "" {
		if _, err := otlp.ParseEndpoint(t.Endpoint); err != nil {
			return []string{"telemetry", "endpoint"}, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) {
			return []string{"telemetry", "headers"}, fmt.Errorf("%q is no name of a header", name)
		}
		if !httpguts.ValidHeaderFieldValue(t.Headers[name]) {
			return []string{"telemetry", "headers"}, errors.New(name + " holds a line break or another control character")
		}
	}
	return nil, nil
}
