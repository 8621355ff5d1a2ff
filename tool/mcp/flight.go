package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl/tool"
)

const (
	// farewell is how long a cancellation may take to leave.
	farewell = 250 * time.Millisecond
	// maxParked is how long a request is held open for a person. Its session may have moved to another process.
	maxParked = time.Hour

	// The SDK gives these codes to failures of its own.
	codeClosing, codeRejected = -32004, -32005
)

// A flight is a request that the server is working on. It outlives the run of
// the call that sent it while the server waits for a person's answer.
type flight struct {
	call     tool.Call
	conn     *conn
	receipt  receipt
	cancel   context.CancelFunc
	progress chan string
	asked    chan *question

	done  chan struct{}
	reply reply // these two once it is done
	err   error
	// over is closed once the flight is forgotten, and the server has been told.
	over chan struct{}

	// The client's lock guards these.
	parked *question
	expiry *time.Timer

	given map[int]bool // the answers that it has had
}

// A question is an elicitation that the server is waiting on.
type question struct {
	params *sdk.ElicitParams
	answer chan *sdk.ElicitResult
	gone   <-chan struct{} // the server has stopped waiting
}

// advance takes a call to its next reply, on its parked flight or on a new one.
func (c *Client) advance(ctx context.Context, call tool.Call, send request, in input, answers []answer) (reply, error) {
	if f, q := c.unpark(call.Key); f != nil {
		late := isClosed(q.gone) || isClosed(f.done)
		if !late {
			f.answer(q, answers)
		}
		r, err := c.follow(ctx, f, answers)
		if !late || r.pause != nil || ctx.Err() != nil {
			return r, err
		}
		if err == nil && !r.result.Failed && !r.result.Lost {
			r.result.Text = "[The server went on without the user's answer, which came too late.]\n" + r.result.Text
			return r, nil
		}
	}
	for retried := false; ; retried = true {
		cn, err := c.connect(ctx)
		if err != nil {
			return reply{}, err
		}
		f, err := c.launch(call, cn, send, in)
		if err != nil {
			return reply{}, err
		}
		r, err := c.follow(ctx, f, answers)
		if err == nil || retried || ctx.Err() != nil || fate(f.receipt.fate.Load()) != unsent {
			return r, err
		}
		cn.drop()
	}
}

func (c *Client) launch(call tool.Call, cn *conn, send request, in input) (*flight, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return nil, errClosed
	}
	f := &flight{
		call: call, conn: cn, receipt: receipt{written: make(chan struct{}, 1)}, given: map[int]bool{},
		progress: make(chan string, 16), asked: make(chan *question, 16), done: make(chan struct{}), over: make(chan struct{}),
	}
	ctx, cancel := context.WithCancel(context.WithValue(c.ctx, receiptKey{}, &f.receipt))
	f.cancel, c.flights[call.Key], in.meta = cancel, f, sdk.Meta{"progressToken": call.Key}
	c.work.Go(func() {
		defer close(f.done)
		f.reply, f.err = send(ctx, cn, in)
	})
	return f, nil
}

// follow waits until a flight ends, or asks something that answers do not cover.
func (c *Client) follow(ctx context.Context, f *flight, answers []answer) (reply, error) {
	silence := time.NewTimer(c.server.CallTimeout)
	defer silence.Stop()
	this := func(other *flight) bool { return other == f }
	for {
		select {
		case text := <-f.progress:
			tool.Progress(ctx, text)
			silence.Reset(c.server.CallTimeout)
		case q := <-f.asked:
			if !f.answer(q, answers) {
				c.park(f, q)
				return reply{pause: &pause{Kind: inFlight, Requests: sdk.InputRequestMap{"": q.params}}}, nil
			}
		case <-f.done:
			c.abandon(this)
			return c.outcome(f)
		case <-silence.C:
			c.abandon(this)
			return c.lost(f.conn.explain(fmt.Errorf("it was silent for %v, so the call was cancelled", c.server.CallTimeout))), nil
		case <-ctx.Done():
			c.abandon(this)
			return reply{}, ctx.Err()
		}
	}
}

// answer gives q what a person said to the very same question, if anyone has.
func (f *flight) answer(q *question, answers []answer) bool {
	asked := wording(q.params, f.call.Secrets)
	for i, a := range answers {
		if !f.given[i] && a.wording == asked {
			f.given[i] = true
			q.answer <- a.result
			return true
		}
	}
	return false
}

func (c *Client) outcome(f *flight) (reply, error) {
	said, ok := errors.AsType[*jsonrpc.Error](f.err)
	switch {
	case f.err == nil:
		return f.reply, nil
	case ok && said.Code != codeClosing && said.Code != codeRejected:
		if p := prerequisites(said); p != nil {
			return reply{pause: p}, nil
		}
		return reply{}, fmt.Errorf("%s (code %d)", said.Message, said.Code)
	case fate(f.receipt.fate.Load()) == delivered:
		return c.lost(f.conn.explain(f.err)), nil
	}
	return reply{}, f.conn.explain(f.err)
}

func (c *Client) lost(why error) reply {
	return reply{result: tool.Result{Lost: true, Text: fmt.Sprintf(
		"The outcome is unknown: the call may or may not have taken effect. Check before you repeat it.\n%v", c.blame(why))}}
}

// prerequisites returns the pages that an error wants a person to visit, or nil.
func prerequisites(said *jsonrpc.Error) *pause {
	var data struct{ Elicitations []sdk.ElicitParams }
	if said.Code != sdk.CodeURLElicitationRequired || json.Unmarshal(said.Data, &data) != nil || len(data.Elicitations) == 0 {
		return nil
	}
	p := &pause{Kind: prerequisite, Requests: sdk.InputRequestMap{}}
	for i := range data.Elicitations {
		p.Requests[strconv.Itoa(i)] = &data.Elicitations[i]
	}
	return p
}

func (c *Client) park(f *flight, q *question) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.parked, f.expiry = q, time.AfterFunc(maxParked, func() { c.abandon(func(other *flight) bool { return other == f }) })
}

func (c *Client) unpark(key string) (f *flight, q *question) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f = c.flights[key]; f == nil || f.parked == nil {
		return nil, nil
	}
	f.expiry.Stop()
	q, f.parked = f.parked, nil
	return f, q
}

// abandon forgets flights, and tells the server of those that it is still working on.
func (c *Client) abandon(which func(*flight) bool) {
	c.mu.Lock()
	flights := slices.DeleteFunc(slices.Collect(maps.Values(c.flights)), func(f *flight) bool { return !which(f) })
	for _, f := range flights {
		if delete(c.flights, f.call.Key); f.expiry != nil {
			f.expiry.Stop()
		}
	}
	c.mu.Unlock()
	for _, f := range flights {
		f.end()
	}
}

func (f *flight) end() {
	defer close(f.over)
	select {
	case <-f.receipt.written:
	default:
	}
	underWay := !isClosed(f.done)
	if f.cancel(); underWay {
		// The SDK sends the cancellation in the background, and the process may be about to exit.
		select {
		case <-f.receipt.written:
		case <-time.After(farewell):
		}
	}
}

// onElicitation hands a question to the call that it belongs to. The protocol does
// not say which that is, so it must be the only one that the server is working on.
func (c *Client) onElicitation(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	c.mu.Lock()
	busy := slices.DeleteFunc(slices.Collect(maps.Values(c.flights)), func(f *flight) bool {
		return isClosed(f.done) || f.parked != nil && !isClosed(f.parked.gone)
	})
	c.mu.Unlock()
	// An error, and not the action "cancel", on which a server might go on to act.
	unanswered := errors.New("the client cannot put this question to its user now")
	if len(busy) != 1 {
		return nil, unanswered
	}
	f, q := busy[0], &question{params: req.Params, answer: make(chan *sdk.ElicitResult, 1), gone: ctx.Done()}
	select {
	case f.asked <- q:
	default:
		return nil, unanswered
	}
	select {
	case result := <-q.answer:
		return result, nil
	case <-ctx.Done():
	case <-f.over: // the server has had the cancellation first
	}
	return nil, unanswered
}

func (c *Client) onProgress(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
	p := req.Params
	key, _ := p.ProgressToken.(string)
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.flights[key]; f != nil {
		select {
		case f.progress <- strings.TrimSpace(strings.TrimSuffix(fmt.Sprintf("%g/%g", p.Progress, p.Total), "/0")+" "+clip(p.Message)) + "\n":
		default: // it is parked, or the watcher is behind
		}
	}
}
