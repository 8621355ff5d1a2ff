// Package relay carries live fragments from the process that holds a session to watchers in others.
//
// The wire is a broadcast that may lose messages. So a reply is sent as pieces of one growing
// text, each with its offset: a watcher that misses one asks for all again, and takes the end from the log.
// Nothing is sent for a session that nobody watches.
package relay

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// MaxMessage is the most bytes of one message on the wire.
	MaxMessage = 7000
	maxPiece   = 4000 // of text, which base64 makes a third longer
	maxEnds    = 200  // of fragments in a piece
	maxWants   = 100  // sessions in a message

	// gather is how long fragments wait for others to be sent with.
	gather = 30 * time.Millisecond
	// Watchers say what they want each wantEvery, and holders remember it for three times that.
	wantEvery = 3 * time.Second
)

type message struct {
	// Hello is from a process that may have missed what is wanted.
	Hello bool     `json:"hello,omitempty"`
	Want  []string `json:"want,omitempty"`
	Again bool     `json:"again,omitempty"` // from the start
	Piece *piece   `json:"piece,omitempty"`
}

// A Relay is one process's end of the wire. It is safe for concurrent use.
type Relay struct {
	db   store.Store
	wake chan struct{}

	mu      sync.Mutex
	held    map[string]*source
	wanted  map[string]time.Time // by any process, until then
	mirrors map[string]*mirror
	outbox  []message
}

// New returns a relay that sends nothing before [Relay.Run].
func New(db store.Store) *Relay {
	return &Relay{db: db, wake: make(chan struct{}, 1), held: map[string]*source{}, wanted: map[string]time.Time{}, mirrors: map[string]*mirror{}}
}

// Run hands send what is to be broadcast, until ctx ends.
func (r *Relay) Run(ctx context.Context, send func(context.Context, []string)) {
	renew := time.NewTicker(wantEvery)
	defer renew.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-renew.C:
			r.mu.Lock()
			maps.DeleteFunc(r.wanted, func(_ string, until time.Time) bool { return until.Before(now) })
			r.wantAll(false)
			r.mu.Unlock()
		case <-r.wake:
			if messages := r.take(); messages != nil {
				send(ctx, messages)
				time.Sleep(gather)
			}
		}
	}
}

func (r *Relay) take() (encoded []string) {
	r.mu.Lock()
	messages := r.outbox
	r.outbox = nil
	for session, s := range r.held {
		if _, wanted := r.wanted[session]; wanted {
			messages = s.appendNews(messages)
		}
	}
	r.mu.Unlock()
	for _, m := range messages {
		if text, err := json.Marshal(m); err == nil && len(text) <= MaxMessage {
			encoded = append(encoded, string(text))
		}
	}
	return encoded
}

// post needs mu.
func (r *Relay) post(m message) {
	r.outbox = append(r.outbox, m)
	sleep.Wake(r.wake)
}

// wantAll needs mu.
func (r *Relay) wantAll(again bool) {
	for sessions := range slices.Chunk(slices.Collect(maps.Keys(r.mirrors)), maxWants) {
		r.post(message{Want: sessions, Again: again})
	}
}

// Connected is for each time that this process has begun to hear the wire.
func (r *Relay) Connected() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.post(message{Hello: true})
	r.wantAll(true)
}

// Hear takes a message from any process, this one included. It never waits for a watcher.
func (r *Relay) Hear(text string) {
	var m message
	if json.Unmarshal([]byte(text), &m) != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if m.Hello {
		r.wantAll(false)
	}
	for _, session := range m.Want {
		r.wanted[session] = time.Now().Add(3 * wantEvery)
		if s := r.held[session]; s != nil {
			sleep.Wake(r.wake)
			if m.Again {
				s.rewind()
			}
		}
	}
	if m.Piece != nil && r.mirrors[m.Piece.Session] != nil {
		select {
		case r.mirrors[m.Piece.Session].pieces <- *m.Piece:
		default: // as good as lost on the wire
		}
	}
}
