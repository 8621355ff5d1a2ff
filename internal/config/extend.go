package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/hook/command"
	"github.com/pawl-runtime/pawl/hook/format"
)

// Hooks is the table [hooks].
type Hooks struct {
	// Screen turns off the marking of untrusted text, if it is false.
	Screen *bool `toml:"screen"`
	// Claude adds the hooks of ~/.claude/settings.json.
	Claude bool `toml:"claude"`
	// Format holds a command for each glob.
	Format map[string]string `toml:"format"`
	Run    map[string]Hook   `toml:"run"`

	user *Hooks // if this is a project's; kept apart, so that no name replaces one of the user's
}

// A Hook is a table [hooks.run.NAME].
type Hook struct {
	Event    string   `toml:"event"`
	Matcher  string   `toml:"matcher"`
	If       string   `toml:"if"`
	Command  string   `toml:"command"`
	Args     []string `toml:"args"`
	Timeout  int      `toml:"timeout"`
	Async    bool     `toml:"async"`
	Required bool     `toml:"required"`
}

func (h Hook) command() command.Command {
	return command.Command{
		Event: command.Event(h.Event), Matcher: h.Matcher, If: h.If, Run: h.Command, Args: h.Args,
		Timeout: time.Duration(min(max(h.Timeout, -1), 1e6)) * time.Second, Async: h.Async, Required: h.Required,
	}
}

func (t Hooks) validate() (key []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(t.Run)) {
		if err := t.Run[name].command().Check(); err != nil {
			return []string{"hooks", "run", name}, err
		}
	}
	for _, rule := range t.Rules() {
		if _, err := format.New(nil, rule); err != nil {
			return []string{"hooks", "format", rule.Glob}, err
		}
	}
	return nil, nil
}

// over lets a project add hooks and turn the screen on, and take nothing away.
func (t Hooks) over(user Hooks) Hooks {
	if t.Screen == nil || !*t.Screen {
		t.Screen = user.Screen
	}
	t.Claude, t.user = t.Claude || user.Claude, &user
	return t
}

// Commands returns the project's and the user's, each in the order of their names.
func (t Hooks) Commands() (project, user []command.Command) {
	for _, name := range slices.Sorted(maps.Keys(t.Run)) {
		user = append(user, t.Run[name].command())
	}
	if t.user != nil {
		project = user
		_, user = t.user.Commands()
	}
	return project, user
}

// Rules returns the user's formatters and then the project's, each in the order of their globs.
func (t Hooks) Rules() (rules []format.Rule) {
	if t.user != nil {
		rules = t.user.Rules()
	}
	for _, glob := range slices.Sorted(maps.Keys(t.Format)) {
		if rule := (format.Rule{Glob: glob, Command: t.Format[glob]}); !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Plugins holds the tables [plugins.NAME]. Apart from "off", each plugin declares its own keys.
type Plugins map[string]map[string]any

// Off reports whether a plugin is turned off.
func (t Plugins) Off(name string) bool { return t[name]["off"] == true }

func (t Plugins) validate() (key []string, err error) {
	for name, table := range t {
		if _, ok := table["off"].(bool); !ok && table["off"] != nil {
			return []string{"plugins", name, "off"}, errors.New("it must be true or false")
		}
	}
	return nil, nil
}

// over lets a project set values and turn a plugin on. It cannot turn one off, which would take away the user's hooks.
func (t Plugins) over(user Plugins) Plugins {
	merged := Plugins{}
	maps.Copy(merged, user)
	for name, table := range t {
		merged[name] = map[string]any{}
		maps.Copy(merged[name], user[name])
		maps.Copy(merged[name], table)
		merged[name]["off"] = user.Off(name) && table["off"] != false
	}
	return merged
}

// Plugins returns the directory of the installed plugins.
func (p Paths) Plugins() string { return filepath.Join(p.DataDir, "plugins") }

// ReadText returns the text of a file of settings, or "" if there is none.
func ReadText(path string) (string, error) {
	text, err := read(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
