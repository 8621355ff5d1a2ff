package pawl

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
)

// settle completes the settings that a new turn was asked for, as the log will keep
// them. What they leave open of the policy is as it was in the session's turn before.
func (a *Agent) settle(s, before event.Settings) (event.Settings, error) {
	s.Agent, s.Fallback = a.name(), nil
	if a.Model != nil {
		s.Model = a.Model.Name()
	}
	for _, m := range a.Fallback {
		s.Fallback = append(s.Fallback, m.Name())
	}
	mode, errMode := policy.ParseMode(cmp.Or(s.Mode, before.Mode, string(a.Mode)))
	writes, errWrites := sandbox.ParseWrites(cmp.Or(s.Sandbox, before.Sandbox, string(a.Sandbox.Writes)))
	network, hosts, errNetwork := sandbox.ParseNetwork(cmp.Or(s.Network, before.Network, a.Sandbox.NetworkText()))
	effort, errEffort := model.ParseEffort(cmp.Or(s.Effort, a.Effort))
	s.Limits, s.Strict = cmp.Or(s.Limits, a.Limits), s.Strict || a.Strict
	if err := errors.Join(errMode, errWrites, errNetwork, errEffort, checkLimits(s.Limits), checkSchema(s.Schema)); err != nil {
		return s, err
	}
	s.Mode, s.Sandbox, s.Effort = string(mode), string(writes), effort
	s.Network = sandbox.Policy{Network: network, Hosts: hosts}.NetworkText()
	s.Masked, s.Owner = union(before.Masked, s.Masked), cmp.Or(before.Owner, s.Owner)

	var err error
	if s.Dir, err = realDir(cmp.Or(s.Dir, a.Dir)); err != nil {
		return s, fmt.Errorf("working directory: %w", err)
	}
	added := slices.Concat(s.AddDirs, a.Sandbox.Dirs)
	for i := range added {
		if added[i], err = realDir(added[i]); err != nil {
			return s, fmt.Errorf("added directory: %w", err)
		}
	}
	s.AddDirs = union(before.AddDirs, added)
	return s, nil
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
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

func workspace(s event.Settings) []string { return append([]string{s.Dir}, s.AddDirs...) }
