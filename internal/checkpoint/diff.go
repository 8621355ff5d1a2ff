package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pawl-runtime/pawl/internal/checkpoint/tree"
)

const maxDiffed = 2 << 20 // bytes of one side

// Diff writes the net effect of spans as a patch that git apply accepts, with
// paths relative to base. What a patch cannot carry is noted in lines that start
// with #, which Git passes over.
func (s *Store) Diff(ctx context.Context, w io.Writer, base string, spans []Span) error {
	r := &reader{store: s}
	edits, err := r.edits(ctx, spans)
	if err != nil {
		return err
	}
	base = resolve(base)
	for _, e := range edits {
		name, err := filepath.Rel(base, e.path)
		if err != nil {
			return err
		}
		text, err := r.patch(name, e.before, e.after)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// A side is a path's state as Git sees it. A directory is nothing, and has no mode.
type side struct{ mode, text string }

func (r *reader) patch(name string, before, after tree.Entry) (string, error) {
	note := func(what string) (string, error) {
		change := summarize([]edit{{path: "/" + name, before: before, after: after}})[0]
		return fmt.Sprintf("# %s %s: %s\n", what, change.Kind, quote(name)), nil
	}
	if !before.Kept() || !after.Kept() {
		return note("Unrecorded content")
	}
	var sides [2]side
	for i, e := range []tree.Entry{before, after} {
		switch {
		case e.Kind == tree.Symlink:
			sides[i].mode = "120000"
		case e.Kind == tree.File && e.Perm&0o100 != 0:
			sides[i].mode = "100755"
		case e.Kind == tree.File:
			sides[i].mode = "100644"
		default:
			continue
		}
		if before.Kind == after.Kind && before.Hash == after.Hash {
			continue
		}
		data, err := r.content(e)
		switch {
		case err != nil:
			return "", err
		case bytes.IndexByte(data, 0) >= 0:
			return note("Binary file")
		case len(data) > maxDiffed:
			return note("Large file")
		}
		sides[i].text = string(data)
	}
	a, b := sides[0], sides[1]
	switch {
	case a == b && before.Kind == after.Kind:
		return fmt.Sprintf("# Permissions changed from %04o to %04o: %s\n", before.Perm, after.Perm, quote(name)), nil
	case a == b:
		return "", nil
	case a.mode != "" && b.mode != "" && before.Kind != after.Kind:
		return gitPatch(name, a, side{}) + gitPatch(name, side{}, b), nil // how Git spells a change of type
	}
	return gitPatch(name, a, b), nil
}

func gitPatch(name string, a, b side) string {
	from, to := quote("a/"+name), quote("b/"+name)
	header := fmt.Sprintf("diff --git %s %s\n", from, to)
	if strings.Contains(name, " ") {
		from, to = from+"\t", to+"\t" // tells patch where the name ends
	}
	switch {
	case a.mode == "":
		header, from = header+"new file mode "+b.mode+"\n", "/dev/null"
	case b.mode == "":
		header, to = header+"deleted file mode "+a.mode+"\n", "/dev/null"
	case a.mode != b.mode:
		header += "old mode " + a.mode + "\nnew mode " + b.mode + "\n"
	}
	return header + udiff.Unified(from, to, a.text, b.text)
}

// quote writes a name as Git does: in quotes, with octal escapes, unless it is plain ASCII.
func quote(name string) string {
	var out strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&out, `\%03o`, c)
		} else {
			out.WriteByte(c)
		}
	}
	if out.Len() == len(name) {
		return name
	}
	return `"` + out.String() + `"`
}
