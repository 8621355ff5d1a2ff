package connector

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/pawl-runtime/pawl/internal/redact"
)

const (
	dialWithin = 30 * time.Second
	maxFrame   = 4 << 20
	// readAhead lets heartbeats be answered while a message's files are fetched.
	readAhead = 64
)

// A Socket is a WebSocket to a platform. It must be closed.
type Socket struct {
	*websocket.Conn
	frames  chan []byte
	alive   context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup
}

// Dial opens one at an address that the platform gave.
func (c Config) Dial(ctx context.Context, address string) (*Socket, error) {
	if err := c.mayReach(address); err != nil {
		return nil, err
	}
	dialing, cancel := context.WithTimeout(ctx, dialWithin)
	defer cancel()
	conn, _, err := websocket.Dial(dialing, address, &websocket.DialOptions{HTTPClient: c.client()}) //nolint:bodyclose // The library does.
	if err != nil {
		return nil, fmt.Errorf("opening the socket: %w", redact.URL(err))
	}
	conn.SetReadLimit(maxFrame)
	s := &Socket{Conn: conn, frames: make(chan []byte, readAhead)}
	s.alive, s.end = context.WithCancelCause(ctx)
	s.workers.Go(func() {
		defer close(s.frames)
		for s.alive.Err() == nil {
			_, frame, err := conn.Read(s.alive)
			if err != nil {
				s.end(fmt.Errorf("the socket broke: %w", err))
				return
			}
			select {
			case s.frames <- frame:
			case <-s.alive.Done():
			}
		}
	})
	return s, nil
}

// Next returns a frame. A silence longer than within, unless that is 0, means that the other end is gone.
func (s *Socket) Next(within time.Duration) ([]byte, error) {
	var silence <-chan time.Time
	if within > 0 {
		silence = time.After(within)
	}
	select {
	case frame, ok := <-s.frames:
		if !ok {
			return nil, context.Cause(s.alive)
		}
		return frame, nil
	case <-silence:
		return nil, errors.New("the platform no longer answers heartbeats")
	}
}

// Beat sends a heartbeat at an interval, until one fails or takes that long, which ends the socket.
func (s *Socket) Beat(every time.Duration, beat func(context.Context) error) {
	s.workers.Go(func() {
		for {
			select {
			case <-s.alive.Done():
				return
			case <-time.After(every):
			}
			ctx, cancel := context.WithTimeout(s.alive, every)
			if err := beat(ctx); err != nil {
				s.end(fmt.Errorf("a heartbeat failed: %w", err))
			}
			cancel()
		}
	})
}

// Close waits for the socket's goroutines.
func (s *Socket) Close() {
	s.end(nil)
	_ = s.CloseNow()
	s.workers.Wait()
}
