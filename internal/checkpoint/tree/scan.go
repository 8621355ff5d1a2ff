package tree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/checkpoint/pack"
	"github.com/pawl-runtime/pawl/internal/checkpoint/watch"
	"github.com/pawl-runtime/pawl/internal/ignore"
)

const maxDepth = 100 // each level holds a descriptor

// ErrTooLarge reports a tree beyond a Scanner's limits.
var ErrTooLarge = errors.New("the workspace is too large to checkpoint")

// A Scanner describes trees on disk.
type Scanner struct {
	Keys    pack.Keys
	Exclude []string // absolute paths
	// Put stores an object, and is called concurrently. If it is nil, no file
	// is read and the scan only checks the limits.
	Put func(pack.Hash, []byte) error
	// Watcher, unless nil, has seen all changes since the scan that is passed to Scan.
	Watcher              *watch.Watcher
	MaxEntries, MaxBytes int64
	// Effort grows by the bytes read, and a page for each file opened.
	Effort *atomic.Int64
}

// A scan is one run of a Scanner.
type scan struct {
	Scanner
	ctx   context.Context
	fail  context.CancelCauseFunc
	began time.Time
	dirty watch.Dirty
	slots chan struct{} // one for each extra goroutine

	entries, bytes atomic.Int64
	linked         atomic.Bool // a file with several names changed
}

// A visit is what a directory inherits from its parent.
type visit struct {
	path  string
	depth int
	rules *ignore.Rules
	all   bool // nothing here is vouched for by the watcher
}

// Scan returns an entry for each of the sorted absolute paths. Its work is in
// proportion to what changed since old, the result of an earlier scan, or nil.
func (sc Scanner) Scan(ctx context.Context, roots []string, old []Entry) ([]Entry, error) {
	dirty := sc.Watcher.Drain()
	if old != nil && dirty.None() {
		return old, ctx.Err()
	}
	entries, linked, err := sc.run(ctx, roots, old, dirty)
	if err == nil && linked && !dirty.All {
		// The watcher told only of the name through which the file was written.
		entries, _, err = sc.run(ctx, roots, entries, watch.Dirty{All: true})
	}
	return entries, err
}

func (sc Scanner) run(ctx context.Context, roots []string, old []Entry, dirty watch.Dirty) (entries []Entry, linked bool, err error) {
	s := &scan{Scanner: sc, began: time.Now(), dirty: dirty, slots: make(chan struct{}, min(runtime.GOMAXPROCS(0), 8))}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	for _, root := range roots {
		var st unix.Stat_t
		e, err := lstat(unix.AT_FDCWD, root, &st)
		if err != nil {
			return nil, false, fmt.Errorf("%s: %w", root, err)
		}
		if e.Kind == Dir {
			s.enter(unix.AT_FDCWD, &e, seek(&old, root), visit{path: root, all: dirty.All})
		} else if e.Kind != Absent {
			e = Entry{Name: root, Kind: Special}
		}
		if e.Kind != Dir {
			s.Watcher.Mark(root) // nothing watches for its return
		}
		entries = append(entries, e)
	}
	return entries, s.linked.Load(), context.Cause(s.ctx)
}

// seek advances sorted entries to name, and returns its entry or an absent one.
func seek(entries *[]Entry, name string) Entry {
	for len(*entries) > 0 && (*entries)[0].Name < name {
		*entries = (*entries)[1:]
	}
	if len(*entries) > 0 && (*entries)[0].Name == name {
		return (*entries)[0]
	}
	return Entry{}
}

// enter completes the entry of a directory.
func (s *scan) enter(parent int, e *Entry, old Entry, v visit) {
	level := s.dirty.Level(v.path)
	v.all = v.all || old.dir == nil || level == watch.Tree
	if !v.all && level == watch.Clean {
		e.Hash, e.dir = old.Hash, old.dir
		return
	}
	if old.dir == nil {
		old.dir = new(listing)
	}
	fd, err := open(parent, e.Name, unix.O_DIRECTORY)
	if err == nil {
		dir := os.NewFile(uintptr(fd), v.path)
		defer dir.Close()
		if v.all || level == watch.Entries {
			e.dir, err = s.list(dir, old.dir, &v)
		} else {
			e.dir = &listing{slices.Clone(old.dir.entries), old.dir.rules, old.dir.sources}
		}
	}
	if err != nil {
		if exhausted(err) {
			s.fail(fmt.Errorf("%s: %w", v.path, err))
		}
		*e = Entry{Name: e.Name, Kind: Opaque, Perm: e.Perm}
		return
	}
	s.descend(fd, e.dir, old.dir.entries, v)
	if old.Kind == Dir && slices.EqualFunc(e.dir.entries, old.dir.entries, func(a, b Entry) bool {
		return a.Hash == b.Hash && a.Kind == b.Kind && a.Perm == b.Perm && a.Name == b.Name
	}) {
		e.Hash = old.Hash
		return
	}
	data := Encode(e.dir.entries)
	e.Hash = s.Keys.Sum(data)
	s.put(e.Hash, data)
}

// descend enters the directories in l, side by side while there are slots.
func (s *scan) descend(dir int, l *listing, old []Entry, v visit) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for i := range l.entries {
		e := &l.entries[i]
		if e.Kind != Dir {
			continue
		}
		was := seek(&old, e.Name)
		below := visit{join(v.path, e.Name), v.depth + 1, l.rules, v.all}
		if !v.all {
			s.enter(dir, e, was, below) // most likely clean, and not worth a goroutine
			continue
		}
		select {
		case s.slots <- struct{}{}:
			wg.Go(func() {
				s.enter(dir, e, was, below)
				<-s.slots
			})
		default:
			s.enter(dir, e, was, below)
		}
	}
}

// list reads one directory, leaving its subdirectories to be entered.
func (s *scan) list(dir *os.File, old *listing, v *visit) (*listing, error) {
	s.Watcher.Add(v.path) // first, so that no change falls between the reading and the watching
	names, err := s.names(dir)
	if err != nil {
		return nil, err
	}
	l := &listing{entries: make([]Entry, 0, len(names))}
	l.rules, l.sources = rulesOf(v.path, names, v.rules, v.depth == 0)
	v.all = v.all || !slices.Equal(l.sources, old.sources)

	fd, olds, size := int(dir.Fd()), old.entries, int64(0)
	var st unix.Stat_t
	for _, name := range names {
		if name == ".git" || s.excluded(v.path, name) {
			continue
		}
		e, err := lstat(fd, name, &st)
		if err != nil {
			return nil, err
		}
		switch e.Kind {
		case Dir:
			if v.depth == maxDepth || regenerable(name) || l.rules.Ignores(join(v.path, name), true) {
				e.Kind = Opaque
			}
		case File, Symlink:
			keep := st.Size <= maxIgnoredFile || st.Size <= maxFile && !l.rules.Ignores(join(v.path, name), false)
			if keep {
				size += st.Size
			}
			if s.bytes.Load()+size > s.MaxBytes {
				s.fail(fmt.Errorf("%w: it holds over %d MB; work in a smaller directory, or list large ones in .gitignore", ErrTooLarge, s.MaxBytes>>20))
			}
			was := seek(&olds, name)
			if err := s.file(fd, &e, was, keep); err != nil {
				return nil, err
			}
			if st.Nlink > 1 {
				s.Watcher.Mark(v.path) // a write through another name raises no event here
				if e.Hash != was.Hash || e.Perm != was.Perm {
					s.linked.Store(true)
				}
			}
		}
		if e.Kind != Absent {
			l.entries = append(l.entries, e)
		}
	}
	s.bytes.Add(size)
	return l, nil
}

// names returns the sorted names in dir, and gives up as soon as there are too many.
func (s *scan) names(dir *os.File) (names []string, err error) {
	for s.ctx.Err() == nil {
		batch, err := dir.Readdirnames(4096)
		if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return nil, err
		}
		names = append(names, batch...)
		if s.entries.Add(int64(len(batch))) > s.MaxEntries {
			s.fail(fmt.Errorf("%w: it holds over %d files; work in a smaller directory, or list large ones in .gitignore", ErrTooLarge, s.MaxEntries))
		}
	}
	slices.Sort(names)
	return names, s.ctx.Err()
}

// file completes the entry of a file or symlink. A large ignored file is hashed
// though not kept, so that it compares equal to itself under other rules.
func (s *scan) file(dir int, e *Entry, old Entry, keep bool) error {
	if e.stamp == old.stamp && e.Perm == old.Perm && old.Kept() == keep {
		e.Kind, e.Hash = old.Kind, old.Hash
		return nil
	}
	if err := s.ctx.Err(); err != nil || s.Put == nil {
		return err
	}
	data, err := e.read(dir, s.Keys)
	if err != nil {
		return err
	}
	s.Effort.Add(int64(len(data)) + 4096)
	if !e.stamp.settled(s.began) {
		e.stamp = stamp{}
	}
	switch {
	case e.Kind == Absent || e.Kind == Unkept:
	case keep:
		s.put(e.Hash, data)
	default:
		e.Kind = Unkept
	}
	return nil
}

func (s *scan) put(name pack.Hash, data []byte) {
	if s.Put != nil && s.ctx.Err() == nil {
		if err := s.Put(name, data); err != nil {
			s.fail(err)
		}
	}
}

func (s *scan) excluded(dir, name string) bool {
	return slices.ContainsFunc(s.Exclude, func(path string) bool { return strings.HasSuffix(path, name) && path == join(dir, name) })
}

// join is filepath.Join for parts that are known to be clean.
func join(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }
