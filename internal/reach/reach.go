// Package reach says whether a host is on a list, and whether an address is public.
package reach

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/sandbox"
)

// A List holds entries of the form name, *.name or address, each with an
// optional :port, and ranges of addresses such as 10.0.0.0/8.
type List []string

// Has reports whether an entry covers host, which is a name or an address, at port.
func (l List) Has(host, port string) bool {
	host = Canonical(host)
	addr, _ := netip.ParseAddr(host)
	return slices.ContainsFunc(l, func(entry string) bool {
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			return prefix.Contains(addr)
		}
		name, only := Split(entry)
		if only != "" && only != port {
			return false
		}
		if suffix, ok := strings.CutPrefix(name, "*"); ok {
			return strings.HasSuffix(host, suffix)
		}
		return name == host || name == "localhost" && addr.IsLoopback()
	})
}

// Check returns an error for the first entry that could cover nothing.
func (l List) Check() error {
	for _, entry := range l {
		name, port := Split(entry)
		_, notRange := netip.ParsePrefix(entry)
		if notRange != nil && (name != "*" && !IsWellFormed(strings.TrimPrefix(name, "*.")) || strings.Trim(port, "0123456789") != "") {
			return fmt.Errorf("%q is no host: write localhost:3000, *.example.com, an address, or a range such as 10.0.0.0/8", entry)
		}
	}
	return nil
}

// Split returns the canonical name in host, and its port if it has one.
func Split(host string) (name, port string) {
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name = strings.Trim(host, "[]")
	}
	return Canonical(name), port
}

// Canonical gives each host one spelling.
func Canonical(host string) string {
	host = strings.TrimRight(strings.ToLower(host), ".")
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().WithZone("").String()
	}
	return host
}

// IsWellFormed reports whether a canonical host is an address or a name in ASCII.
// A name does not end in a number: some resolvers take 0x7f.1 for an address.
func IsWellFormed(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	last := host[strings.LastIndex(host, ".")+1:]
	return strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == "" &&
		strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
}

// Within reports whether a command that p bounds could connect to host, which may have a port.
func Within(p sandbox.Policy, host string) bool {
	switch name, port := Split(host); p.Network {
	case sandbox.NetworkLocal:
		return List{"localhost"}.Has(name, port)
	case sandbox.NetworkHosts:
		return List(p.Hosts).Has(name, port)
	}
	return !p.LimitsNetwork()
}

// IsPublic reports whether addr lies beyond this machine and the networks around it.
func IsPublic(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if bytes := addr.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(addr) { // NAT64
		addr = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	special := []string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "240.0.0.0/4", // "this network", carriers, protocols, reserved
		"168.63.129.16/32",       // Azure's host agent
		"2001::/32", "2002::/16", // Teredo and 6to4, which wrap an IPv4 address
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && (addr.Is4() || netip.MustParsePrefix("2000::/3").Contains(addr)) &&
		!slices.ContainsFunc(special, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) })
}
