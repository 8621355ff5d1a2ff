package plugin

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/private"
)

// ErrInvalid marks a source or a name that cannot be used.
var ErrInvalid = errors.New("plugin")

// A Shelf is the directory of the installed plugins. Each version has a directory of
// its own that never changes, and one file says which count. To replace that file
// is the only step that installs, updates or removes, so a crash leaves no half of one.
type Shelf string

// A Record says which version of a plugin is installed, and where it came from.
type Record struct {
	Name string `json:"name"`
	Source
	Commit string `json:"commit,omitempty"`
	// Dir names the version's directory, and Previous that of the one before, which running turns may still use.
	Dir      string `json:"dir"`
	Previous string `json:"previous,omitempty"`
}

func (s Shelf) index() string           { return filepath.Join(string(s), "installed.json") }
func (s Shelf) files(dir string) string { return filepath.Join(string(s), "files", dir) }
func (s Shelf) data(name string) string { return filepath.Join(string(s), "data", name) }

// List returns what is installed, sorted by name.
func (s Shelf) List() ([]Record, error) {
	data, err := os.ReadFile(s.index())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return s.decode(data)
}

func (s Shelf) decode(data []byte) (records []Record, err error) {
	if data != nil && (json.Unmarshal(data, &records) != nil || slices.ContainsFunc(records, func(r Record) bool { return !isName(r.Name) || !isName(r.Dir) })) {
		return nil, fmt.Errorf("%s is damaged; delete it, and install the plugins again", s.index())
	}
	return records, nil
}

// Open reads the version that a record names.
func (s Shelf) Open(r Record) (Plugin, error) {
	if _, err := os.Stat(s.files(r.Dir)); err != nil {
		return Plugin{Name: r.Name}, fmt.Errorf("its files are gone; run: pawl plugins update %s", r.Name)
	}
	p, err := Read(s.files(r.Dir), r.Name)
	p.Data = s.data(p.Name)
	return p, err
}

// Fetch copies a plugin to the shelf, where it does not count until [Shelf.Install]. Otherwise call [Shelf.Discard].
func (s Shelf) Fetch(ctx context.Context, from Source) (Record, Plugin, error) {
	r := Record{Name: from.name(), Source: from, Dir: strings.ToLower(rand.Text()[:12])}
	if err := os.MkdirAll(s.files(""), 0o700); err != nil {
		return r, Plugin{}, err
	}
	var p Plugin
	var err error
	if r.Commit, err = from.fetch(ctx, s.files(r.Dir)); err == nil {
		if p, err = s.Open(r); err != nil {
			err = fmt.Errorf("%w %s: %w", ErrInvalid, from.Location, err)
		}
	}
	r.Name = p.Name
	if err != nil {
		s.Discard(r)
	}
	return r, p, err
}

// Discard removes a version that was fetched and not installed.
func (s Shelf) Discard(r Record) { _ = os.RemoveAll(s.files(r.Dir)) }

// Install makes a fetched version the one that counts. It replaces only one from the same place.
func (s Shelf) Install(r Record) error {
	var stale string
	err := s.update(func(records []Record) ([]Record, error) {
		i := slices.IndexFunc(records, func(old Record) bool { return strings.EqualFold(old.Name, r.Name) })
		switch {
		case i < 0:
			records = append(records, r)
		case records[i].Location != r.Location || records[i].Path != r.Path:
			return nil, fmt.Errorf("%w %s is installed from %s; first run: pawl plugins remove %[2]s", ErrInvalid, records[i].Name, records[i].Location)
		default:
			stale, r.Previous = records[i].Previous, records[i].Dir
			records[i] = r
		}
		if _, err := os.Stat(s.files(r.Dir)); err != nil {
			return nil, err
		}
		return records, os.MkdirAll(s.data(r.Name), 0o700)
	})
	if err == nil && isName(stale) {
		s.Discard(Record{Dir: stale})
	}
	return err
}

// Remove takes away a plugin and its data.
func (s Shelf) Remove(name string) error {
	var gone Record
	err := s.update(func(records []Record) ([]Record, error) {
		i, err := Index(records, name)
		if err != nil {
			return nil, err
		}
		gone = records[i]
		return slices.Delete(records, i, i+1), nil
	})
	if err != nil {
		return err
	}
	s.Discard(gone)
	if isName(gone.Previous) {
		s.Discard(Record{Dir: gone.Previous})
	}
	return os.RemoveAll(s.data(gone.Name))
}

// Index finds a plugin by its name.
func Index(records []Record, name string) (int, error) {
	i := slices.IndexFunc(records, func(r Record) bool { return strings.EqualFold(r.Name, name) })
	if i < 0 {
		return 0, fmt.Errorf("%w %s is not installed; see: pawl plugins list", ErrInvalid, name)
	}
	return i, nil
}

func (s Shelf) update(change func([]Record) ([]Record, error)) error {
	return private.Update(s.index(), func(old []byte) ([]byte, error) {
		records, err := s.decode(old)
		if err != nil {
			return nil, err
		}
		s.sweep(records)
		if records, err = change(records); err != nil {
			return nil, err
		}
		slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Name, b.Name) })
		return json.MarshalIndent(records, "", "  ")
	})
}

// sweep removes what crashes have left. What is new may be another process's, on its way in.
func (s Shelf) sweep(records []Record) {
	entries, _ := os.ReadDir(s.files(""))
	for _, e := range entries {
		used := slices.ContainsFunc(records, func(r Record) bool { return r.Dir == e.Name() || r.Previous == e.Name() })
		if info, err := e.Info(); err == nil && !used && time.Since(info.ModTime()) > 24*time.Hour {
			s.Discard(Record{Dir: e.Name()})
		}
	}
}
