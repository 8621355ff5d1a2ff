// Package rpcline stands between a peer's lines of JSON-RPC and the SDK that serves them.
//
// SDKs drop a broken line without a word, or hang up on it, and they cancel every request
// when the input ends. Here a broken line is answered, and the end is the server's to act on.
package rpcline

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/sleep"
)

// maxLine is the most bytes that a message may have, which is as many as the ACP SDK reads.
const maxLine = 10<<20 - 1

// The codes of JSON-RPC 2.0.
const (
	parseError     = -32700
	invalidRequest = -32600
)

// A Conn yields the peer's well-formed messages, and takes one whole message in each Write.
// Reading does not end with the peer's input, but with Close.
type Conn struct {
	*io.PipeReader

	writing sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	owed     int           // requests that have no response yet
	answered chan struct{} // gets a value when that falls
}

// Open returns a Conn, and a context that also ends when in does. A read of
// standard input cannot be broken off, so the one under way outlasts Close.
func Open(ctx context.Context, in io.Reader, out io.Writer) (*Conn, context.Context) {
	ctx, end := context.WithCancel(ctx)
	r, w := io.Pipe()
	c := &Conn{PipeReader: r, out: out, answered: make(chan struct{}, 1)}
	go func() {
		defer end()
		c.relay(bufio.NewReader(in), w)
	}()
	return c, ctx
}

func (c *Conn) relay(in *bufio.Reader, w io.Writer) {
	for {
		line, err := readLine(in)
		if line = c.screen(line); len(line) > 0 {
			if _, err := w.Write(append(line, '\n')); err != nil {
				return
			}
		}
		if err != nil {
			return
		}
	}
}

// readLine keeps only the start of a line that is too long.
func readLine(in *bufio.Reader) (line []byte, err error) {
	for {
		piece, err := in.ReadSlice('\n')
		if len(line) <= maxLine {
			line = append(line, piece...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// screen returns a message that is fit for the SDK, and answers any other.
func (c *Conn) screen(line []byte) []byte {
	if len(line) > maxLine {
		c.refuse(line, invalidRequest, fmt.Sprintf("the message is over the limit of %d MiB", (maxLine+1)>>20))
		return nil
	}
	if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) == 0 {
		return nil
	}
	var m struct {
		JSONRPC, Method string
		ID, Result      json.RawMessage
		Error           *struct {
			Code    int
			Message string
		}
	}
	switch err := json.Unmarshal(line, &m); {
	case err != nil && !json.Valid(line):
		c.refuse(nil, parseError, "the line is not JSON: "+err.Error())
	case err != nil || m.JSONRPC != "2.0" || m.ID != nil && !isID(m.ID) && m.Error == nil,
		m.Method == "" && (m.ID == nil || m.Result == nil && m.Error == nil):
		c.refuse(line, invalidRequest, `a line holds one JSON-RPC message: an object with "jsonrpc": "2.0" and a method, a result or an error`)
	case m.ID != nil && !isID(m.ID): // the peer's own complaint of a line, which answers no request
	default:
		if m.Method != "" && m.ID != nil {
			c.owe(1)
		}
		return line
	}
	return nil
}

func isID(id json.RawMessage) bool {
	return id[0] == '"' || id[0] == '-' || '0' <= id[0] && id[0] <= '9'
}

// refuse answers with the line's id if that can be found, so that the peer does not wait for ever.
func (c *Conn) refuse(line []byte, code int, message string) {
	id := json.RawMessage("null")
	if found := member(line, "id"); found != nil && isID(found) {
		id = found
	}
	text, _ := json.Marshal(message)
	_, _ = c.write(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`+"\n", id, code, text))
}

// member reads no more of an object than it takes to find a member, so the object may be cut short.
func member(object []byte, name string) json.RawMessage {
	d := json.NewDecoder(bytes.NewReader(object))
	if open, _ := d.Token(); open != json.Delim('{') {
		return nil
	}
	for d.More() {
		var value json.RawMessage
		if key, err := d.Token(); err != nil || d.Decode(&value) != nil {
			break
		} else if key == name {
			return value
		}
	}
	return nil
}

// Write sends a message to the peer.
func (c *Conn) Write(message []byte) (int, error) {
	if member(message, "method") == nil {
		defer c.owe(-1)
	}
	return c.write(message)
}

func (c *Conn) write(message []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.out.Write(message)
}

func (c *Conn) owe(more int) (owed int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owed += more
	if more < 0 {
		sleep.Wake(c.answered)
	}
	return c.owed
}

// Settle waits until each request that was read has its response, for two seconds at most.
func (c *Conn) Settle() {
	for patience := time.After(2 * time.Second); c.owe(0) > 0; {
		select {
		case <-c.answered:
		case <-patience:
			return
		}
	}
}
