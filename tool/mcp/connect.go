package mcp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl/internal/buildinfo"
	"github.com/pawl-runtime/pawl/internal/redact"
)

const (
	// handshakeVersion is the last version of the protocol that begins with initialize.
	handshakeVersion = "2025-11-25"
	// probeTimeout is how long a program may ignore server/discover before it is taken to be older than that.
	probeTimeout = 5 * time.Second
)

// An attempt is one go at having a connection and a fresh listing. All who need them share it.
type attempt struct {
	began time.Time
	done  chan struct{}
	// explain adds what the transport knows to a failure. The client's lock guards it.
	explain func(error) error

	// These are set once it is done.
	ended time.Time
	conn  *conn
	err   error
}

// A conn is a session with the server.
type conn struct {
	*sdk.ClientSession
	// explain adds what the transport knows to a failure.
	explain func(error) error
	// ctx ends with the session, and drop ends both.
	ctx  context.Context
	drop context.CancelFunc
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// begin returns the attempt that is under way or has succeeded, or else starts
// one. A failure stands for as long as rest.
func (c *Client) begin(rest time.Duration) *attempt {
	c.mu.Lock()
	defer c.mu.Unlock()
	var live *conn
	switch last := c.attempt; {
	case last == nil:
	case !isClosed(last.done), last.err != nil && time.Since(last.ended) < rest:
		return last
	case last.err == nil && last.conn.ctx.Err() == nil:
		if live = last.conn; !c.stale {
			return last
		}
	}
	a := &attempt{began: time.Now(), done: make(chan struct{}), explain: redact.URL}
	if c.attempt, c.stale = a, false; c.ctx.Err() != nil {
		a.err = errClosed
		close(a.done)
		return a
	}
	c.work.Go(func() {
		defer close(a.done)
		a.conn, a.err = c.establish(live)
		a.ended = time.Now()
	})
	return a
}

// connect waits for a connection.
func (c *Client) connect(ctx context.Context) (*conn, error) {
	a := c.begin(0)
	select {
	case <-a.done:
		return a.conn, a.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// establish lists what the server has, on a new connection unless one is live.
func (c *Client) establish(live *conn) (*conn, error) {
	ctx, cancel := context.WithTimeout(c.ctx, c.server.StartTimeout)
	defer cancel()
	if live != nil {
		if listing, err := c.list(ctx, live); err == nil { // or else the old one serves
			c.remember(func(r *record) { r.Listing = &listing })
		}
		return live, nil
	}
	began := time.Now()
	cn, died, err := c.dial(ctx, "")
	if died { // some older servers do, of the probe for a newer protocol
		cn, _, err = c.dial(ctx, handshakeVersion)
	}
	var listing Listing
	if err == nil {
		if listing, err = c.list(ctx, cn); err != nil {
			err = cn.explain(c.late(ctx, err))
			cn.drop()
		}
	}
	c.remember(func(r *record) {
		switch took := time.Since(began); {
		case err == nil:
			*r = record{Listing: &listing, Slow: took > shortWait}
		case c.ctx.Err() == nil:
			r.Failed, r.Slow = true, took > shortWait
		case took > longWait:
			r.Slow = true
		}
	})
	return cn, err
}

func (c *Client) late(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("it did not start within %v", c.server.StartTimeout)
	}
	return err
}

// dial opens a session, and reports whether a program started and then ended during the handshake.
func (c *Client) dial(ctx context.Context, version string) (_ *conn, died bool, err error) {
	cn := &conn{}
	cn.ctx, cn.drop = context.WithCancel(c.ctx)
	var transport sdk.Transport
	release, advise := func() {}, func(err error) error { return err }
	if c.server.URL != "" {
		if c.server.SSE {
			version = handshakeVersion
		}
		var t *courier
		if t, err = c.overHTTP(cn); err == nil {
			transport, cn.explain, advise = t.transport(), t.explain, t.advise
		}
	} else {
		var p *pipes
		if p, err = c.overPipes(); err == nil {
			transport, cn.explain, release = p, p.Explain, func() { _ = p.Close() }
			c.mu.Lock()
			c.attempt.explain = p.Explain
			c.mu.Unlock()
			defer func() { died = err != nil && p.ended.Load() && ctx.Err() == nil }()
		}
	}
	if err != nil {
		cn.drop()
		return nil, false, err
	}
	// The SDK waits for some things whatever becomes of ctx. Cutting the transport ends those too.
	stop := context.AfterFunc(ctx, cn.drop)
	client := c.newSDKClient()
	var probeErr error
	client.AddSendingMiddleware(c.probing(&probeErr))
	cn.ClientSession, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if stop(); err != nil {
		cn.drop()
		if release(); errors.Is(probeErr, fs.ErrPermission) {
			err = probeErr // the SDK went on to the handshake, which a newer server refuses for another reason
		}
		return nil, false, advise(cn.explain(c.late(ctx, err)))
	}
	c.work.Go(func() { _ = cn.Wait(); cn.drop() })
	c.work.Go(func() { <-cn.ctx.Done(); release(); _ = cn.Close() })
	return cn, false, nil
}

// probing bounds the probe for a newer protocol, and keeps its failure.
func (c *Client) probing(failure *error) sdk.Middleware {
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (result sdk.Result, err error) {
			if method != "server/discover" {
				return next(ctx, method, req)
			}
			if c.server.URL == "" {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, min(probeTimeout, c.server.StartTimeout/2))
				defer cancel()
			}
			result, *failure = next(ctx, method, req)
			return result, *failure
		}
	}
}

func (c *Client) newSDKClient() *sdk.Client {
	changed := func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.stale = true
	}
	return c.withRoots(&sdk.Implementation{Name: "pawl", Version: buildinfo.Version()}, &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{
			Elicitation: &sdk.ElicitationCapabilities{Form: &sdk.FormElicitationCapabilities{}, URL: &sdk.URLElicitationCapabilities{}},
		},
		MultiRoundTrip:              &sdk.MultiRoundTripOptions{Disabled: true}, // the rounds go through the log
		ElicitationHandler:          c.onElicitation,
		ProgressNotificationHandler: c.onProgress,
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { changed() },
		PromptListChangedHandler:    func(context.Context, *sdk.PromptListChangedRequest) { changed() },
	})
}
