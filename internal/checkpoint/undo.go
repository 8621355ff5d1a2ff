package checkpoint

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/checkpoint/tree"
	"github.com/pawl-runtime/pawl/internal/disk"
)

// A ConflictError lists the absolute paths at which an undo would destroy the user's work.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string {
	shown := e.Paths[:min(len(e.Paths), 20)]
	text := "changed by someone other than the agent: " + strings.Join(shown, ", ")
	if more := len(e.Paths) - len(shown); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// Undo puts each path that spans changed back as it was before the first of them,
// and touches no other. It returns what it did, even with an error, and the paths
// that it had to leave: those of which it has no copy, and with force, those where
// a file that the user added is in the way.
//
// It changes nothing if content is missing ([ErrExpired]) or, unless force, if the
// user too has changed one of the paths ([*ConflictError]). A path that is already
// as it should be is no conflict, so an undo that was cut short can be run again.
func (s *Store) Undo(ctx context.Context, spans []Span, force bool) (changed []Change, notKept []string, err error) {
	r := &reader{store: s}
	edits, err := r.edits(ctx, spans)
	if err != nil {
		return nil, nil, err
	}
	files := newFiles(r)
	defer files.close()
	p := plan{files: files, steps: map[string]edit{}}
	for _, e := range edits {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		if err := p.consider(e); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", e.path, err)
		}
	}
	steps, err := p.unblocked(edits)
	if err != nil {
		return nil, nil, err
	}
	if len(p.conflicts) > 0 && !force {
		slices.Sort(p.conflicts)
		return nil, nil, &ConflictError{slices.Compact(p.conflicts)}
	}
	done, err := files.apply(ctx, steps)
	slices.Sort(p.left)
	return summarize(done), p.left, err
}

// A plan decides all that an undo will do before it does any of it.
type plan struct {
	files     *files
	steps     map[string]edit // by path: from its present state to the one wanted
	conflicts []string
	left      []string
}

func (p *plan) consider(e edit) error {
	now, err := p.files.look(e.root, e.path)
	want := e.before
	switch {
	case err != nil:
		return err
	case tree.Same(now, want):
		return nil
	case !want.Kept(), want.Kind == tree.Absent && e.after.Kind == tree.Unkept:
		// A large new file may be the only copy of one that was moved here.
		p.left = append(p.left, e.path)
		return nil
	case want.Kind == tree.Absent && now.IsDir() != e.after.IsDir():
		return nil // the agent's is gone, and this one is the user's
	}
	if e.interleaved || !untouched(now, e) {
		p.conflicts = append(p.conflicts, e.path)
	}
	if want.Kind == tree.File || want.Kind == tree.Symlink {
		if _, err := p.files.reader.content(want); err != nil {
			return err
		}
	}
	p.steps[e.path] = edit{root: e.root, path: e.path, before: now, after: want}
	return nil
}

// untouched reports whether now is as the agent left it, or as an undo that was cut short did.
func untouched(now tree.Entry, e edit) bool {
	switch {
	case now.IsDir() && e.before.IsDir() && e.after.IsDir():
		return now.Perm|0o700 == e.after.Perm|0o700
	case now.IsDir():
		return e.before.IsDir() || e.after.IsDir()
	case now.Kind == tree.Absent && e.before.IsDir() != e.after.IsDir():
		return true // halfway through a swap of a file and a directory
	}
	return tree.Same(now, e.after)
}

// unblocked returns the steps in the order of edits, less those that could be
// taken only by deleting something that is not the agent's.
func (p *plan) unblocked(edits []edit) (steps []edit, err error) {
	for _, e := range edits {
		step, ok := p.steps[e.path]
		if !ok {
			continue
		}
		blockers, err := p.blockers(step)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.path, err)
		}
		if len(blockers) == 0 {
			steps = append(steps, step)
			continue
		}
		p.conflicts, p.left = append(p.conflicts, blockers...), append(p.left, step.path)
		delete(p.steps, step.path)
	}
	return steps, nil
}

func (p *plan) blockers(step edit) ([]string, error) {
	if step.after.Kind == tree.Absent {
		return nil, nil
	}
	// If the user swapped a file for a directory between spans, both it and a path below it have a first state.
	for _, dir := range disk.Descend(step.root, filepath.Dir(step.path)) {
		if kind := p.steps[dir].after.Kind; kind == tree.File || kind == tree.Symlink {
			return []string{dir}, nil
		}
	}
	parent, found, err := p.files.firstNonDirectory(step.root, filepath.Dir(step.path))
	if err != nil {
		return nil, err
	}
	if _, replaced := p.steps[parent]; found && !replaced {
		return []string{parent}, nil
	}
	if step.before.IsDir() && !step.after.IsDir() {
		return p.survivors(step.root, step.path)
	}
	return nil, nil
}

// survivors returns what no step removes from a directory.
func (p *plan) survivors(root, dir string) (paths []string, err error) {
	names, err := p.files.names(root, dir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if step, ok := p.steps[path]; !ok || step.after.Kind != tree.Absent {
			paths = append(paths, path)
		} else if step.before.IsDir() {
			below, err := p.survivors(root, path)
			if err != nil {
				return nil, err
			}
			paths = append(paths, below...)
		}
	}
	return paths, nil
}
