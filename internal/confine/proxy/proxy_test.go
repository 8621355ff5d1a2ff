package proxy

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/reach"
)

// Nothing is looked up or dialled here: the resolver is a table, and only the verdict is asked for.
func TestAHostIsJudgedByItsNameAndThenByItsAddress(t *testing.T) {
	addresses := map[string]string{
		"intranet.example.org": "10.0.0.1", "link.example.org": "169.254.1.1", "mapped.example.org": "::ffff:10.0.0.1",
		"nat64.example.org": "64:ff9b::a00:1", "home.example.org": "127.0.0.1", "localhost": "127.0.0.1",
		"lab.example.org": "10.0.0.2", "10.0.0.2": "10.0.0.2", "alias.example.org": "203.0.113.9", "::1": "::1",
	}
	p := &Proxy{
		allowed: reach.List{"example.com:443", "*.example.org", "10.0.0.2", "localhost:8080", "[::1]:81"},
		denied:  reach.List{"bad.example.org", "ssh.example.org:22", "203.0.113.9"},
		resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if host == "unlisted.example" {
				t.Error("a name that is not allowed was looked up")
			}
			if text, ok := addresses[host]; ok {
				return []netip.Addr{netip.MustParseAddr(text)}, nil
			}
			return []netip.Addr{netip.MustParseAddr("203.0.113.1")}, nil
		},
	}
	for target, allowed := range map[string]bool{
		"example.com:443": true, "EXAMPLE.com.:443": true, "a.b.example.org:80": true, "10.0.0.2:1": true,
		"lab.example.org:80": true, "localhost:8080": true, "[::1]:81": true, "ssh.example.org:443": true,

		"example.com:80": false, "www.example.com:443": false, "example.org:80": false, "notexample.org:80": false,
		"unlisted.example:80": false, "example.com": false, "localhost:8081": false,
		"bad.example.org:80": false, "BAD.example.org.:80": false, "ssh.example.org:022": false, "alias.example.org:80": false,
		"intranet.example.org:80": false, "link.example.org:80": false, "mapped.example.org:80": false,
		"nat64.example.org:80": false, "home.example.org:80": false,
	} {
		addrs, err := p.judge(t.Context(), target)
		if _, refused := errors.AsType[refusal](err); refused == allowed || allowed != (len(addrs) > 0) || refused && !strings.Contains(err.Error(), target) {
			t.Errorf("%s: got %v, %v", target, addrs, err)
		}
	}
}
