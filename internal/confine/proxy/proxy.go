// Package proxy is an HTTP proxy that reaches only listed hosts. It is a sandbox's one way out.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/confine/splice"

	"github.com/pawl-runtime/pawl/internal/reach"
)

const (
	maxRefusals = 5
	dialTimeout = 10 * time.Second
)

// A Proxy serves plain requests and CONNECT.
type Proxy struct {
	allowed, denied reach.List
	resolve         func(ctx context.Context, network, host string) ([]netip.Addr, error)

	address string
	server  http.Server
	ctx     context.Context
	stop    context.CancelFunc
	serving sync.WaitGroup

	mu       sync.Mutex
	refusals []string
}

// A refusal is a connection that the lists do not allow.
type refusal struct{ host, why string }

func (r refusal) Error() string {
	return fmt.Sprintf("the sandbox refused a connection to %.300s: %s", r.host, r.why)
}

// Serve starts a proxy on listener. A denied host wins over an allowed one.
func Serve(listener net.Listener, allowed, denied []string) *Proxy {
	p := &Proxy{allowed: allowed, denied: denied, resolve: net.DefaultResolver.LookupNetIP, address: listener.Addr().String()}
	p.ctx, p.stop = context.WithCancel(context.Background())
	quiet := log.New(io.Discard, "", 0)
	plain := &httputil.ReverseProxy{
		// The Host header follows the URL, so that it cannot name another site on the same server.
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.Host, r.Out.URL.RawQuery = "", r.In.URL.RawQuery },
		Transport:    &http.Transport{DialContext: p.dial, DisableKeepAlives: true, DisableCompression: true},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(w, err) },
		ErrorLog:     quiet,
	}
	p.server.ErrorLog = quiet
	p.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			p.tunnel(w, r)
		} else {
			plain.ServeHTTP(w, r)
		}
	})
	p.serving.Go(func() { _ = p.server.Serve(listener) })
	return p
}

// Env returns the variables that send programs to the proxy.
func (p *Proxy) Env() []string {
	direct := "localhost,127.0.0.1,::1" // the sandbox's own loopback
	if slices.ContainsFunc(p.allowed, isLoopback) {
		direct = ""
	}
	env := []string{"NO_PROXY=" + direct, "no_proxy=" + direct, "NODE_USE_ENV_PROXY=1"}
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"} {
		env = append(env, name+"=http://"+p.address)
	}
	return env
}

// Refusals describes the first few connections that were refused. Most clients do not show the proxy's answer.
func (p *Proxy) Refusals() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refusals)
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	p.stop()
	_ = p.server.Close()
	p.serving.Wait()
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	server, err := p.dial(p.ctx, "tcp", r.Host)
	if err != nil {
		p.fail(w, err)
		return
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = server.Close()
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	splice.Join(p.ctx, buffered.Reader, client, server)
}

func (p *Proxy) fail(w http.ResponseWriter, err error) {
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	p.mu.Lock()
	if len(p.refusals) < maxRefusals && !slices.Contains(p.refusals, refused.Error()) {
		p.refusals = append(p.refusals, refused.Error())
	}
	p.mu.Unlock()
	http.Error(w, refused.Error(), http.StatusForbidden)
}

// dial connects to the very address that was judged, so a name cannot change its meaning in between.
func (p *Proxy) dial(ctx context.Context, network, target string) (conn net.Conn, err error) {
	addrs, err := p.judge(ctx, target)
	for _, addr := range addrs {
		if conn, err = (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, addr.String()); err == nil {
			break
		}
	}
	return conn, err
}

// judge returns the addresses at which target may be reached. A name that is not
// allowed is not even looked up, since the question would carry it out.
func (p *Proxy) judge(ctx context.Context, target string) (addrs []netip.AddrPort, err error) {
	host, port, _ := net.SplitHostPort(target)
	number, err := strconv.ParseUint(port, 10, 16)
	port = strconv.FormatUint(number, 10)
	switch {
	case err != nil:
		return nil, refusal{target, "it is not a host and a port"}
	case p.denied.Has(host, port):
		return nil, refusal{target, "a rule denies it"}
	case !p.allowed.Has(host, port):
		return nil, refusal{target, "it is not among the allowed hosts"}
	}
	found, err := p.resolve(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	for _, addr := range found {
		addr = addr.Unmap()
		if !p.denied.Has(addr.String(), port) && (reach.IsPublic(addr) || p.allowed.Has(addr.String(), port)) {
			addrs = append(addrs, netip.AddrPortFrom(addr, uint16(number)))
		}
	}
	if len(addrs) == 0 {
		return nil, refusal{target, "it leads to an address that is denied, or private and not listed"}
	}
	return addrs, nil
}

func isLoopback(entry string) bool {
	name, _ := reach.Split(entry)
	addr, _ := netip.ParseAddr(name)
	return name == "localhost" || addr.IsLoopback()
}
