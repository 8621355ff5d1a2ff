package pawl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/tool"
)

// An Agent is what a turn is run with. Only Model is required.
type Agent struct {
	// Name keeps programs that share a store from resuming each other's turns.
	Name         string
	Instructions string

	Model model.Model
	// Fallback models are tried in order when the one before has failed for good.
	Fallback []model.Model
	// Effort is how hard the model should reason: see [model.Request].
	Effort string

	Tools []tool.Tool
	Mode  policy.Mode
	// Dir is where tools work. The default is the current directory.
	Dir string

	// Secrets are taken out of tools' results and providers' errors before they are stored.
	Secrets []string
}

// Agents finds the agent for a turn. An [Agent] is the simplest one; implement
// it to run several agents, or to choose the model for each turn.
type Agents interface {
	// For is called with the settings of [WithSettings] for a new turn, and with
	// those that the log recorded when a turn is resumed. Where the settings give
	// a directory, a mode or an effort, they win over the agent's.
	//
	// To stop a turn's commands, For is called with no model in the settings. Then
	// only the agent's tools are used, even if they come with an error.
	For(ctx context.Context, s event.Settings) (Agent, error)
}

// For returns a, unless the turn belongs to an agent of another name.
func (a Agent) For(_ context.Context, s event.Settings) (Agent, error) {
	if s.Agent != a.name() && s.Agent != "" {
		return a, fmt.Errorf("the turn belongs to the agent %q, and this runtime has only %q", s.Agent, a.name())
	}
	return a, nil
}

func (a *Agent) name() string { return cmp.Or(a.Name, "default") }

func (a *Agent) models() []model.Model { return append([]model.Model{a.Model}, a.Fallback...) }

func (a *Agent) check() error {
	if slices.Contains(a.models(), nil) {
		return errors.New("the agent lacks a model")
	}
	names := map[string]bool{}
	for _, t := range a.Tools {
		switch spec := t.Spec(); {
		case !isToolName(spec.Name):
			return fmt.Errorf("tool %q: a name is up to 64 letters, digits, _ and -, and starts with a letter or _", spec.Name)
		case names[spec.Name]:
			return fmt.Errorf("two tools are named %q", spec.Name)
		case !json.Valid(spec.Schema):
			return fmt.Errorf("tool %q: its schema is not JSON", spec.Name)
		default:
			names[spec.Name] = true
		}
	}
	return nil
}

func isToolName(name string) bool {
	const first = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return name != "" && len(name) <= 64 && strings.Contains(first, name[:1]) && strings.Trim(name, first+"0123456789-") == ""
}

// settle completes the settings that a new turn was asked for, as the log will keep them.
func (a *Agent) settle(s event.Settings) (event.Settings, error) {
	s.Agent, s.Model, s.Fallback = a.name(), a.Model.Name(), nil
	for _, m := range a.Fallback {
		s.Fallback = append(s.Fallback, m.Name())
	}
	mode, err := policy.ParseMode(cmp.Or(s.Mode, string(a.Mode)))
	if err != nil {
		return s, err
	}
	s.Mode = string(mode)
	if s.Effort, err = model.ParseEffort(cmp.Or(s.Effort, a.Effort)); err != nil {
		return s, err
	}
	if s.Dir, err = realDir(cmp.Or(s.Dir, a.Dir)); err != nil {
		return s, fmt.Errorf("working directory: %w", err)
	}
	return s, nil
}

func realDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", dir)
	}
	return filepath.EvalSymlinks(dir)
}
