package files

import (
	"context"
	"strings"

	"github.com/pawl-runtime/pawl/tool"
)

// maxFollowed is the most bytes of diffs that [Follow] shows the model.
const maxFollowed = 6000

// Follow is for a hook that may rewrite the files that a call has just changed, as a
// formatter does. It runs change, and adds to the call's result what that did to
// paths. If the model is shown the whole difference, it can go on editing the file;
// otherwise it must read it again first, and is told so.
func Follow(ctx context.Context, result *tool.Result, paths []string, change func()) {
	w, done := workspaceOf(ctx).confine()
	defer done()
	var known []outcome
	for _, path := range paths {
		if f, err := w.lookup(path); err == nil && f.path == path {
			if old, err := w.snapshot(f); err == nil && old.info != nil {
				o := outcome{old: old}
				o.file = f
				known = append(known, o)
			}
		}
	}
	change()
	room := maxFollowed
	for _, o := range known {
		now, err := w.snapshot(o.file)
		if err != nil || now.hash == o.old.hash {
			continue
		}
		name := strings.TrimPrefix(o.name, "/")
		text := unified("a/"+name, "b/"+name, o.old.data, now.data)
		if w.hides(o.path) || now.info == nil {
			text = ""
		}
		if len(result.Diff)+len(text) <= maxDiff {
			result.Diff += text
		}
		if _, hunks, ok := strings.Cut(text, "\n@@"); ok && len(hunks) <= room && lastSeen(ctx, o.file) == o.old.hash {
			room -= len(hunks)
			markSeen(ctx, o.file, now.hash)
			result.Text += "\n\nA hook then changed " + o.name + ":\n@@" + strings.TrimSuffix(hunks, "\n")
		} else {
			result.Text += "\n\nA hook then changed " + o.name + ". Read it before you edit it again."
		}
	}
}
