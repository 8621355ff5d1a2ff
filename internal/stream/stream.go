// Package stream writes server-sent events.
package stream

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/internal/sleep"
)

const (
	// heartbeat keeps proxies from cutting a stream that is idle.
	heartbeat = 15 * time.Second
	// patience is how long a reader may take nothing before it is dropped, to reconnect from its cursor.
	patience = time.Minute
)

// A Stream is safe for concurrent use. Frames that are sent in a burst share a write.
type Stream struct {
	unflushed chan struct{}
	closed    chan struct{}
	flusher   sync.WaitGroup

	mu      sync.Mutex
	w       io.Writer
	control *http.ResponseController
	err     error
}

// Open sends the headers. The stream must be closed before the handler returns.
func Open(w http.ResponseWriter) *Stream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache, no-transform")
	w.Header().Set("X-Accel-Buffering", "no")
	w.WriteHeader(http.StatusOK)
	s := &Stream{w: w, control: http.NewResponseController(w), unflushed: make(chan struct{}, 1), closed: make(chan struct{})}
	_ = s.control.SetReadDeadline(time.Time{}) // which was for the request's body, and would end its context
	s.flush()
	s.flusher.Go(func() {
		tick := time.NewTicker(heartbeat)
		defer tick.Stop()
		for {
			select {
			case <-s.closed:
				return
			case <-tick.C:
				_ = s.write([]byte(": hb\n\n"))
			case <-s.unflushed:
				s.flush()
			}
		}
	})
	return s
}

// Send writes a value as JSON, with an id unless that is 0. After an error the reader is gone.
func (s *Stream) Send(id int64, v any) error {
	var frame bytes.Buffer
	if id != 0 {
		fmt.Fprintf(&frame, "id: %d\n", id)
	}
	frame.WriteString("data: ")
	if err := rawjson.WriteLine(&frame, v); err != nil {
		return err
	}
	return s.write(append(frame.Bytes(), '\n'))
}

// SetID moves the reader's cursor, and sends no event.
func (s *Stream) SetID(id int64) error { return s.write(fmt.Appendf(nil, "id: %d\n\n", id)) }

func (s *Stream) write(frame []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		_ = s.control.SetWriteDeadline(time.Now().Add(patience))
		_, s.err = s.w.Write(frame)
	}
	sleep.Wake(s.unflushed)
	return s.err
}

func (s *Stream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = s.control.Flush()
	}
}

// Close waits until nothing more is written.
func (s *Stream) Close() {
	close(s.closed)
	s.flusher.Wait()
}
