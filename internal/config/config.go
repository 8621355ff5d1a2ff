// Package config finds Pawl's directories and reads config.toml.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
)

const maxSize = 1 << 20

// Config is config.toml.
type Config struct {
	Model     string                    `toml:"model"`
	Fallback  []string                  `toml:"fallback"`
	BaseURL   string                    `toml:"base_url"`
	Effort    string                    `toml:"effort"`
	Strict    bool                      `toml:"strict"`
	Providers map[string]provider.Entry `toml:"providers"`

	Sandbox string   `toml:"sandbox"`
	Network string   `toml:"network"`
	AddDirs []string `toml:"add_dirs"`
	Mask    []string `toml:"mask"`

	Permissions struct {
		Mode  string   `toml:"mode"`
		Allow []string `toml:"allow"`
		Ask   []string `toml:"ask"`
		Deny  []string `toml:"deny"`
	} `toml:"permissions"`

	Shell struct {
		Wait string `toml:"wait"`
	} `toml:"shell"`

	Checkpoints struct {
		Off   bool `toml:"off"`
		MaxMB int  `toml:"max_mb"`
		Days  int  `toml:"days"`
	} `toml:"checkpoints"`

	Limits    Limits    `toml:"limits"`
	Subagents Subagents `toml:"subagents"`
	Advisor   Advisor   `toml:"advisor"`

	MCP       MCP       `toml:"mcp"`
	Hooks     Hooks     `toml:"hooks"`
	Plugins   Plugins   `toml:"plugins"`
	Web       Web       `toml:"web"`
	Memory    Memory    `toml:"memory"`
	Titles    Titles    `toml:"titles"`
	Schedules Schedules `toml:"schedules"`
	Telemetry Telemetry `toml:"telemetry"`
	Computer  Computer  `toml:"computer"`

	path, text string
	under      *Config // the user's, if this is a project's
}

// Blame turns an error into one that names the line of a key, for a value that
// proves wrong only when it is used.
func (c *Config) Blame(err error, key ...string) error {
	if c.under != nil && lineOf(c.text, key) == 0 {
		return c.under.Blame(err, key...)
	}
	return &Error{c.path, lineOf(c.text, key), fmt.Sprintf("%s: %v", strings.Join(key, "."), err)}
}

// ShellWait returns how long a command is waited for, or zero for the default.
func (c *Config) ShellWait() time.Duration {
	wait, _ := time.ParseDuration(c.Shell.Wait)
	return wait
}

// An Error is a mistake in a file of settings.
type Error struct {
	File    string
	Line    int // 0 if the mistake is the file as a whole
	Problem string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Problem
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Problem)
}

// Load reads a file of settings. One that does not exist is empty. Any error is an [*Error].
func Load(path string) (*Config, error) {
	text, err := read(path)
	if err != nil {
		return &Config{}, &Error{File: path, Problem: err.Error()}
	}
	return parse(path, text)
}

func parse(path, text string) (*Config, error) {
	c := Config{path: path, text: text}
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&c); err != nil {
		line, problem := explain(text, err)
		return &Config{}, &Error{path, line, problem}
	}
	if key, err := c.validate(); err != nil {
		return &Config{}, c.Blame(err, key...)
	}
	return &c, nil
}

func read(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", errors.Unwrap(err)
	case !info.Mode().IsRegular() || info.Size() > maxSize:
		return "", errors.New("settings are an ordinary file of at most 1 MiB")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", err
	}
	return text.String(), nil
}

// validate returns the first wrong value, and its key.
func (c *Config) validate() (key []string, err error) {
	if _, err := model.ParseEffort(c.Effort); err != nil {
		return []string{"effort"}, err
	}
	if _, err := policy.ParseMode(c.Permissions.Mode); err != nil {
		return []string{"permissions", "mode"}, err
	}
	p := c.Permissions
	for key, rules := range map[string][]string{"allow": p.Allow, "ask": p.Ask, "deny": p.Deny} {
		for _, rule := range rules {
			if err := policy.CheckRule(rule); err != nil {
				return []string{"permissions", key}, err
			}
		}
	}
	if _, err := sandbox.ParseWrites(c.Sandbox); err != nil {
		return []string{"sandbox"}, err
	}
	if _, _, err := sandbox.ParseNetwork(c.Network); err != nil {
		return []string{"network"}, err
	}
	if n := c.Checkpoints; min(n.MaxMB, n.Days) < 0 || n.MaxMB > 1<<30 || n.Days > 36500 {
		return []string{"checkpoints"}, errors.New("max_mb and days are sizes above zero, up to a petabyte and a century")
	}
	if c.Shell.Wait != "" && c.ShellWait() <= 0 {
		return []string{"shell", "wait"}, fmt.Errorf(`%q is no length of time, such as "30s" or "2m"`, c.Shell.Wait)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		if field, err := c.Providers[name].Validate(name); err != nil {
			return append([]string{"providers", name}, strings.FieldsFunc(field, func(r rune) bool { return r == '.' })...), err
		}
	}
	for _, table := range []interface{ validate() ([]string, error) }{
		c.Limits, c.Subagents, c.Advisor, c.MCP, c.Hooks, c.Plugins, c.Web, c.Memory, c.Titles, c.Telemetry, c.Computer,
	} {
		if key, err := table.validate(); err != nil {
			return key, err
		}
	}
	return nil, nil
}
