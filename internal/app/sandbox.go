package app

import (
	"cmp"
	"strings"

	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/sandbox"
)

// Sandboxes says what each back end enforces on this machine, or why it cannot be used.
func Sandboxes() (lines []string) {
	for _, r := range confine.Backends() {
		if r.Usable {
			lines = append(lines, r.Name+" enforces: "+strings.Join(r.Enforces, "; "))
		} else {
			lines = append(lines, r.Name+" cannot be used: "+r.Problem)
		}
	}
	return lines
}

// Enforcer names the back end that enforces a sandbox on this machine. One that bounds nothing needs none.
func Enforcer(writes, network string) (backend string, err error) {
	var p sandbox.Policy
	var errWrites, errNetwork error
	p.Writes, errWrites = sandbox.ParseWrites(writes)
	p.Network, p.Hosts, errNetwork = sandbox.ParseNetwork(network)
	if err := cmp.Or(errWrites, errNetwork); err != nil {
		return "", err
	}
	if p.On() {
		p.Masked = credentials() // as a turn's has
	}
	return confine.Check(p)
}
