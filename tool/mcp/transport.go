package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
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
		message, err := jsonrpc.DecodeMessage(mend(bytes.Clone(p.lines.Bytes()[i:])))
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
