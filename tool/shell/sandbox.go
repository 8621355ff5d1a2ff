package shell

import (
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
)

// confinement says how the keeper is to enforce the call's sandbox.
func (s *Shell) confinement(call tool.Call) (*confine.Spec, error) {
	return confine.NewSpec(call.Sandbox, call.OutputDir, s.cache)
}

// explain tells the model about the sandbox of a command that seems to have run into it.
func explain(status keeper.Status, output string) string {
	policy := status.Sandbox
	var text string
	if status.Exit != nil && len(status.Exit.Notes) > 0 {
		text = plain.Output(strings.Join(status.Exit.Notes, "; ")) + ". "
	} else if !policy.On() || !seemsBlocked(status, output) {
		return ""
	}
	writes := "anywhere"
	switch policy.Writes {
	case sandbox.Workspace:
		writes = "only in the workspace (but not .pawl, .git/hooks or .git/config) and $TMPDIR"
	case sandbox.ReadOnly:
		writes = "only in $TMPDIR"
	}
	network := policy.NetworkText()
	if policy.Network == sandbox.NetworkHosts {
		network = "limited to " + network
	}
	return "[" + text + "This ran in a sandbox: it may write " + writes + ", some paths are hidden, and the network is " + network +
		". If the sandbox blocked something that the task needs, set unsandboxed to ask the user.]\n"
}

// seemsBlocked is a guess: the system does not say when it refuses something, and programs put it in their own words.
func seemsBlocked(status keeper.Status, output string) bool {
	signs := []string{"read-only file system", "permission denied", "operation not permitted", "device or resource busy", "erofs", "eacces"}
	if status.Sandbox.LimitsNetwork() {
		signs = append(signs, "network is unreachable", "connection refused", "could not resolve", "name resolution", "no such host",
			"couldn't connect", "failed to connect", "enotfound", "eai_again", "enetunreach", "econnrefused", "goproxy=off", "sandbox refused")
	}
	if status.Exit != nil && status.Exit.Code == 0 {
		signs = signs[:1] // the others also turn up in logs and source code that were merely printed
	}
	output = strings.ToLower(output)
	if slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(output, sign) }) {
		return true
	}
	// What is hidden looks as if it were missing.
	return strings.Contains(output, "no such file") && slices.ContainsFunc(status.Sandbox.Masked, func(path string) bool {
		return strings.Contains(output, strings.ToLower(path))
	})
}
