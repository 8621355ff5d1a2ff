package workbench

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/disk"
)

const (
	maxEntries = 200 // files and directories
	maxBytes   = 8 << 20
)

// Files are a folder's at one moment, by their paths in it.
type Files map[string]File

// A File is the content of one.
type File struct {
	Data       []byte
	Executable bool
}

// walk visits all that counts in the folder, in order, and follows no link.
func (f Folder) walk(visit func(fsys disk.FS, name string, info fs.FileInfo) error) error {
	fsys := disk.Confine([]string{f.Root}, nil)
	defer fsys.Close()
	seen := 0
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		entries, more, err := disk.List(fsys, filepath.Join(f.Dir, dirs[0]), 2*maxEntries)
		if err != nil {
			return err
		}
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isLitter(e.Name()) })
		seen += len(entries)
		if more || seen > maxEntries {
			return fmt.Errorf("a workbench has at most %d files and directories", maxEntries)
		}
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		for _, e := range entries {
			name := path.Join(dirs[0], e.Name())
			info, err := fsys.Lstat(filepath.Join(f.Dir, name))
			if err != nil {
				return err
			}
			if info.IsDir() {
				dirs = append(dirs, name)
			} else if err := visit(fsys, name, info); err != nil {
				return err
			}
		}
	}
	return nil
}

// isLitter reports whether a name is of the kind that editors and interpreters leave behind.
func isLitter(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") || name == "__pycache__"
}

// Stamp returns a text that changes when the files do, and when the last of them was written. It reads none.
func (f Folder) Stamp() (stamp string, written time.Time) {
	sum := sha256.New()
	err := f.walk(func(_ disk.FS, name string, info fs.FileInfo) error {
		fmt.Fprintf(sum, "%q %d %d %d\n", name, info.Mode(), info.Size(), info.ModTime().UnixNano())
		// A time to come is that of a wrong clock, and must not keep a change waiting.
		if t := info.ModTime(); t.After(written) && time.Until(t) < time.Second {
			written = t
		}
		return nil
	})
	fmt.Fprint(sum, err)
	return fmt.Sprintf("%.12x", sum.Sum(nil)), written
}

// Read returns the files, less those that hides reports.
func (f Folder) Read(hides func(path string) bool) (Files, error) {
	files, room := Files{}, int64(maxBytes)
	return files, f.walk(func(fsys disk.FS, name string, info fs.FileInfo) error {
		path := filepath.Join(f.Dir, name)
		if hides(path) {
			return nil
		}
		if err := disk.Regular(info.Mode()); err != nil {
			return fmt.Errorf("%s %w: put a copy in its place", name, err)
		}
		data, _, err := disk.Head(fsys, path, room+1)
		room -= int64(len(data))
		if room < 0 {
			return fmt.Errorf("with %s the files are over the limit of %d MiB", name, maxBytes>>20)
		}
		files[name] = File{data, info.Mode()&0o100 != 0}
		return err
	})
}

// Digest is the same for the same files.
func (files Files) Digest() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%q %t %d\n", name, files[name].Executable, len(files[name].Data))
		sum.Write(files[name].Data)
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// ProblemFile is where a server tells whoever writes a folder why it refused the files. Being hidden, it is not one of them.
const ProblemFile = ".problem"

// Complaint returns the text of a [ProblemFile].
func Complaint(digest, problem string) []byte {
	return fmt.Appendf(nil, "The server refused the files %s:\n%s\n", digest, problem)
}

// Complaint returns what a server has said of just these files, if anything.
func (f Folder) Complaint(files Files) string {
	text, _, _ := disk.Head(disk.Host(), filepath.Join(f.Dir, ProblemFile), 4*maxProblem)
	if head, problem, _ := strings.Cut(string(text), "\n"); strings.Contains(head, files.Digest()) {
		return strings.TrimSpace(problem)
	}
	return ""
}
