// Package watch tells which directories have changed since it was last asked.
//
// It has no goroutine. The kernel queues an event before the call that caused it
// returns, so reading the queue when the answer is wanted misses nothing.
package watch

import "path/filepath"

// A Level says how much of a directory must be read again.
type Level uint8

// The levels, each including those before it.
const (
	Clean   Level = iota
	Below         // some directory further down
	Entries       // its own entries
	Tree          // everything in it, however deep
)

// Dirty is a set of changed directories.
type Dirty struct {
	All    bool // anything may have changed
	levels map[string]Level
}

// None reports whether nothing has changed.
func (d Dirty) None() bool { return !d.All && len(d.levels) == 0 }

// Level returns the level of a directory, leaving aside All and a Tree above it.
func (d Dirty) Level(dir string) Level { return d.levels[dir] }

func (d *Dirty) mark(dir string, level Level) {
	if d.levels == nil {
		d.levels = map[string]Level{}
	}
	for ; d.levels[dir] < level; dir, level = filepath.Dir(dir), Below {
		d.levels[dir] = level
	}
}
