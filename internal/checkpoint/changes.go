package checkpoint

import (
	"context"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/checkpoint/tree"
	"github.com/pawl-runtime/pawl/internal/disk"
)

// A Span is the ids of the checkpoints around one call.
type Span struct {
	Before, After string
	// Except lists paths whose difference is not the call's doing.
	Except []string
	// Hidden are left out too, and are not for the caller to name.
	Hidden []string
}

// A Kind says what happened to a path.
type Kind string

// The kinds of change.
const (
	Added   Kind = "added"
	Changed Kind = "changed"
	Deleted Kind = "deleted"
)

// A Change is what happened to an absolute path, in which symlinks are resolved.
// A directory that came or went is listed only if nothing inside it is.
type Change struct {
	Path string
	Kind Kind
}

// An edit is the net effect of spans on one path.
type edit struct {
	root, path    string
	before, after tree.Entry
	interleaved   bool // the user changed it between two spans that did
}

// Changes returns the net effect of spans, which are in order, sorted by path:
// the first state of a path against the last, among the spans that touched it.
func (s *Store) Changes(ctx context.Context, spans []Span) ([]Change, error) {
	edits, err := (&reader{store: s}).edits(ctx, spans)
	return summarize(edits), err
}

func summarize(edits []edit) (changes []Change) {
	parents := map[string]bool{}
	for _, e := range edits {
		parents[filepath.Dir(e.path)] = true
	}
	for _, e := range edits {
		kind, implied := Changed, false
		switch {
		case e.before.Kind == tree.Absent:
			kind, implied = Added, parents[e.path]
		case e.after.Kind == tree.Absent:
			kind, implied = Deleted, parents[e.path]
		}
		if !implied {
			changes = append(changes, Change{e.path, kind})
		}
	}
	return changes
}

// edits returns the net effect of spans by path, so a directory precedes its entries.
func (r *reader) edits(ctx context.Context, spans []Span) ([]edit, error) {
	byPath := map[string]edit{}
	note := func(e edit) {
		if first, ok := byPath[e.path]; ok {
			// Calls that ran side by side both start from the first state, and no work of the user's is in that.
			e.interleaved = first.interleaved || !tree.Same(e.before, first.after) && !tree.Same(e.before, first.before)
			e.before = first.before
		}
		byPath[e.path] = e
	}
	for _, span := range spans {
		if span.Before == span.After {
			continue
		}
		except := map[string]bool{}
		for _, path := range slices.Concat(span.Except, span.Hidden) {
			except[path] = true
		}
		note := func(e edit) {
			if !except[e.path] {
				note(e)
			}
		}
		before, err := r.roots(span.Before)
		if err != nil {
			return nil, err
		}
		after, err := r.roots(span.After)
		if err != nil {
			return nil, err
		}
		for a, b := range pairs(before, after) {
			// Of a root that only one side recorded, nothing is known.
			if a.Name == b.Name {
				if err := r.compare(ctx, edit{root: a.Name, path: a.Name, before: a, after: b}, note); err != nil {
					return nil, err
				}
			}
		}
	}
	var edits []edit
	for _, e := range byPath {
		clutter := e.before.Kind == tree.Absent && (e.after.Kind == tree.Opaque || e.after.Kind == tree.Special) ||
			e.after.Kind == tree.Absent && disk.IsDraft(e.path) // a child was writing while its sibling took a checkpoint
		if !clutter && !tree.Same(e.before, e.after) && !r.store.excluded(e.root, e.path) {
			edits = append(edits, e)
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return strings.Compare(a.path, b.path) })
	return edits, nil
}

// compare notes each difference at and below e.path.
func (r *reader) compare(ctx context.Context, e edit, note func(edit)) error {
	if !tree.Same(e.before, e.after) {
		note(e)
	}
	if e.before.IsDir() && e.after.IsDir() && (e.before.Kind != e.after.Kind || e.before.Hash == e.after.Hash) {
		return nil // the same inside, or seen on one side only
	}
	before, err := r.children(e.before)
	if err != nil {
		return err
	}
	after, err := r.children(e.after)
	if err != nil {
		return err
	}
	for a, b := range pairs(before, after) {
		if a == b {
			continue
		}
		if err := r.compare(ctx, edit{root: e.root, path: filepath.Join(e.path, max(a.Name, b.Name)), before: a, after: b}, note); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// pairs matches two sorted lists by name. The side that lacks a name yields the zero entry.
func pairs(as, bs []tree.Entry) iter.Seq2[tree.Entry, tree.Entry] {
	return func(yield func(a, b tree.Entry) bool) {
		for len(as) > 0 || len(bs) > 0 {
			var a, b tree.Entry
			switch {
			case len(bs) == 0 || len(as) > 0 && as[0].Name < bs[0].Name:
				a, as = as[0], as[1:]
			case len(as) == 0 || bs[0].Name < as[0].Name:
				b, bs = bs[0], bs[1:]
			default:
				a, as, b, bs = as[0], as[1:], bs[0], bs[1:]
			}
			if !yield(a, b) {
				return
			}
		}
	}
}
