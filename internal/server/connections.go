package server

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// quiet is how long a connection must have been without a request before it is closed under its client.
const quiet = 300 * time.Millisecond

// connections lets a server stop without dropping a request. [http.Server.Shutdown] would drop
// one that is on its way, on a connection that is idle or has only just been accepted.
type connections struct {
	draining atomic.Bool

	mu   sync.Mutex
	idle map[net.Conn]time.Time // since when; zero while it has a request
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle == nil {
		c.idle = map[net.Conn]time.Time{}
	}
	switch state {
	case http.StateNew, http.StateIdle:
		c.idle[conn] = time.Now()
	case http.StateActive:
		c.idle[conn] = time.Time{}
	default:
		delete(c.idle, conn)
	}
}

// closing tells each client that is still asking to make its next request on a new connection.
func (c *connections) closing(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.draining.Load() {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

// drain waits until each connection is closed or quiet, or until patience is up.
func (c *connections) drain(patience time.Duration) {
	c.draining.Store(true)
	for deadline := time.Now().Add(patience); c.busy() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

func (c *connections) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, since := range c.idle {
		if since.IsZero() || time.Since(since) < quiet {
			return true
		}
	}
	return false
}
