// Package sandbox describes what a command may reach.
//
// A [Policy] has three dimensions: writes, network and masked paths. The shell
// tools give it to a back end of the operating system that enforces all of it,
// and run nothing if there is none.
package sandbox

import (
	"fmt"
	"strings"
)

// Writes says where commands may write. Both kinds of sandbox leave them a
// temporary directory and caches for builds.
type Writes string

// The kinds of sandbox.
const (
	Off       Writes = "off" // anywhere that the user may; so is the empty value
	Workspace Writes = "workspace"
	ReadOnly  Writes = "read-only"
)

// Network says what commands may connect to.
type Network string

// The kinds of network.
const (
	NetworkOn    Network = "on"    // anything; so is the empty value
	NetworkLocal Network = "local" // this machine's loopback
	NetworkOff   Network = "off"   // nothing outside the sandbox
	NetworkHosts Network = "hosts" // the listed hosts, through a proxy
)

// A Policy bounds commands. Its zero value bounds nothing.
//
// Paths are absolute and free of symbolic links. Where two of them nest, the
// longer one decides: a workspace can lie in a masked directory, and the reverse.
type Policy struct {
	Writes Writes

	Network Network
	// Hosts are those of [NetworkHosts]: a name, *.name or an address, each with an
	// optional :port. DeniedHosts win over them.
	Hosts, DeniedHosts []string

	// Dirs is the workspace: the working directory, then those that were added. In
	// each, .pawl and Git's hooks and config are never writable.
	Dirs []string
	// Masked can be neither read nor written. An entry may be a glob, with ** for any depth.
	Masked []string
	// Protected can be read, even in a masked directory, and not written. An entry may be a glob.
	Protected []string
}

// LimitsWrites reports whether writes are bounded.
func (p Policy) LimitsWrites() bool { return p.Writes != "" && p.Writes != Off }

// LimitsNetwork reports whether the network is bounded.
func (p Policy) LimitsNetwork() bool { return p.Network != "" && p.Network != NetworkOn }

// On reports whether commands run in a sandbox at all. If they do not, Masked and
// Protected bind only the file tools.
func (p Policy) On() bool { return p.LimitsWrites() || p.LimitsNetwork() }

// ParseWrites reads a kind of sandbox in any letter case. The empty name is [Off].
func ParseWrites(name string) (Writes, error) {
	switch w := Writes(strings.ToLower(name)); w {
	case "":
		return Off, nil
	case Off, Workspace, ReadOnly:
		return w, nil
	}
	return "", fmt.Errorf("unknown sandbox %q: use workspace, read-only or off", name)
}

// ParseNetwork reads "on", "local", "off" or hosts with commas between, in any letter case.
// The empty text is [NetworkOn].
func ParseNetwork(text string) (Network, []string, error) {
	text = strings.ToLower(text)
	switch n := Network(text); n {
	case "":
		return NetworkOn, nil, nil
	case NetworkOn, NetworkLocal, NetworkOff:
		return n, nil, nil
	}
	hosts := strings.Split(text, ",")
	for i, host := range hosts {
		hosts[i] = strings.TrimSpace(host)
		// A bare word is more likely a slip of the keyboard than a host.
		name := strings.TrimPrefix(hosts[i], "*.")
		if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") != "" || !strings.ContainsAny(name, ".:") && name != "localhost" {
			return "", nil, fmt.Errorf("unknown network %q: use on, local, off, or hosts such as example.com,*.example.org:443", hosts[i])
		}
	}
	return NetworkHosts, hosts, nil
}

// NetworkText is the inverse of [ParseNetwork].
func (p Policy) NetworkText() string {
	switch {
	case p.Network == NetworkHosts:
		return strings.Join(p.Hosts, ",")
	case !p.LimitsNetwork():
		return string(NetworkOn)
	}
	return string(p.Network)
}
