package proxy

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// A list holds entries of the form name, *.name or address, each with an optional :port.
type list []string

func (l list) has(host, port string) bool {
	host = canonical(host)
	return slices.ContainsFunc(l, func(entry string) bool {
		name, only := split(entry)
		if only != "" && only != port {
			return false
		}
		if suffix, ok := strings.CutPrefix(name, "*"); ok {
			return strings.HasSuffix(host, suffix)
		}
		return name == host
	})
}

func (l list) hasLoopback() bool {
	return slices.ContainsFunc(l, func(entry string) bool {
		name, _ := split(entry)
		addr, _ := netip.ParseAddr(name)
		return name == "localhost" || addr.IsLoopback()
	})
}

func split(entry string) (name, port string) {
	name, port, err := net.SplitHostPort(entry)
	if err != nil {
		name = strings.Trim(entry, "[]")
	}
	return canonical(name), port
}

// canonical gives each host one spelling.
func canonical(host string) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().WithZone("").String()
	}
	return strings.TrimRight(strings.ToLower(host), ".")
}

// isPublic reports whether addr lies beyond this machine and the networks around it.
func isPublic(addr netip.Addr) bool {
	// "This network", carriers' shared addresses, protocol assignments, and IPv4 addresses in IPv6 clothing.
	special := []string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "::/96", "64:ff9b:1::/48", "2002::/16"}
	if bytes := addr.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(addr) {
		addr = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!slices.ContainsFunc(special, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) })
}
