package files

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/patch"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/tool"
)

// ApplyPatch returns the tool that adds, changes, moves and deletes files in
// one call. It takes the place of [Edit] for models that were trained on its format.
func ApplyPatch() tool.Tool {
	return tool.New("apply_patch", `Add, change, move or delete files. If any part of the patch does not fit, no file changes.

*** Begin Patch
*** Add File: path
+each line of the new file
*** Delete File: path
*** Update File: path
*** Move to: new path (optional)
@@ a line above the change, such as its function's first (optional)
 unchanged line
-removed line
+added line
*** End Patch

Start each hunk with @@, keep hunks in the file's order, and give about three unchanged lines on each side.`,
		run[patchInput], tool.Idempotent)
}

type patchInput struct {
	Patch string `json:"patch"`
}

func (in patchInput) Intent(ctx context.Context) tool.Intent { return intent(ctx, in) }

func (in patchInput) changes(w workspace) ([]change, error) {
	sections, err := patch.Parse(in.Patch)
	if err != nil {
		return nil, err
	}
	set := changeSet{w: w}
	for _, s := range sections {
		if err := set.add(s); err != nil {
			return nil, err
		}
	}
	for _, a := range set.changes {
		for _, b := range set.changes {
			if _, inside := disk.Within(a.path, b.path); inside && a.path != b.path {
				return nil, fmt.Errorf("the patch has %s both as a file and as a directory; use two patches", a.name)
			}
		}
	}
	return set.changes, nil
}

// A changeSet folds the sections of a patch, which may name a file several
// times, into one change for each file.
type changeSet struct {
	w       workspace
	changes []change
}

func (s *changeSet) index(f file) int {
	return slices.IndexFunc(s.changes, func(c change) bool { return c.path == f.path })
}

// get returns the change so far to the file at path, and whether there is one.
func (s *changeSet) get(path string, follow bool) (change, bool, error) {
	f, err := s.w.lookupLink(path)
	if err == nil && follow && s.index(f) < 0 { // a link that the patch has deleted leads nowhere
		f, err = s.w.lookup(path)
	}
	if i := s.index(f); err == nil && i >= 0 {
		return s.changes[i], true, nil
	}
	return change{file: f, source: f}, false, err
}

// set keeps a change in its place in the order, or puts it last if it has none.
func (s *changeSet) set(c change) {
	if i := s.index(c.file); i >= 0 {
		s.changes[i] = c
	} else {
		s.changes = append(s.changes, c)
	}
}

func (s *changeSet) add(section patch.File) error {
	c, known, err := s.get(section.Path, section.Kind != patch.Delete)
	if err != nil {
		return err
	}
	if section.Kind != patch.Add {
		if known && c.derive == nil {
			return fmt.Errorf("%s is deleted or moved earlier in the patch", c.name)
		}
		c.existing = c.existing || !known
	}
	switch section.Kind {
	case patch.Add:
		c.derive = rewrite(section.Content)
	case patch.Delete:
		c.source, c.derive, c.existing = c.file, nil, !known
	case patch.Update:
		c.derive = update(c.derive, section.Hunks)
		if section.MoveTo != "" {
			return s.move(c, section)
		}
	}
	s.set(c)
	return nil
}

func (s *changeSet) move(from change, section patch.File) error {
	if info, err := disk.Host().Lstat(s.w.abs(section.Path)); err == nil && info.Mode().Type() == fs.ModeSymlink {
		return fmt.Errorf("%s is a symlink; move it with a command", from.name)
	}
	to, known, err := s.get(section.MoveTo, false)
	switch {
	case err != nil:
		return err
	case to.path == from.path:
		s.set(from)
		return nil
	case known && to.derive != nil:
		return fmt.Errorf("%s is both written and moved onto in the patch", to.name)
	case from.source.path != from.path:
		// Files that trade places have no order in which a crash could not lose one.
		return fmt.Errorf("%s is moved twice; use two patches", from.source.name)
	}
	// Both go last, the old place after the new, so that it outlives its use as a source.
	s.changes = slices.DeleteFunc(s.changes, func(c change) bool { return c.path == from.path || c.path == to.path })
	s.changes = append(s.changes,
		change{file: to.file, source: from.file, derive: from.derive, existing: from.existing, vacant: !known || to.vacant},
		change{file: from.file, source: from.file})
	return nil
}

// update applies hunks to what earlier, if not nil, makes of a file.
func update(earlier derive, hunks []patch.Hunk) derive {
	return func(data []byte) (_ []byte, remark string, err error) {
		if earlier != nil {
			if data, remark, err = earlier(data); err != nil {
				return nil, "", err
			}
		}
		if len(hunks) == 0 {
			return data, remark, nil
		}
		text, err := textfile.Decode(data)
		if err != nil {
			return nil, "", fmt.Errorf("%w; change it with a command", err)
		}
		edits, err := patch.Edits(text.String(), hunks)
		if err != nil {
			return nil, "", fmt.Errorf("%w\nNo file was changed; correct the hunk, and send the whole patch again", err)
		}
		data, err = applyEdits(text, edits)
		return data, remark, err
	}
}
