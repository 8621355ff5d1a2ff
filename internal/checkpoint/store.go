// Package checkpoint records the files of a workspace, and takes back what an
// agent did to them. It uses neither Git nor the user's repository.
//
// A checkpoint is a tree of hashes (package tree) whose objects lie in packs
// (package pack). The caller takes one before and one after each call. What
// differs within such a [Span] is the agent's doing, and what differs between
// spans is the user's; [Store.Undo] reverts the first and guards the second.
//
// Packs are grouped in generations, each of which holds all that its checkpoints
// need. Expiry deletes whole generations, so it needs no marking and no lock.
package checkpoint

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/checkpoint/pack"
	"github.com/pawl-runtime/pawl/internal/checkpoint/tree"
	"github.com/pawl-runtime/pawl/internal/disk"
)

const (
	version    = "v1" // of the stored format, and the name of its directory
	maxEntries = 250_000
	maxOpen    = 8 // workspaces kept in memory
	maxIdle    = 15 * time.Minute
)

var (
	// ErrExpired reports a checkpoint that has been swept away, or lost to damage.
	ErrExpired = errors.New("the checkpoint has expired or is damaged")
	// ErrTooLarge reports a workspace beyond the limits.
	ErrTooLarge = tree.ErrTooLarge
)

// Options configure a Store.
type Options struct {
	// Dir holds the store. Several processes may share it.
	Dir string
	// MaxBytes limits the whole store, and a quarter of it one workspace. The default is 4 GiB.
	MaxBytes int64
	// Retention is how long a checkpoint is kept while there is room. The default is 14 days.
	Retention time.Duration
	// Key, unless nil, returns 32 bytes with which all is encrypted. It is called on first need.
	Key func() ([]byte, error)
	// Exclude lists absolute paths that are never recorded or restored. A workspace
	// that itself lies below one, as a worktree in Pawl's home does, is not affected.
	Exclude []string
}

// A Store holds checkpoints. It is safe for concurrent use.
type Store struct {
	opts    Options
	dir     string
	exclude func() []string

	mu   sync.Mutex
	keys *pack.Keys
	open []*workspace // the least recently used first
}

// New returns a store without touching the disk.
func New(opts Options) *Store {
	opts.MaxBytes = cmp.Or(opts.MaxBytes, 4<<30)
	opts.Retention = cmp.Or(opts.Retention, 14*24*time.Hour)
	return &Store{
		opts:    opts,
		dir:     filepath.Join(opts.Dir, version),
		exclude: sync.OnceValue(func() []string { return resolveAll(append([]string{opts.Dir}, opts.Exclude...)) }),
	}
}

// Close saves what speeds up the next process. No checkpoint depends on it.
func (s *Store) Close() {
	s.mu.Lock()
	open := s.open
	s.open = nil
	s.mu.Unlock()
	for _, w := range open {
		w.close()
	}
}

// Take records the present state of the absolute directories, and returns an id
// that is the same for the same state. The checkpoint outlives the process from
// then on, but is not synced to disk.
func (s *Store) Take(ctx context.Context, dirs []string) (id string, err error) {
	keys, err := s.loadKeys()
	if err != nil {
		return "", err
	}
	roots := slices.DeleteFunc(outermost(resolveAll(dirs)), func(root string) bool { return s.excluded(root, root) })
	for {
		name, err := s.workspace(roots, keys).take(ctx)
		if err == nil {
			return base64.RawURLEncoding.EncodeToString(name[:]), nil
		}
		if !errors.Is(err, errClosed) {
			return "", fmt.Errorf("checkpoint: %w", err)
		}
	}
}

func (s *Store) loadKeys() (keys pack.Keys, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keys != nil {
		return *s.keys, nil
	}
	if s.opts.Key != nil {
		secret, err := s.opts.Key()
		if err == nil {
			keys, err = pack.NewKeys(secret)
		}
		if err != nil {
			return keys, fmt.Errorf("key for checkpoints: %w", err)
		}
	}
	s.keys = &keys
	return keys, nil
}

// workspace returns the state kept for roots, and makes room for it.
func (s *Store) workspace(roots []string, keys pack.Keys) *workspace {
	now := time.Now()
	s.mu.Lock()
	var w *workspace
	if i := slices.IndexFunc(s.open, func(w *workspace) bool { return slices.Equal(w.roots, roots) }); i >= 0 {
		w = s.open[i]
		s.open = slices.Delete(s.open, i, i+1)
	} else {
		w = newWorkspace(s, roots, keys)
	}
	w.used = now
	s.open = append(s.open, w)
	s.mu.Unlock()
	s.evict(now)
	return w
}

// evict frees the memory and watches of the workspaces that are idle or too many.
func (s *Store) evict(now time.Time) {
	s.mu.Lock()
	var idle []*workspace
	for len(s.open) > maxOpen || len(s.open) > 0 && now.Sub(s.open[0].used) > maxIdle {
		idle = append(idle, s.open[0])
		s.open = slices.Delete(s.open, 0, 1)
	}
	s.mu.Unlock()
	for _, w := range idle {
		w.close()
	}
}

func (s *Store) excluded(root, path string) bool {
	return slices.ContainsFunc(s.exclude(), func(dir string) bool { return within(root, dir) && within(dir, path) })
}

func within(dir, path string) bool {
	_, ok := disk.Within(dir, path)
	return ok
}

// outermost returns paths sorted, without those that lie in another.
func outermost(paths []string) (outer []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !slices.ContainsFunc(outer, func(dir string) bool { return within(dir, path) }) {
			outer = append(outer, path)
		}
	}
	return outer
}

func resolveAll(paths []string) (resolved []string) {
	for _, path := range paths {
		if path != "" {
			resolved = append(resolved, resolve(path))
		}
	}
	return resolved
}

// resolve returns path without symlinks. If it cannot, whoever uses the path finds out why.
func resolve(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := disk.Resolve(disk.Host(), path); err == nil {
		return resolved
	}
	return path
}
