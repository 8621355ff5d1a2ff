package provider

import (
	"net/http"
	"net/url"
	"sync"

	"github.com/pawl-runtime/pawl/internal/wire"
)

// A Pool lets turns share their connections, so that each is spared a handshake
// and leaves none open behind it. Its zero value is ready, and a nil one shares nothing.
type Pool struct {
	mu      sync.Mutex
	clients map[string]*http.Client // by proxy
}

// client takes the proxy of a valid entry, or "" for that of the environment.
func (p *Pool) client(proxy string) *http.Client {
	if p == nil {
		p = &Pool{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clients == nil {
		p.clients = map[string]*http.Client{}
	}
	if p.clients[proxy] == nil {
		through := http.ProxyFromEnvironment
		if u, _ := url.Parse(proxy); proxy != "" {
			through = http.ProxyURL(u)
		}
		p.clients[proxy] = &http.Client{Transport: wire.NewTransport(through)}
	}
	return p.clients[proxy]
}

// Close closes the connections that are idle.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.clients {
		c.CloseIdleConnections()
	}
}
