package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/tool"
)

// The largest file that the tools change. Comparing and matching cost memory for each line.
const (
	maxChanged      = 32 << 20
	maxChangedLines = 1_000_000
)

// A changer is the input of a tool that changes files.
type changer interface {
	// changes reads no content, so it is cheap, and gives the same answer when
	// the call runs again. A file has one change at most, which comes after any
	// change that has the file as its source.
	changes(w workspace) ([]change, error)
}

// A change is what a call does to one file.
type change struct {
	file
	source file   // whose content it starts from: the file itself, unless it is moved here
	derive derive // nil deletes the file
	// existing says that the source must exist, and vacant that the file must not.
	existing, vacant bool
}

// A derive returns new content from old, which is nil for a file that does not
// exist, and perhaps a remark for the model. It depends on nothing else.
type derive func(old []byte) (data []byte, remark string, err error)

// A snapshot is a file as it is on disk. The zero value is a file that does not exist.
type snapshot struct {
	data []byte
	hash hash
	info fs.FileInfo // of a regular file
}

func (w workspace) snapshot(f file) (snapshot, error) {
	info, err := w.fs.Lstat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return snapshot{}, nil
	case err != nil:
		return snapshot{}, f.fault(err)
	case info.Mode().Type() == fs.ModeSymlink: // only a link that is being deleted is not followed
		target, err := w.fs.Readlink(f.path)
		return snapshot{hash: hashOf([]byte("\x00link " + target))}, err
	case info.Size() > maxChanged:
		return snapshot{}, fmt.Errorf("%s is over the limit of %d MB; change it with a command", f.name, maxChanged>>20)
	}
	data, info, err := disk.Head(w.fs, f.path, maxChanged+1)
	if err != nil {
		return snapshot{}, f.fault(err)
	}
	return snapshot{data, hashOf(data), info}, nil
}

// An outcome is a change, worked out against the disk.
type outcome struct {
	change
	old    snapshot // of the source
	data   []byte
	after  hash
	remark string
}

// work returns the outcome of c, given the present state of its file.
func (w workspace) work(c change, present snapshot) (o outcome, err error) {
	o = outcome{change: c, old: present}
	if c.source.path != c.path {
		if o.old, err = w.snapshot(c.source); err != nil {
			return o, err
		}
	}
	if c.existing && o.old.hash == "" {
		return o, w.missing(c.source)
	}
	if c.derive == nil {
		return o, nil
	}
	if o.data, o.remark, err = c.derive(o.old.data); err != nil {
		return o, c.source.fault(err)
	}
	o.after = hashOf(o.data)
	return o, nil
}

// A step is all that the log holds of a change.
type step struct {
	Before hash `json:"before,omitempty"`
	After  hash `json:"after,omitempty"`
}

// plan checks that every change can be made, and makes none. It returns their
// steps by file id, and shows each outcome to visit.
func (w workspace) plan(ctx context.Context, changes []change, visit func(outcome)) (map[string]step, error) {
	steps := make(map[string]step)
	for _, c := range changes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		present, err := w.snapshot(c.file)
		if err != nil {
			return nil, err
		}
		if err := w.admit(ctx, c, present); err != nil {
			return nil, err
		}
		o, err := w.work(c, present)
		if err != nil {
			return nil, err
		}
		if losesSecret(o, tool.CallOf(ctx).Secrets) {
			return nil, fmt.Errorf("%s holds a secret that you were shown as %s, and this would overwrite it with that mark; "+
				"edit only the other lines", c.name, redact.Mark)
		}
		steps[c.id] = step{present.hash, o.after}
		visit(o)
	}
	return steps, nil
}

// losesSecret reports whether a model is writing back a file as it saw it, redacted.
// The diff would be redacted too, so nobody would see the loss.
func losesSecret(o outcome, secrets []string) bool {
	mark := []byte(redact.Mark)
	return bytes.Count(o.data, mark) > bytes.Count(o.old.data, mark) &&
		slices.ContainsFunc(secrets, func(s string) bool { return bytes.Contains(o.old.data, []byte(s)) })
}

// admit says whether a file in its present state may be changed at all.
func (w workspace) admit(ctx context.Context, c change, present snapshot) error {
	switch seen := lastSeen(ctx, c.file); {
	case c.vacant && present.hash != "":
		return fmt.Errorf("%s already exists; delete it earlier in the patch, or choose another name", c.name)
	case present.info == nil:
		return nil // even if it has vanished since it was read: nobody's work is lost
	case seen != "" && seen != present.hash:
		return fmt.Errorf("%s has changed since you last read it, so nothing was changed; read it again, then redo your change", c.name)
	case !disk.Writable(w.fs, c.path, present.info):
		return fmt.Errorf("%s is read-only; if it is meant to change, make it writable first", c.name)
	case bytes.Count(present.data, []byte("\n")) > maxChangedLines:
		return fmt.Errorf("%s is over the limit of %d lines; change it with a command", c.name, maxChangedLines)
	}
	return nil
}

// intent describes a call that changes files.
func intent(ctx context.Context, in changer) tool.Intent {
	w := workspaceOf(ctx)
	changes, err := in.changes(w)
	if err != nil {
		// The run may get further than this did. With no paths at all it would count as
		// not judged, and reach the whole workspace; with this one it reaches no file.
		return tool.Intent{Reads: w.dirs[:1:1], Preview: func() string { return wouldFail + err.Error() }}
	}
	var i tool.Intent
	var names []string
	for _, c := range changes {
		names, i.Writes = append(names, c.name), append(i.Writes, c.path)
		i.Reads = append(i.Reads, w.hiddenName(c.file)...)
	}
	i.Subject = strings.Join(names, ", ")
	i.Preview = func() string { return w.preview(ctx, changes, i.Writes) }
	return i
}

const wouldFail = "This would fail: "

// preview returns the diff of changes for the person who is asked to grant their paths.
func (w workspace) preview(ctx context.Context, changes []change, paths []string) string {
	if slices.ContainsFunc(paths, w.hides) { // the preview is kept in the log, whatever the answer
		return "No preview: a rule restricts reading this file."
	}
	w.granted = paths
	w, done := w.confine()
	defer done()
	var d diff
	if _, err := w.plan(ctx, changes, d.add); err != nil {
		return wouldFail + err.Error()
	}
	return d.String()
}

// only returns the changes of a call that makes one file's content from its own.
func (w workspace) only(path string, existing bool, derive derive) ([]change, error) {
	if path == "" || strings.HasSuffix(path, "/") {
		return nil, fmt.Errorf("the path %q names no file", path)
	}
	f, err := w.lookup(path)
	if err != nil {
		return nil, err
	}
	return []change{{file: f, source: f, derive: derive, existing: existing}}, nil
}
