package server

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// quiet is how long all connections must have been without a request before they are closed under their clients.
// One that has long been idle is no safer: a client that is told to close another turns to it next.
const quiet = 300 * time.Millisecond

// connections lets a server stop without dropping a request. [http.Server.Shutdown] would drop
// one that is on its way, on a connection that is idle or has only just been accepted.
type connections struct {
	draining atomic.Bool

	mu      sync.Mutex
	active  map[net.Conn]bool // false while it is open and has no request
	changed time.Time
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.active == nil {
		c.active = map[net.Conn]bool{}
	}
	c.changed = time.Now()
	if state == http.StateClosed || state == http.StateHijacked {
		delete(c.active, conn)
	} else {
		c.active[conn] = state == http.StateActive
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

// drain waits until the connections are closed or quiet, or until patience is up.
func (c *connections) drain(patience time.Duration) {
	c.draining.Store(true)
	for deadline := time.Now().Add(patience); c.busy() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

func (c *connections) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, active := range c.active {
		if active || time.Since(c.changed) < quiet {
			return true
		}
	}
	return false
}
