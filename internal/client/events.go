package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/sleep"
)

const (
	// silence is three of a server's heartbeats. A stream that has had none of them is dead.
	silence  = 45 * time.Second
	maxFrame = 256 << 20
)

var errEnough = errors.New("the reader has had enough")

func (s *session) Log(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for cursor := strconv.FormatInt(after, 10); cursor != ""; {
			page, err := Call[resource.Page[event.Event]](ctx, s.c, http.MethodGet, Query(s.path("log"), "after", cursor, "limit", "1000"), nil)
			if err != nil {
				yield(event.Event{}, err)
				return
			}
			for _, e := range page.Items {
				if !yield(e, nil) {
					return
				}
			}
			cursor = page.Next
		}
	}
}

// Events connects again whenever the stream ends, and then misses and repeats nothing.
func (s *session) Events(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		at, sound := position{after: after}, time.Now()
		for {
			path := Query(s.path("events"), "after", strconv.FormatInt(at.after, 10), "skip", strconv.Itoa(at.fragments))
			began, from := time.Now(), at
			err := s.c.send(ctx, request{method: http.MethodGet, path: path, accepts: "text/event-stream"}, func(response *http.Response) error {
				return at.read(response.Body, yield)
			})
			if at != from || time.Since(began) > time.Second {
				sound = time.Now()
			} else if err == nil && time.Since(sound) > s.c.options.Patience {
				err = fmt.Errorf("%s ends the stream after event %d each time: see its log, and that no proxy cuts streams", s.c.URL(), at.after)
			}
			if errors.Is(err, errEnough) {
				return
			}
			if err != nil {
				yield(event.Event{}, err)
				return
			}
			_ = sleep.For(ctx, 250*time.Millisecond-time.Since(began)) // so that a server that ends each stream at once is not stormed
		}
	}
}

// A position is how far a reader has got: to a stored event, and so many fragments into the reply under way.
type position struct {
	after     int64
	fragments int
}

// read returns nil when the stream ends, for whatever cause.
func (p *position) read(body io.ReadCloser, yield func(event.Event, error) bool) error {
	dead := time.AfterFunc(silence, func() { _ = body.Close() })
	defer dead.Stop()
	for data, err := range frames(body, func() { dead.Reset(silence) }) {
		var e event.Event
		if err == nil {
			err = json.Unmarshal(data, &e)
		}
		if err != nil {
			return fmt.Errorf("an event after %d cannot be read: %w", p.after, err)
		}
		switch p.after = max(p.after, e.Seq); e.Data.(type) {
		case event.TextDelta, event.ReasoningDelta:
			p.fragments++
		case event.StepStarted, event.StepFinished, event.StepFailed:
			p.fragments = 0
		}
		if !yield(e, nil) {
			return errEnough
		}
	}
	return nil
}

// frames yields the data of each server-sent event, which is the caller's until the next. One that is cut off is dropped.
func frames(r io.Reader, alive func()) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, maxFrame)
		var data []byte
		for lines.Scan() && len(data) <= maxFrame {
			alive()
			if more, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
				data = append(append(data, bytes.TrimPrefix(more, []byte(" "))...), '\n')
			} else if len(lines.Bytes()) == 0 && len(data) > 0 {
				if !yield(data[:len(data)-1], nil) {
					return
				}
				data = data[:0]
			}
		}
		if len(data) > maxFrame || errors.Is(lines.Err(), bufio.ErrTooLong) {
			yield(nil, fmt.Errorf("it is over the limit of %d MiB", maxFrame>>20))
		}
	}
}
