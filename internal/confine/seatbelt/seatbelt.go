// Package seatbelt writes profiles for the sandbox of macOS. It only makes text, so it is tested everywhere.
package seatbelt

import (
	"fmt"
	"strings"

	"github.com/pawl-runtime/pawl/internal/confine/layout"
	"github.com/pawl-runtime/pawl/sandbox"
)

// base is what any program needs. Of the system's services it lets through only
// those that look up users and keep logs: others would start programs outside the sandbox.
const base = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd"))
(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
`

const (
	certificates = `(allow mach-lookup (global-name "com.apple.trustd.agent"))`
	anyNetwork   = `(allow network* system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration"))`
	localNetwork = `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))`
)

// A Profile is a policy and its layout.
type Profile struct {
	Policy    sandbox.Policy
	Rules     []layout.Rule
	Pins      []string // directories that must keep their names
	Temp      string   // where named sockets work whatever the network
	ProxyPort int
}

// Args returns the arguments of sandbox-exec that come before the command. Paths
// are parameters, so no file's name can be read as a part of the profile.
func (p Profile) Args() []string {
	var args []string
	param := func(path string) string {
		name := fmt.Sprintf("P%d", len(args)/2)
		args = append(args, "-D", name+"="+path)
		return fmt.Sprintf("(param %q)", name)
	}
	var text strings.Builder
	line := func(format string, values ...any) { fmt.Fprintf(&text, format+"\n", values...) }
	text.WriteString(base)

	// The last rule that matches decides, and the layout has longer paths later.
	if !p.Policy.LimitsWrites() {
		line("(allow file-write*)")
	}
	// Metadata stays readable, or no path that leads through a masked directory could be resolved.
	const read = "file-read-data file-read-xattr"
	for _, rule := range p.Rules {
		switch path := param(rule.Path); rule.Access {
		case layout.Write:
			line("(allow %s file-write* (subpath %s))", read, path)
		case layout.Read:
			line("(allow %s (subpath %s))", read, path)
			line("(deny file-write* (subpath %s))", path)
		case layout.None:
			line("(deny %s file-write* (subpath %s))", read, path)
		}
	}
	for _, dir := range p.Pins {
		line("(deny file-write-unlink (literal %s))", param(dir))
	}

	switch {
	case !p.Policy.LimitsNetwork():
		line("%s\n%s", anyNetwork, certificates)
	case p.Policy.Network == sandbox.NetworkLocal:
		line("%s", localNetwork)
	case p.Policy.Network == sandbox.NetworkHosts:
		line("(allow network-outbound (remote tcp \"localhost:%d\"))\n%s", p.ProxyPort, certificates)
	}
	if p.Policy.LimitsNetwork() && p.Temp != "" {
		line("(allow system-socket (socket-domain AF_UNIX))\n(allow network-bind network-outbound (subpath %s))", param(p.Temp))
	}
	return append(args, "-p", text.String(), "--")
}
