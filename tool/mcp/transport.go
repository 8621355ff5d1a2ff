package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl/internal/tether"
)

const maxMessage = 16 << 20

// A fate is what a transport knows of a request. The SDK's errors do not say
// whether the server got it, and only one that it did not get may be sent again.
type fate int32

const (
	unsent    fate = iota // it never left, or the session is gone
	refused               // it was turned away at the door
	delivered             // it may have been acted on
)

// A receipt travels in a request's context.
type receipt struct {
	fate atomic.Int32
	// written is signalled after each message, which includes the request's cancellation.
	written chan struct{}
}

type receiptKey struct{}

func sign(ctx context.Context, f fate) {
	if r, ok := ctx.Value(receiptKey{}).(*receipt); ok {
		r.fate.Store(max(r.fate.Load(), int32(f)))
		select {
		case r.written <- struct{}{}:
		default:
		}
	}
}

// pipes is the stdio transport. The SDK's own gives up at the first line that is no message.
type pipes struct {
	*tether.Process
	lines   *bufio.Scanner
	spoke   bool // it has sent a message
	writing sync.Mutex
	ended   atomic.Bool
}

func (c *Client) overPipes() (*pipes, error) {
	cmd := exec.Command(c.server.Command, c.server.Args...)
	cmd.Env, cmd.Dir = c.server.Env, c.server.Dir
	if _, err := os.Stat(cmp.Or(cmd.Dir, ".")); err != nil { // which exec would blame on the program
		return nil, fmt.Errorf("its working directory: %w", err)
	}
	process, err := tether.Start(cmd)
	if err != nil {
		return nil, err
	}
	p := &pipes{Process: process, lines: bufio.NewScanner(process.Stdout)}
	p.lines.Buffer(nil, maxMessage)
	return p, nil
}

func (p *pipes) Connect(context.Context) (sdk.Connection, error) { return p, nil }

func (p *pipes) SessionID() string { return "" }

func (p *pipes) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		i := bytes.IndexByte(p.lines.Bytes(), '{')
		if i < 0 {
			continue
		}
		// The first reply may follow a banner that lacks its line end. Later, such a line is a log that quotes a message.
		message, err := jsonrpc.DecodeMessage(bytes.Clone(p.lines.Bytes()[i:]))
		_, isReply := message.(*jsonrpc.Response)
		if err == nil && (isReply && !p.spoke || len(bytes.TrimSpace(p.lines.Bytes()[:i])) == 0) {
			p.spoke = true
			return message, nil
		}
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("it sent a message of over %d MiB", maxMessage>>20)
	}
	p.ended.Store(true)
	return nil, io.EOF
}

func (p *pipes) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	// A server that has stopped reading must not hold up a cancel. Half a line would spoil the stream anyway.
	written := make(chan struct{})
	defer close(written)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-written:
		case <-time.After(farewell):
			_ = p.Stdin.Close()
		}
	})()
	if _, err = p.Stdin.Write(append(line, '\n')); err == nil {
		sign(ctx, delivered)
	}
	return err
}

func (c *Client) overHTTP(cn *conn) (sdk.Transport, error) {
	origin, err := url.Parse(c.server.URL)
	if err != nil {
		return nil, withoutURL(err)
	}
	client := &http.Client{Transport: &courier{
		next: cmp.Or(c.server.Transport, http.DefaultTransport), origin: origin, header: c.server.Header, session: cn.ctx,
	}}
	if c.server.SSE {
		return &sdk.SSEClientTransport{Endpoint: c.server.URL, HTTPClient: client, MaxEventSize: maxMessage}, nil
	}
	return &sdk.StreamableClientTransport{Endpoint: c.server.URL, HTTPClient: client, MaxEventSize: maxMessage, MaxRetries: 2}, nil
}

// withoutURL keeps the cause of a failed request. Its address may hold a key.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// A courier makes the HTTP requests of one session.
type courier struct {
	next    http.RoundTripper
	origin  *url.URL
	header  http.Header
	session context.Context
}

func (t *courier) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	// A request outlives its session by just enough to say goodbye.
	stop := context.AfterFunc(t.session, func() { time.AfterFunc(2*farewell, cancel) })
	end := func() { stop(); cancel() }

	req = req.Clone(ctx)
	if req.URL.Scheme == t.origin.Scheme && strings.EqualFold(req.URL.Host, t.origin.Host) {
		maps.Copy(req.Header, t.header)
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		if dial, ok := errors.AsType[*net.OpError](err); errors.Is(err, fs.ErrPermission) {
			sign(ctx, refused)
		} else if !ok || dial.Op != "dial" {
			sign(ctx, delivered)
		}
		end()
		return nil, err
	}
	switch status := resp.StatusCode; {
	case status/100 == 3: // the request that follows decides
	case req.Header.Get("Mcp-Session-Id") != "" && (status == http.StatusNotFound || status == http.StatusBadRequest):
		sign(ctx, unsent)
	case status/100 == 4:
		sign(ctx, refused)
	default:
		sign(ctx, delivered)
	}
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") || resp.StatusCode/100 != 2 {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
	}
	resp.Body = body{resp.Body, end}
	return resp, nil
}

type body struct {
	io.ReadCloser
	end func()
}

func (b body) Close() error {
	defer b.end()
	return b.ReadCloser.Close()
}
