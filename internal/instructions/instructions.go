// Package instructions finds the AGENTS.md files that apply to a directory.
package instructions

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

const (
	maxText    = 64 << 10 // of all the files in a system prompt
	maxEntries = 10_000   // of a directory, searched for a name in other letter case
)

// Off is the key of a note. In a session that has it, tools add no instructions to their results.
const Off = "instructions:off"

// Load returns the instructions for the system prompt: the user's own from
// userDir, which may be "", then those from the repository's root down to dir.
// If a file cannot be read, it returns the others along with the error.
// hides, if given, leaves out files of the repository, by the path that they lead to.
func Load(userDir, dir string, hides ...func(path string) bool) (text string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	fsys := disk.Host()
	var own []File
	var ownErr error
	if userDir != "" {
		if userDir, err = filepath.Abs(userDir); err != nil {
			return "", err
		}
		own, ownErr = Find(fsys, []string{userDir}, func(string) bool { return true })
	}
	root, ok := disk.Repository(fsys, dir)
	if !ok {
		root = dir
	}
	top, err := disk.Resolve(fsys, root)
	if err != nil {
		return Join(own, maxText), errors.Join(ownErr, err)
	}
	// A repository may be a stranger's, with a link to a file that must not reach a provider.
	files, err := Find(fsys, append([]string{root}, disk.Descend(root, dir)...), func(path string) bool {
		rel, inside := disk.Within(top, path)
		hidden := slices.ContainsFunc(hides, func(h func(string) bool) bool { return h(path) })
		return inside && !hidden && !strings.HasPrefix(rel, ".git/") && strings.EqualFold(filepath.Ext(rel), ".md")
	})
	files = slices.DeleteFunc(files, func(f File) bool { return len(own) > 0 && os.SameFile(f.info, own[0].info) })
	return Join(append(own, files...), maxText), errors.Join(ownErr, err)
}

// A File is the instructions of one directory.
type File struct {
	Path, Text string
	info       fs.FileInfo
}

// Find returns the instructions of each of dirs that has some. A file that is
// reached twice counts once. If one cannot be read, it returns the others along
// with the error. A file is passed over unless admits accepts the path that it leads to.
func Find(fsys disk.FS, dirs []string, admits func(path string) bool) ([]File, error) {
	var files []File
	var errs []error
	for _, dir := range dirs {
		f, err := findIn(fsys, dir, admits)
		if err != nil {
			errs = append(errs, fmt.Errorf("reading instructions: %w", err))
		} else if f.Text != "" && !slices.ContainsFunc(files, func(g File) bool { return os.SameFile(f.info, g.info) }) {
			files = append(files, f)
		}
	}
	return files, errors.Join(errs...)
}

func findIn(fsys disk.FS, dir string, admits func(string) bool) (File, error) {
	// The usual name is tried first, which spares listing the directory.
	if f, err := read(fsys, filepath.Join(dir, "AGENTS.md"), admits); err != nil || f.Text != "" {
		return f, err
	}
	names := []string{"CLAUDE.md"}
	entries, _, _ := disk.List(fsys, dir, maxEntries) // a directory may allow opening but not listing
	for _, e := range entries {
		if name := e.Name(); strings.EqualFold(name, "AGENTS.md") || strings.EqualFold(name, "CLAUDE.md") {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a), strings.ToLower(b)), cmp.Compare(a, b))
	})
	for _, name := range slices.Compact(names) {
		if f, err := read(fsys, filepath.Join(dir, name), admits); err != nil || f.Text != "" {
			return f, err
		}
	}
	return File{}, nil
}

// read returns a File without text if there is no text file at path.
func read(fsys disk.FS, path string, admits func(string) bool) (File, error) {
	target, err := disk.Resolve(disk.Host(), path)
	if err != nil {
		return File{}, unlessAbsent(err)
	}
	if !admits(target) {
		return File{}, nil
	}
	// No character takes over twice as much on disk, so this is more than can be shown.
	data, info, err := disk.Head(fsys, target, 3*maxText)
	var text *textfile.Text
	if err == nil {
		text, err = textfile.Decode(data)
	}
	if err == nil {
		return File{path, strings.TrimSpace(text.String()), info}, nil
	}
	return File{}, unlessAbsent(err)
}

func unlessAbsent(err error) error {
	for _, absent := range []error{fs.ErrNotExist, syscall.ENOTDIR, syscall.ELOOP, disk.ErrIrregular, disk.ErrOutside, textfile.ErrBinary} {
		if errors.Is(err, absent) {
			return nil
		}
	}
	return err
}

// Join returns files as one text, each headed by its path. Their texts share
// limit bytes: the longest are cut first, so that none crowds out another.
func Join(files []File, limit int) string {
	sizes := make([]int, len(files))
	for i, f := range files {
		sizes[i] = len(f.Text)
	}
	slices.Sort(sizes)
	share := limit
	for i, size := range sizes {
		if share = limit / (len(sizes) - i); size > share {
			break
		}
		limit -= size
	}

	parts := make([]string, len(files))
	for i, f := range files {
		text := textfile.Clip(f.Text, share)
		if len(text) < len(f.Text) {
			text += fmt.Sprintf("\n[Cut after %d bytes. Read the file for the rest.]", len(text))
		}
		parts[i] = "Instructions from " + f.Path + ":\n\n" + text
	}
	return strings.Join(parts, "\n\n")
}
