package command

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

type group struct {
	Matcher string
	Hooks   []struct {
		Type, Command, If, Shell     string
		Args                         []string
		Timeout                      float64
		Async, AsyncRewake, Required bool
	}
}

// Parse reads the "hooks" of a settings.json or a hooks.json, and passes over any other
// settings. If some cannot be used, it returns the others along with one error that names them.
func Parse(data []byte) ([]Command, error) {
	var file struct {
		Hooks           map[Event][]group
		DisableAllHooks bool
	}
	var top map[Event]json.RawMessage
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	err := json.Unmarshal(data, &top)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err == nil && file.Hooks == nil && slices.ContainsFunc(events(), func(e Event) bool { return top[e] != nil }) {
		err = json.Unmarshal(data, &file.Hooks) // the events with nothing around them
	}
	if err != nil || file.DisableAllHooks {
		return nil, explain(data, err)
	}

	var commands []Command
	var problems []string
	for _, event := range slices.Sorted(maps.Keys(file.Hooks)) {
		for _, g := range file.Hooks[event] {
			if g.Hooks == nil {
				problems = append(problems, fmt.Sprintf(`%s (an entry lacks its list of "hooks")`, event))
			}
			for _, h := range g.Hooks {
				c := Command{
					Event: event, Matcher: g.Matcher, If: h.If, Run: h.Command, Args: h.Args, Async: h.Async, Required: h.Required,
					Timeout: time.Duration(min(max(h.Timeout, -1), 1e6) * float64(time.Second)),
				}
				var problem string
				switch err := c.Check(); {
				case !slices.Contains(events(), event):
					problem = "Pawl has no such event"
				case h.Type != "" && h.Type != "command":
					problem = fmt.Sprintf("the type %q is not supported", h.Type)
				case h.AsyncRewake, h.Shell != "" && h.Shell != "bash":
					problem = "asyncRewake and shells other than bash are not supported"
				case err != nil:
					problem = err.Error()
				case event == SessionStart && !c.atStartup():
					problem = `it happens only for "startup"`
				default:
					commands = append(commands, c)
					continue
				}
				problems = append(problems, fmt.Sprintf("%s (%s)", event, problem))
			}
		}
	}
	if len(problems) > 0 {
		return commands, errors.New("these hooks do not run: " + strings.Join(slices.Compact(problems), ", "))
	}
	return commands, nil
}

func (c Command) atStartup() bool {
	matches, _ := matcherOf(c.Matcher)
	return matches([]string{"startup"})
}

func explain(data []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d is not JSON: %w", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf(`line %d has an unexpected %s; the form is {"hooks": {"EVENT": [{"matcher": "...", "hooks": [{"command": "..."}]}]}}`,
			line(wrong.Offset), wrong.Value)
	}
	return err
}
