package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/net/idna"

	"github.com/pawl-runtime/pawl/internal/reach"
)

const maxURL = 8 << 10

// parseURL gives the host its one spelling, so that the policy judges the very name that is dialled.
func parseURL(text string) (*url.URL, error) {
	if len(text) > maxURL {
		return nil, fmt.Errorf("a URL may have at most %d bytes", maxURL)
	}
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, fmt.Errorf("%.200q is no URL that starts with http:// or https://", text)
	case u.User != nil:
		return nil, errors.New("a URL with a user name or a password is refused")
	}
	name := u.Hostname()
	if ascii, err := idna.Lookup.ToASCII(name); err == nil {
		name = ascii
	}
	if name = reach.Canonical(name); !reach.IsWellFormed(name) || strings.HasPrefix(u.Port(), "0") {
		return nil, fmt.Errorf("%.200q is not the usual spelling of a host", u.Host)
	}
	u.Host, u.Fragment = strings.TrimSuffix(net.JoinHostPort(name, u.Port()), ":"), ""
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, nil
}

func portOf(u *url.URL) string {
	if u.Scheme == "http" {
		return cmp.Or(u.Port(), "80")
	}
	return cmp.Or(u.Port(), "443")
}

func hostOf(u *url.URL) string { return net.JoinHostPort(u.Hostname(), portOf(u)) }

// A guard makes requests, and keeps them from addresses that are private or denied.
type guard struct {
	private, denied reach.List
	proxy           func(*http.Request) (*url.URL, error)
	resolve         func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// A refusal is the guard's own error, as opposed to the network's.
type refusal struct{ error }

func refusePrivate(what string) error {
	return refusal{fmt.Errorf("%s is a private address, which only the user can allow (allow_private under [web])", what)}
}

func refuseDenied(what string) error {
	return refusal{fmt.Errorf("a rule denies connecting to %s", what)}
}

// checkName refuses what shows without a lookup.
func (g guard) checkName(u *url.URL) error {
	name := u.Hostname()
	if addr, err := netip.ParseAddr(name); err == nil {
		return g.checkAddress(u, addr)
	}
	if g.denied.Has(name, portOf(u)) {
		return refuseDenied(name)
	}
	local := reach.List{"localhost", "*.localhost"}.Has(name, "")
	if local && g.checkAddress(u, netip.IPv6Loopback()) != nil && g.checkAddress(u, netip.AddrFrom4([4]byte{127, 0, 0, 1})) != nil {
		return refusePrivate(name)
	}
	return nil
}

// checkAddress judges an address that u's host stands for.
func (g guard) checkAddress(u *url.URL, addr netip.Addr) error {
	switch port := portOf(u); {
	case g.denied.Has(addr.String(), port):
		return refuseDenied(addr.String())
	case !reach.IsPublic(addr) && !g.private.Has(u.Hostname(), port) && !g.private.Has(addr.String(), port):
		return refusePrivate(addr.String())
	}
	return nil
}

// checkProxied judges a host that a proxy will look up and dial. Behind a proxy
// public names often do not resolve, so only one that looks internal is refused for that.
func (g guard) checkProxied(ctx context.Context, u *url.URL) error {
	name := u.Hostname()
	addrs, err := g.resolve(ctx, "ip", name)
	internal := !strings.Contains(name, ".") || reach.List{"*.internal", "*.local", "*.localhost", "*.home.arpa"}.Has(name, "")
	if err != nil && internal && !g.private.Has(name, portOf(u)) {
		return refusePrivate(name)
	}
	if i := slices.IndexFunc(addrs, func(addr netip.Addr) bool { return g.checkAddress(u, addr) != nil }); i >= 0 {
		return g.checkAddress(u, addrs[i].Unmap())
	}
	return nil
}

// get makes one request on a connection of its own, and follows no redirect.
func (g guard) get(ctx context.Context, u *url.URL) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err = cmp.Or(err, g.checkName(u)); err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", userAgent)
	req.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	proxy, err := g.proxy(req)
	if err != nil {
		return nil, errors.New("HTTPS_PROXY or HTTP_PROXY is no URL") // its text may hold a password
	}
	var dialer net.Dialer
	if proxy == nil {
		// This sees the socket's own address, so no answer of a name server can come between check and use.
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			to, err := netip.ParseAddrPort(address)
			return cmp.Or(err, g.checkAddress(u, to.Addr()))
		}
	} else if err := g.checkProxied(ctx, u); err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyURL(proxy), DialContext: dialer.DialContext,
		ForceAttemptHTTP2: true, DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaders,
	}
	resp, err := transport.RoundTrip(req)
	if refused, ok := errors.AsType[refusal](err); ok {
		return nil, refused
	}
	return resp, err
}
