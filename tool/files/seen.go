package files

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/instructions"
	"github.com/pawl-runtime/pawl/tool"
)

// The session's notes say what the model has seen. Most calls add one to the log, so they are short.
const (
	noteFile = "file:" // and a file's id: its hash when last read or written
	noteDir  = "dir:"  // and a directory's id: when its instructions were looked for, counted in compactions from 1
)

// maxNested is the most of a result that instructions take up.
const maxNested = 16_000

// A hash stands for a file's content. The empty hash stands for no file.
type hash string

func hashOf(data []byte) hash {
	sum := sha256.Sum256(data)
	return shorten(sum[:])
}

func shorten(sum []byte) hash { return hash(base64.RawURLEncoding.EncodeToString(sum[:12])) }

func lastSeen(ctx context.Context, f file) hash { return hash(tool.Note(ctx, noteFile+f.id)) }

func markSeen(ctx context.Context, f file, h hash) {
	if lastSeen(ctx, f) != h {
		tool.SetNote(ctx, noteFile+f.id, string(h))
	}
}

// nested returns, to be appended to a result, the instructions of the
// directories between the workspace and files that the model does not have.
func (w workspace) nested(ctx context.Context, files ...file) string {
	if tool.Note(ctx, instructions.Off) != "" {
		return ""
	}
	var dirs []string
	top, epoch := w.resolvedDir(), strconv.Itoa(1+tool.CallOf(ctx).Compactions)
	for _, f := range files {
		if filepath.IsAbs(f.id) {
			continue
		}
		for _, dir := range disk.Descend(top, filepath.Join(top, filepath.Dir(f.id))) {
			// Reads run side by side, and SetNote picks one of them. Note only spares the log.
			if key := noteDir + relative(top, dir); tool.Note(ctx, key) != epoch && tool.SetNote(ctx, key, epoch) != epoch {
				dirs = append(dirs, dir)
			}
		}
	}
	found, err := instructions.Find(w.fs, dirs, func(path string) bool {
		rel, inside := disk.Within(top, path)
		return inside && !strings.HasPrefix(rel, ".git/") && !w.hides(path)
	})
	for i := range found {
		found[i].Path = relative(top, found[i].Path)
	}
	found = slices.DeleteFunc(found, func(in instructions.File) bool {
		return slices.ContainsFunc(files, func(f file) bool { return f.id == in.Path })
	})
	var text string
	if len(found) > 0 {
		text = "\n\n" + instructions.Join(found, maxNested)
	}
	if err != nil {
		text += "\n\n[" + err.Error() + "]"
	}
	return text
}
