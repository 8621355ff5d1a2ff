package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl-runtime/pawl/internal/checkpoint/pack"
	"github.com/pawl-runtime/pawl/internal/checkpoint/tree"
	"github.com/pawl-runtime/pawl/internal/checkpoint/watch"
)

const (
	// Giving up watches costs about this much at exit, so watching starts once rescans have cost as much.
	watchAfter   = 4 * time.Millisecond
	refusalLasts = 5 * time.Minute
	// The cache is saved once redoing the work since would cost more than saving it.
	saveAfterEffort = 4 << 20
)

var errClosed = errors.New("the workspace was evicted")

// A tag stands for a set of directories. It starts the name of each of their
// checkpoints and generations, so that an id tells where to look.
type tag [4]byte

// A workspace is what a process remembers of a set of directories between checkpoints.
type workspace struct {
	store *Store
	roots []string
	keys  pack.Keys
	key   pack.Hash // of roots
	used  time.Time // guarded by store.mu

	mu        sync.Mutex
	closed    bool
	rescans   time.Duration // spent on checkpoints after the first
	refusal   error
	refusedAt time.Time

	gen     *generation  // nil until loaded
	entries []tree.Entry // the last scan, all of whose objects are in gen
	unsaved atomic.Int64 // effort spent since the cache was saved
	cached  int          // bytes of the cache, when last read or written
	pack    string       // this process's own in gen
	writer  *pack.Writer
	watcher *watch.Watcher
	watched []os.FileInfo // the roots, as they were at the last scan
}

func newWorkspace(s *Store, roots []string, keys pack.Keys) *workspace {
	return &workspace{store: s, roots: roots, keys: keys, key: keys.Sum([]byte(strings.Join(roots, "\x00")))}
}

func (w *workspace) take(ctx context.Context) (pack.Hash, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	switch {
	case w.closed:
		return pack.Hash{}, errClosed
	case ctx.Err() != nil:
		return pack.Hash{}, ctx.Err()
	case w.refusal != nil && now.Sub(w.refusedAt) < refusalLasts:
		return pack.Hash{}, w.refusal
	}
	rescan := w.gen != nil
	name, err := w.record(ctx, now)
	if rescan {
		w.rescans += time.Since(now)
	}
	if err != nil {
		w.forget() // events were drained and objects half written
	}
	if errors.Is(err, ErrTooLarge) {
		w.refusal, w.refusedAt = err, now
		_ = os.Remove(w.cachePath()) // so that the next attempt measures before it copies
	}
	return name, err
}

func (w *workspace) record(ctx context.Context, now time.Time) (name pack.Hash, err error) {
	scanner := tree.Scanner{
		Keys: w.keys, Exclude: w.store.exclude(), Effort: &w.unsaved,
		MaxEntries: maxEntries, MaxBytes: w.store.opts.MaxBytes / 4,
	}
	if w.gen == nil {
		w.gen, w.entries = w.loadCache()
	}
	fresh := w.gen == nil || !w.store.renew(w.gen, now)
	if fresh {
		w.forget()
		// Without Put this only measures, so a home directory is refused before any of it is copied.
		if _, err := scanner.Scan(ctx, w.roots, nil); err != nil {
			return name, err
		}
		if w.gen, err = w.store.newGeneration(tag(w.key[:]), now); err != nil {
			return name, err
		}
	}
	if w.writer == nil {
		known := map[pack.Hash]struct{}{}
		tree.Objects(w.entries, func(h pack.Hash) { known[h] = struct{}{} })
		w.pack = rand.Text()[:16] + packSuffix
		w.writer = pack.NewWriter(filepath.Join(w.store.dir, w.gen.Name, w.pack), w.keys, known)
		if w.entries != nil {
			known[w.name(tree.Encode(w.entries))] = struct{}{}
		}
	}
	scanner.Put, scanner.Watcher = w.writer.Put, w.watch()
	if w.entries, err = scanner.Scan(ctx, w.roots, w.entries); err != nil {
		return name, err
	}
	data := tree.Encode(w.entries)
	name = w.name(data)
	if err := w.writer.Put(name, data); err != nil {
		return name, err
	}
	size, err := w.writer.Flush()
	if err != nil {
		return name, err
	}
	if grown := size - w.gen.Packs[w.pack]; grown > 0 {
		w.unsaved.Add(grown)
		w.gen.Packs[w.pack] = size
		w.gen.Size += grown
	}
	if fresh {
		w.gen.Base = size
	}
	if fresh || w.unsaved.Load() > saveAfterEffort {
		w.saveCache()
	}
	return name, nil
}

// name returns the name of the checkpoint with these encoded roots.
func (w *workspace) name(roots []byte) pack.Hash {
	name := w.keys.Sum(roots)
	copy(name[:len(tag{})], w.key[:])
	return name
}

// watch returns the watcher for the next scan, or nil.
func (w *workspace) watch() *watch.Watcher {
	if w.rescans < watchAfter {
		return nil
	}
	roots := make([]os.FileInfo, len(w.roots))
	for i, root := range w.roots {
		roots[i], _ = os.Lstat(root)
	}
	// No event tells that a directory above a root was replaced.
	if w.watcher == nil || !slices.EqualFunc(roots, w.watched, func(a, b os.FileInfo) bool { return a == b || os.SameFile(a, b) }) {
		w.watcher.Close()
		w.watcher, w.watched = watch.New(), roots
	}
	return w.watcher
}

// forget drops all that the cache on disk, or a scan, can tell again.
func (w *workspace) forget() {
	if w.writer != nil {
		w.writer.Close()
	}
	w.watcher.Close()
	w.gen, w.entries, w.writer, w.watcher = nil, nil, nil, nil
	w.unsaved.Store(0)
}

func (w *workspace) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unsaved.Load() > int64(w.cached/64) { // rewriting a large cache costs more than rereading a few files
		w.saveCache()
	}
	w.forget()
	w.closed = true
}
