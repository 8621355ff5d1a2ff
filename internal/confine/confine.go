// Package confine runs a command inside a [sandbox.Policy].
//
// The runtime calls [Choose] to pick a back end that enforces all of the policy, and the
// keeper calls [Spec.Start]. So what a sandbox needs while it runs, such as its
// proxy, lives as long as the command does, whatever becomes of the runtime.
//
// Package layout turns the policy into rules for paths, which each back end spells in its own way.
package confine

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/confine/layout"
	"github.com/pawl-runtime/pawl/sandbox"
)

// A feature is one part of a policy, in the words that a [Report] shows.
type feature string

const (
	// writableWorkspace includes what stays read-only inside it, such as Git's hooks.
	writableWorkspace feature = "workspace writes"
	readOnly          feature = "read-only"
	maskedPaths       feature = "masked paths"
	networkOff        feature = "network off"
	networkLocal      feature = "network local"
	networkHosts      feature = "network hosts"
)

func allFeatures() []feature {
	return []feature{writableWorkspace, readOnly, maskedPaths, networkOff, networkLocal, networkHosts}
}

func needs(p sandbox.Policy) []feature {
	features := []feature{writableWorkspace, maskedPaths}
	if p.Writes == sandbox.ReadOnly {
		features[0] = readOnly
	}
	if p.LimitsNetwork() {
		features = append(features, feature("network "+p.Network))
	}
	return features
}

// abilities are what a probe has found.
type abilities struct {
	features []feature
	bindsFD  bool
}

// A Choice is a back end, with what the keeper must know of it so as not to probe it again.
type Choice struct {
	Name    string
	BindsFD bool // bwrap can bind from a descriptor
}

// A backend is one of the system's ways to confine a process.
type backend struct {
	name    string
	program string // what it executes, if anything
	// probe tries the back end on this machine. It does its work once.
	probe func() (abilities, error)
	start func(*Box, *exec.Cmd) error
}

// lacks says why the back end cannot enforce p, or returns nil.
func (b backend) lacks(p sandbox.Policy) error {
	// One that was found on PATH may have come with the project.
	safe := p.Writes == sandbox.ReadOnly && layout.Contains("/usr", b.program)
	for _, dir := range p.Dirs {
		if b.program != "" && !safe && layout.Contains(dir, b.program) {
			return fmt.Errorf("%s is inside the workspace, where a command could replace it; work in a narrower directory", b.program)
		}
	}
	can, err := b.probe()
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(needs(p), func(f feature) bool { return slices.Contains(can.features, f) })
	if len(missing) > 0 {
		return errors.New("cannot enforce " + strings.Join(words(missing), " or "))
	}
	return nil
}

func words(features []feature) []string {
	var list []string
	for _, f := range features {
		list = append(list, string(f))
	}
	return list
}

// A Report says what one back end can do on this machine.
type Report struct {
	Name     string   `json:"name"`
	Usable   bool     `json:"usable"`
	Problem  string   `json:"problem,omitempty"` // why it is not usable, and the way out
	Enforces []string `json:"enforces,omitempty"`
}

// Backends probes this system's back ends, and lists them in order of preference.
func Backends() []Report {
	var reports []Report
	for _, b := range backends() {
		can, err := b.probe()
		report := Report{Name: b.name, Usable: err == nil, Enforces: words(can.features)}
		if err != nil {
			report.Problem = err.Error()
		}
		reports = append(reports, report)
	}
	return reports
}

// Check names the first back end that enforces all of p. A policy that bounds
// nothing needs none, and gets the empty name.
func Check(p sandbox.Policy) (backend string, err error) {
	if !p.On() {
		return "", nil
	}
	choice, err := Choose(p)
	return choice.Name, err
}

// Choose is [Check] for a command that is about to run.
func Choose(p sandbox.Policy) (Choice, error) { return choose(backends(), p) }

func choose(list []backend, p sandbox.Policy) (Choice, error) {
	var reasons []string
	for _, b := range list {
		err := b.lacks(p)
		if err == nil {
			can, _ := b.probe()
			return Choice{b.name, can.bindsFD}, nil
		}
		reasons = append(reasons, b.name+": "+err.Error())
	}
	return Choice{}, fmt.Errorf("no sandbox on this machine enforces the policy (%s). To run commands without one, pass --sandbox off --network on",
		strings.Join(reasons, "; "))
}
