// Package mcp gives an agent the tools of Model Context Protocol servers.
//
//	files := mcp.New(mcp.Server{Name: "files", Command: "mcp-server-files"})
//	defer files.Close()
//	tools, err := mcp.Tools(ctx, files)
//
// A server that fails costs only its own tools, and one that died is started
// again by the next call. A call whose answer never came is reported as
// [tool.Result].Lost. A server's questions reach a person through [tool.Ask].
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// A Server says how to reach an MCP server. It has a Command or a URL.
type Server struct {
	// Name is the SERVER of mcp__SERVER__TOOL.
	Name string

	// Command speaks on its standard streams. It runs outside any sandbox, and
	// ends with this process. Env and Dir are as in [os/exec.Cmd].
	Command string
	Args    []string
	Env     []string
	Dir     string

	// URL speaks streamable HTTP, or the older HTTP+SSE if SSE is set.
	URL string
	SSE bool
	// Header is sent to the origin of URL and nowhere else.
	Header http.Header
	// Transport, if set, makes the requests, and can authorize them. An error that
	// is [io/fs.ErrPermission] says that the server did not act on the request.
	Transport http.RoundTripper

	// StartTimeout bounds connecting and listing; the default is 30 seconds.
	// CallTimeout bounds a call's silence; the default is 5 minutes.
	StartTimeout, CallTimeout time.Duration
	// Tools, unless it is nil, holds [path.Match] patterns of the only tools to offer.
	Tools []string
	// TrustHints believes the server that a tool is read-only or idempotent.
	// Otherwise every tool needs approval, and none runs again after a crash.
	TrustHints bool
	// Roots are the absolute paths of the directories that the server is told to work in.
	Roots []string
	// Cache, if set, names a file that keeps the server's [Listing] between processes.
	Cache string
	// Secrets are redacted from its instructions and descriptions, which may quote a key.
	Secrets []string
}

// A Client speaks to one server, for any number of sessions.
type Client struct {
	server Server
	ctx    context.Context // ends with Close
	stop   context.CancelFunc
	work   sync.WaitGroup

	mu      sync.Mutex
	attempt *attempt // the latest
	known   *record  // nil until the cache is read
	stale   bool     // the server has said that its lists changed
	flights map[string]*flight
}

// New returns a client, which connects when it first needs to.
func New(s Server) *Client {
	s.StartTimeout, s.CallTimeout = cmp.Or(s.StartTimeout, 30*time.Second), cmp.Or(s.CallTimeout, 5*time.Minute)
	c := &Client{server: s, flights: map[string]*flight{}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// Close cancels the calls that are in flight, and ends the server's process or session.
func (c *Client) Close() error {
	all := func(*flight) bool { return true }
	c.abandon(all)
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.abandon(all) // any that began meanwhile
	c.work.Wait()
	return nil
}

var errClosed = errors.New("its client is closed")

// blame names the server in an error.
func (c *Client) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("MCP server %s: %w", c.server.Name, err)
}
