// Package splice passes bytes between two connections.
package splice

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// linger is how long bytes that are on their way may take, once the sandbox has ended.
const linger = 100 * time.Millisecond

// Join copies both ways until both have ended or ctx has, and closes the
// connections. It reads the client through from, which may hold bytes that were read ahead.
func Join(ctx context.Context, from io.Reader, client, server net.Conn) {
	defer client.Close()
	defer server.Close()
	defer context.AfterFunc(ctx, func() {
		_ = client.SetDeadline(time.Now().Add(linger))
		_ = server.SetDeadline(time.Now().Add(linger))
	})()
	pass := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}
	var back sync.WaitGroup
	back.Go(func() { pass(client, server) })
	pass(server, from)
	back.Wait()
}
