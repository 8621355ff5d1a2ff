package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire/sse"
	"github.com/pawl-runtime/pawl/model"
)

const (
	maxEvent  = 32 << 20
	maxStream = 128 << 20

	// trailerWait is how long a whole reply waits for each further event, such as its usage.
	trailerWait = 3 * time.Second
	// drainWait is how long the end of the body is awaited after the end
	// marker. Seeing it saves the next step a new connection.
	drainWait = 20 * time.Millisecond
)

// Progress says how much of a reply has arrived.
type Progress int

// The stages of a stream.
const (
	Partial Progress = iota // a stream that ends now has failed
	Whole                   // the reply is complete, though its usage may follow
	Ended                   // nothing follows
)

// A Parser gathers one reply from the events of a stream.
type Parser interface {
	// Parse takes the data of the next event, which it must not keep. It
	// returns how far the stream has come with this and all earlier events.
	Parse(data []byte) (Progress, error)
	// Reply returns what has arrived. Its usage has a cost only if the provider stated one.
	Reply() model.Reply
}

// Stream makes one attempt: it posts body and feeds p the answer. The error is
// ctx's own or a *model.Error.
func (c *Client) Stream(ctx context.Context, body *Body, p Parser) (model.Reply, error) {
	if c.broken != nil {
		return model.Reply{}, c.broken
	}
	if body.err != nil {
		return model.Reply{}, &model.Error{Fault: model.Invalid, Message: "cannot encode the request: " + body.err.Error()}
	}
	err := c.post(ctx, body, p)
	reply := p.Reply()
	if err != nil {
		if reply.Usage != (event.Usage{}) {
			reply.Usage = priced(reply.Usage, c.price)
		}
		return model.Reply{Usage: reply.Usage}, c.report(ctx, err)
	}
	reply.Usage = priced(reply.Usage, c.price)
	reply.Warning = c.quote(reply.Warning)
	for i, part := range reply.Parts {
		if part.Call == nil {
			continue
		}
		part.Call.Name = body.preamble.realName(part.Call.Name)
		// Empty arguments are valid, so a call that was cut before its first byte must not look so.
		if reply.Stop == event.StopLength && i == len(reply.Parts)-1 && len(part.Call.Args) == 0 {
			part.Call.Args = []byte("{")
		}
	}
	return reply, nil
}

func (c *Client) post(ctx context.Context, body *Body, p Parser) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, body.reader())
	if err != nil {
		return err
	}
	req.ContentLength = int64(body.size)
	req.GetBody = func() (io.ReadCloser, error) { return body.reader(), nil }

	in := &watchedReader{patience: c.idle}
	in.timer = time.AfterFunc(c.idle, func() { cancel(fmt.Errorf("it was silent for %v", c.idle)) })
	defer in.timer.Stop()
	resp, err := c.do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	in.body = resp.Body

	if resp.StatusCode != http.StatusOK {
		in.hurry(trailerWait)
		said, _ := io.ReadAll(io.LimitReader(in, maxErrorBody)) // the status says enough without it
		return refusal(resp, said)
	}
	if err := c.parse(ctx, in, p); err != nil {
		return err
	}
	in.timer.Reset(drainWait)
	_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBody)
	return nil
}

func (c *Client) parse(ctx context.Context, in *watchedReader, p Parser) error {
	events := sse.NewReader(in, maxEvent)
	for progress := Partial; progress != Ended; {
		e, err := events.Next()
		switch {
		case err != nil && progress == Whole:
			return nil
		case err != nil:
			return c.endedEarly(ctx, err, events.Stray())
		case e.Name == "error":
			return Failure(e.Data)
		case e.Name == "ping" || e.Name == "keepalive":
			continue
		}
		next, err := p.Parse(e.Data)
		if _, reported := errors.AsType[*model.Error](err); reported {
			return err
		}
		if err != nil && progress == Partial {
			return transient("%s sent an event that cannot be read: %s", c.base.Host, readable(e.Data))
		}
		if progress = max(progress, next); progress == Whole {
			in.hurry(trailerWait)
		}
	}
	return nil
}

func (c *Client) endedEarly(ctx context.Context, err error, stray []byte) error {
	switch {
	case errors.Is(err, sse.ErrTooLarge):
		return &model.Error{Fault: model.Invalid, Message: fmt.Sprintf("%s sent more than %d MiB in one event or %d MiB in all",
			c.base.Host, maxEvent>>20, maxStream>>20)}
	case readComplaint(stray).message != "":
		return Failure(stray)
	case len(stray) > 0:
		return transient("%s sent no stream of events but %s", c.base.Host, readable(stray))
	case errors.Is(err, io.EOF):
		return transient("%s ended the stream before the reply was complete", c.base.Host)
	}
	return c.lost(ctx, "lost the connection to", err)
}

// A watchedReader lets its timer fire when a read waits too long. The timer
// rests between reads, so that a slow consumer is not taken for a silent server.
type watchedReader struct {
	body     io.Reader
	timer    *time.Timer
	patience time.Duration
	deadline time.Time // if set, bytes no longer count as life
	total    int
}

// hurry gives the rest of the body at most d.
func (r *watchedReader) hurry(d time.Duration) { r.deadline = time.Now().Add(d) }

func (r *watchedReader) Read(p []byte) (int, error) {
	if r.total > maxStream {
		return 0, sse.ErrTooLarge
	}
	wait := r.patience
	if !r.deadline.IsZero() {
		wait = min(wait, time.Until(r.deadline))
	}
	r.timer.Reset(wait)
	n, err := r.body.Read(p)
	r.timer.Stop()
	r.total += n
	return n, err
}

// priced adds the cost to u, unless the provider has. A reply whose tokens
// were not counted is unpriced too, if tokens cost anything.
func priced(u event.Usage, p *model.Price) event.Usage {
	switch {
	case u.Cost == StatedFree:
		u.Cost = 0
	case u.Cost > 0:
	case p == nil, u == (event.Usage{}) && *p != (model.Price{}):
		u.Unpriced = true
	default:
		u.Cost = (float64(u.Input)*p.Input + float64(u.Output)*p.Output +
			float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
	}
	return u
}

// StatedFree is a parser's Usage.Cost when the provider states a cost of zero.
const StatedFree = -1
