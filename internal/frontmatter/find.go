package frontmatter

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

const (
	maxFile    = 256 << 10
	maxEntries = 1000 // looked at in one search
	maxDepth   = 4
	maxName    = 64
)

// A Finder reads the files below a directory. One that is broken costs only itself.
type Finder struct {
	// Admit says why a file may not be read. It gets the path that links lead to.
	Admit func(path string) error
	// Problems has an error for each file that was left out.
	Problems []error

	// These last for one search.
	looked int
	start  string
	below  *disk.Confined // start, once a file has been found there
}

func (f *Finder) begin(path string) (end func()) {
	f.looked, f.start, f.below = 0, path, nil
	return func() {
		if f.below != nil {
			f.below.Close()
		}
	}
}

// head follows no link, so what was admitted is what is read.
func (f *Finder) head(path string) (data []byte, err error) {
	if _, inside := disk.Within(f.start, filepath.Dir(path)); !inside {
		only := disk.Confine(nil, []string{path})
		defer only.Close()
		data, _, err = disk.Head(only, path, maxFile+1)
		return data, err
	}
	if f.below == nil {
		f.below = disk.Confine([]string{f.start}, nil)
	}
	data, _, err = disk.Head(f.below, path, maxFile+1)
	return data, err
}

// Skills returns the SKILL.md of dir, or else those of the directories below it. Each
// is named by its front matter, or else by its directory.
func (f *Finder) Skills(dir string) []Doc {
	defer f.begin(dir)()
	return f.skills(dir, 0)
}

func (f *Finder) skills(dir string, depth int) (docs []Doc) {
	entries := f.list(dir, depth)
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), "SKILL.md") }); i >= 0 {
		d, ok := f.read(filepath.Join(dir, entries[i].Name()))
		if d.Name = d.Text("name"); !IsName(d.Name) {
			d.Name = nameOf(filepath.Base(dir))
		}
		if ok {
			docs = append(docs, d)
		}
		return docs
	}
	for _, e := range entries {
		if !e.Type().IsRegular() {
			docs = append(docs, f.skills(filepath.Join(dir, e.Name()), depth+1)...)
		}
	}
	return docs
}

// Files returns the Markdown file at path, or those below it. git/sync.md is named git:sync.
func (f *Finder) Files(path string) []Doc {
	defer f.begin(path)()
	return f.files(path, "", 0)
}

func (f *Finder) files(path, prefix string, depth int) (docs []Doc) {
	base := filepath.Base(path)
	if ext := filepath.Ext(base); strings.EqualFold(ext, ".md") {
		d, ok := f.read(path)
		d.Name = prefix + nameOf(strings.TrimSuffix(base, ext))
		if ok {
			docs = append(docs, d)
		}
		return docs
	}
	if depth > 0 {
		prefix += nameOf(base) + ":"
	}
	for _, e := range f.list(path, depth) {
		if !strings.EqualFold(e.Name(), "README.md") {
			docs = append(docs, f.files(filepath.Join(path, e.Name()), prefix, depth+1)...)
		}
	}
	return docs
}

// list returns the entries of a directory that are worth a look, in order.
func (f *Finder) list(dir string, depth int) []fs.DirEntry {
	if depth > maxDepth || f.looked > maxEntries {
		return nil
	}
	entries, _, err := disk.List(disk.Host(), dir, 10*maxEntries)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		f.Problems = append(f.Problems, err)
	}
	f.looked++
	if f.looked > maxEntries || len(entries) > maxEntries {
		f.Problems = append(f.Problems, fmt.Errorf("the search stopped in %s, at the limit of %d files and directories", dir, maxEntries))
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] == '.' || e.Name() == "node_modules" })
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries[:min(len(entries), maxEntries)]
}

func (f *Finder) read(path string) (Doc, bool) {
	d, err := f.load(path)
	if err != nil {
		f.Problems = append(f.Problems, fmt.Errorf("%s is left out: %w", path, err))
	}
	return d, err == nil
}

func (f *Finder) load(path string) (Doc, error) {
	target, err := disk.Resolve(disk.Host(), path)
	if err != nil {
		return Doc{}, err
	}
	if !strings.EqualFold(filepath.Ext(target), ".md") {
		return Doc{}, errors.New("it is a link to a file that is not Markdown")
	}
	if err := f.Admit(target); err != nil {
		return Doc{}, err
	}
	data, err := f.head(target)
	if err != nil {
		return Doc{}, err
	}
	if len(data) > maxFile {
		return Doc{}, errors.New("it is over 256 KiB; move the details to files that it names")
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return Doc{}, fmt.Errorf("it %w", err)
	}
	d, err := Parse(text.String())
	d.Path = target
	if err == nil && d.Description() == "" {
		err = errors.New("it has neither a description nor any text")
	}
	return d, err
}

// IsName reports whether a name can follow a slash and stand in a list.
func IsName(name string) bool { return name != "" && name == nameOf(name) }

func nameOf(text string) string {
	return textfile.Clip(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_' || r == '.' {
			return r
		}
		return '-'
	}, text), maxName)
}
