// Package heads holds the channels that a store's Watch gives out.
package heads

import (
	"maps"
	"slices"
	"sync"
)

// Changes is watched as a session is, for the id of the last change. No session has it for an id.
const Changes = "\x00changes"

// Watchers are safe for concurrent use. The zero value has none.
type Watchers struct {
	mu        sync.Mutex
	bySession map[string]map[chan int64]int64 // with the last value sent
}

// Add returns a channel that has the latest head of a session that was announced.
func (w *Watchers) Add(session string) (_ <-chan int64, remove func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bySession == nil {
		w.bySession = map[string]map[chan int64]int64{}
	}
	if w.bySession[session] == nil {
		w.bySession[session] = map[chan int64]int64{}
	}
	heads := make(chan int64, 1)
	w.bySession[session][heads] = -1

	return heads, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.bySession[session], heads)
		if len(w.bySession[session]) == 0 {
			delete(w.bySession, session)
		}
	}
}

// Len is how many sessions are watched.
func (w *Watchers) Len() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.bySession)
}

// Has reports whether a session is watched.
func (w *Watchers) Has(session string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.bySession[session] != nil
}

// Sessions lists those that are watched.
func (w *Watchers) Sessions() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.bySession))
}

// Announce replaces what each watcher of session has yet to receive. Appends
// announce after they commit, in any order, so an older head is passed over.
func (w *Watchers) Announce(session string, head int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for heads, last := range w.bySession[session] {
		if head == last || head < last && head != 0 {
			continue
		}
		w.bySession[session][heads] = head
		select {
		case <-heads:
		default:
		}
		heads <- head
	}
}
