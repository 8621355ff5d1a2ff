package pgtest

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// A Wire lies between a client and its database, to count and to break what passes.
type Wire struct {
	// URL is the database's, through the wire.
	URL string

	listener net.Listener
	frozen   sync.RWMutex
	lose     atomic.Pointer[string]
	trips    atomic.Int64

	mu    sync.Mutex
	conns []net.Conn
	cut   bool
}

// NewWire returns one that is cut when the test ends.
func NewWire(t testing.TB, database string) *Wire {
	t.Helper()
	u, err := url.Parse(database)
	if err != nil {
		t.Fatal(err)
	}
	w, target := &Wire{}, u.Host
	if w.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		t.Fatal(err)
	}
	u.Host = w.listener.Addr().String()
	w.URL = u.String()
	var all sync.WaitGroup
	t.Cleanup(func() { w.Cut(); all.Wait() })
	all.Go(func() {
		for client, err := w.listener.Accept(); err == nil; client, err = w.listener.Accept() {
			server, err := net.Dial("tcp", target)
			if err != nil || !w.keep(client, server) {
				_ = client.Close()
				continue
			}
			var asked atomic.Bool
			all.Go(func() { w.pass(client, server, func([]byte) bool { asked.Store(true); return true }) })
			all.Go(func() {
				w.pass(server, client, func(answer []byte) bool { return w.answer(answer, asked.Swap(false)) })
			})
		}
	})
	return w
}

func (w *Wire) keep(client, server net.Conn) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.conns = append(w.conns, client, server)
	if w.cut {
		_ = server.Close()
	}
	return !w.cut
}

func (w *Wire) pass(from, to net.Conn, lets func([]byte) bool) {
	defer from.Close()
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		w.frozen.RLock()
		passes := err == nil && lets(buffer[:n])
		w.frozen.RUnlock()
		if !passes {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (w *Wire) answer(answer []byte, asked bool) bool {
	if asked {
		w.trips.Add(1)
	}
	tag := w.lose.Load()
	return tag == nil || !bytes.Contains(answer, []byte(*tag)) || !w.lose.CompareAndSwap(tag, nil)
}

// RoundTrips counts the times that a client said something and the database answered, on all connections.
func (w *Wire) RoundTrips() int64 { return w.trips.Load() }

// Cut closes all connections for good, as the death of the client would.
func (w *Wire) Cut() {
	_ = w.listener.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.conns {
		_ = conn.Close()
	}
	w.cut = true
}

// Freeze lets nothing pass, not even the end of a connection, as a partition would.
func (w *Wire) Freeze() (thaw func()) {
	w.frozen.Lock()
	return w.frozen.Unlock
}

// LoseAnswerTo breaks the connection that next says a command, such as COMMIT, is done. lost reports whether it has.
func (w *Wire) LoseAnswerTo(command string) (lost func() bool) {
	w.lose.Store(&command)
	return func() bool { return w.lose.Load() == nil }
}
