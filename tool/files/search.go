package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/walk"
)

const (
	maxSearchTime = 10 * time.Second
	// Each {a,b} multiplies the work of matching one name.
	maxAlternatives = 4096
)

// A search is the set of files that glob or grep looks at.
type search struct {
	w       workspace
	root    file
	isDir   bool
	pattern string // relative to root
	negated bool   // the files wanted are those that do not match
	depth   int    // how far below root the pattern reaches; 0 is any depth
	unread  int    // directories, known after files has returned
}

// search finds the files below path that match a glob, which may be empty.
func (w workspace) search(path, pattern string) (*search, error) {
	if !doublestar.ValidatePattern(pattern) || alternatives(pattern) > maxAlternatives {
		return nil, fmt.Errorf("%q is not a usable glob; it takes * ? ** [a-z] and a few {a,b}, and \\ makes one of those plain", pattern)
	}
	s, start := w.aim(path, pattern)
	var err error
	if s.root, err = w.lookup(start); err != nil {
		return nil, err
	}
	if err := w.reach(s.root); err != nil {
		return nil, err
	}
	info, err := w.fs.Stat(s.root.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, w.missing(s.root)
	}
	if err == nil && !info.IsDir() {
		err = disk.Regular(info.Mode())
	}
	if err != nil {
		return nil, s.root.fault(err)
	}
	s.isDir = info.IsDir()
	return s, nil
}

// searchReads returns what a search must be judged by. What is hidden below its root is left out as it runs.
func (w workspace) searchReads(path, pattern string) []string {
	_, start := w.aim(path, pattern)
	return w.reads(start)
}

// aim returns a search that lacks its root, and the path of that, without touching the disk.
func (w workspace) aim(path, pattern string) (*search, string) {
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	s := &search{w: w}
	s.pattern, s.negated = strings.CutPrefix(pattern, "!")
	if !strings.Contains(pattern, "/") {
		s.pattern = "**/" + cmp.Or(s.pattern, "*")
	} else if !s.negated {
		// The walk starts after the pattern's plain directories, which may lead anywhere.
		var base string
		base, s.pattern = doublestar.SplitPattern(pattern)
		if filepath.IsAbs(base) || base == "~" || strings.HasPrefix(base, "~/") {
			path = base
		} else {
			path = filepath.Join(w.abs(path), base)
		}
		if !strings.Contains(s.pattern, "**") {
			s.depth = 1 + strings.Count(s.pattern, "/")
		}
	}
	return s, path
}

// alternatives returns an upper bound, up to just over the limit, of the patterns that braces spell.
func alternatives(pattern string) int {
	n := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		n = min(n*(1+strings.Count(group, ",")), maxAlternatives+1)
	}
	return n
}

// files calls visit with each file, in order, until it returns false or ctx ends.
func (s *search) files(ctx context.Context, visit func(f file, kind fs.FileMode) bool) {
	matches := func(rel string) bool { return doublestar.MatchUnvalidated(s.pattern, rel) != s.negated }
	if !s.isDir {
		if matches(filepath.Base(s.root.name)) {
			visit(s.root, 0)
		}
		return
	}
	tree := walk.Tree{FS: s.w.fs, Root: s.root.path, Top: s.w.resolvedDir(), Depth: s.depth, Hides: s.w.hides}
	s.unread = tree.Files(ctx, func(path string, kind fs.FileMode) bool {
		rel := relative(s.root.path, path)
		return !matches(rel) || visit(file{name: filepath.Join(s.root.name, rel), path: path}, kind)
	})
}

// finish adds to out whatever keeps it from being the whole truth. late says
// that time ran out, and unread counts files.
func (s *search) finish(out *listing, late bool, unread int) string {
	switch {
	case out.full:
		out.note("Cut after %d results. Narrow the pattern or the path.", out.count)
	case late:
		out.note("Stopped after %v, before everything was searched. Narrow the path.", maxSearchTime)
	case out.count == 0 && s.isDir:
		out.note("No matches. What .gitignore excludes is searched only if path names it.")
	case out.count == 0:
		out.note("No matches.")
	}
	unread += s.unread
	if unread > 0 && !out.full {
		out.note("%s could not be read.", plain.Count(unread, "file or directory", "files or directories"))
	}
	return out.String()
}
