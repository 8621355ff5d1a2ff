package files

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pawl-runtime/pawl/internal/textfile"
)

const (
	maxDiff   = 32_000  // bytes of a call's diff, which is stored in the log
	maxDiffed = 4 << 20 // bytes of a file that is compared
)

// A diff shows people what a call changes.
type diff struct {
	text  strings.Builder
	moved map[string]bool // paths whose deletion is already shown as a move
}

func (d *diff) add(o outcome) {
	if d.text.Len() > maxDiff || o.derive == nil && d.moved[o.path] {
		return
	}
	from := "a/" + strings.TrimPrefix(o.source.name, "/")
	to := "b/" + strings.TrimPrefix(o.name, "/")
	if o.old.hash == "" {
		from = "/dev/null"
	}
	if o.derive == nil {
		to = "/dev/null"
	}
	moved := o.source.path != o.path
	if moved {
		if d.moved == nil {
			d.moved = make(map[string]bool)
		}
		d.moved[o.source.path] = true
	}
	if moved || o.old.hash != o.after {
		d.text.WriteString(unified(from, to, o.old.data, o.data))
	}
}

func unified(from, to string, before, after []byte) string {
	header := fmt.Sprintf("--- %s\n+++ %s\n", from, to)
	if max(len(before), len(after)) > maxDiffed {
		return header + "[The file is too large to compare.]\n"
	}
	a, errA := textfile.Decode(before)
	b, errB := textfile.Decode(after)
	if errA != nil || errB != nil {
		return header + "[The file is binary.]\n"
	}
	if text := udiff.Unified(from, to, a.String(), b.String()); text != "" {
		return text
	}
	return header
}

func (d *diff) String() string {
	text := d.text.String()
	if len(text) <= maxDiff {
		return text
	}
	return text[:strings.LastIndexByte(text[:maxDiff], '\n')+1] + "[The rest of the diff is cut.]\n"
}
