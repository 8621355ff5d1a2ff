//go:build !linux

package watch

// A Watcher is always nil here: no other system reports changes both in time and cheaply.
type Watcher struct{}

// New returns nil.
func New() *Watcher { return nil }

// Add does nothing.
func (*Watcher) Add(string) {}

// Mark does nothing.
func (*Watcher) Mark(string) {}

// Drain reports that anything may have changed.
func (*Watcher) Drain() Dirty { return Dirty{All: true} }

// Close does nothing.
func (*Watcher) Close() {}
