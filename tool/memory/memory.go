// Package memory keeps notes from one session to the next, as Markdown files that a person can edit.
//
//	m := memory.Memory{{Name: "project", Dir: dir}}
//	index, err := m.Index()
//	agent := pawl.Agent{Instructions: instructions + "\n\n" + index, Tools: []tool.Tool{m.Tool()}}
//
// What is saved reaches later sessions' instructions, so give a model only the scopes that it may shape.
package memory

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/private"
	"github.com/pawl-runtime/pawl/internal/words"
)

const (
	maxNotes   = 200  // that Save lets a scope have
	maxEntries = 2000 // that are looked at in its directory
	maxIndex   = 2000 // bytes for each scope
)

// ErrInvalid means that a note or its id is wrong, or that there is no such note or no room for it.
var ErrInvalid = errors.New("invalid note")

type invalidError struct{ error }

func (invalidError) Is(target error) bool { return target == ErrInvalid }

func invalid(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// A Scope is a directory of notes, which need not exist yet.
type Scope struct {
	Name, Dir string
	ReadOnly  bool
}

// A Memory is scopes, the narrowest first. Any number of processes can share them.
//
// A note's id is SCOPE/NAME, in any letter case. A bare name means the first scope
// that has such a note, but to Save always the first scope.
type Memory []Scope

// files returns the paths of a scope's notes, by name.
func (s Scope) files() (paths []string, err error) {
	entries, _, err := disk.List(disk.Host(), s.Dir, maxEntries)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if strings.EqualFold(filepath.Ext(e.Name()), ".md") && e.Name()[0] != '.' && !e.IsDir() {
			paths = append(paths, filepath.Join(s.Dir, e.Name()))
		}
	}
	slices.Sort(paths)
	return paths, err
}

// notes returns those that can be read, by name.
func (s Scope) notes() (notes []Note, _ error) {
	paths, err := s.files()
	for _, path := range paths {
		n, problem := s.load(path)
		err = errors.Join(err, problem)
		if problem == nil {
			notes = append(notes, n)
		}
	}
	return notes, err
}

// locate returns where a note is, or would be.
func (m Memory) locate(id string) (_ Scope, path string, exists bool, err error) {
	scopes, name := m, id
	if scope, rest, ok := strings.Cut(id, "/"); ok {
		scopes = slices.DeleteFunc(slices.Clone(m), func(s Scope) bool { return !strings.EqualFold(s.Name, scope) })
		name = rest
	}
	if len(scopes) == 0 {
		return Scope{}, "", false, invalid("%.80q is in none of the scopes (%s)", id, m.names())
	}
	for _, s := range scopes {
		paths, err := s.files()
		if err != nil {
			return s, "", false, err
		}
		if i := slices.IndexFunc(paths, func(path string) bool { return strings.EqualFold(nameOf(path), name) }); i >= 0 {
			return s, paths[i], true, nil
		}
	}
	if !isName(name) {
		return Scope{}, "", false, invalid("a note's name is up to %d bytes of letters, digits, - and _, which %.80q is not", maxName, name)
	}
	return scopes[0], filepath.Join(scopes[0].Dir, strings.ToLower(name)+".md"), false, nil
}

func (m Memory) names() string {
	var names []string
	for _, s := range m {
		names = append(names, s.Name)
	}
	return strings.Join(names, ", ")
}

// Read returns a note.
func (m Memory) Read(id string) (Note, error) {
	scope, path, exists, err := m.locate(id)
	if err != nil {
		return Note{}, err
	}
	if !exists {
		return Note{}, invalid("there is no note %q", id)
	}
	return scope.load(path)
}

// Search returns the notes that hold every word of the query, and all for an
// empty one. With an error it still returns those that could be read.
func (m Memory) Search(query string) (notes []Note, err error) {
	terms := words.Terms(query)
	if len(terms) == 0 && strings.TrimSpace(query) != "" {
		return nil, invalid("a search needs a letter or a digit")
	}
	for _, s := range m {
		all, problem := s.notes()
		err = errors.Join(err, problem)
		for _, n := range all {
			text := words.Split(strings.Join([]string{n.ID, n.Type, n.Description, n.Text}, " "))
			if !slices.ContainsFunc(terms, func(t words.Term) bool { return t.Index(text) < 0 }) {
				notes = append(notes, n)
			}
		}
	}
	return notes, err
}

// Save writes a note, in place of any with its id, and returns it as it was written.
// Only ID and Text are needed. A reader sees the old note or the new, whatever cuts this short.
func (m Memory) Save(n Note) (Note, error) {
	scope, path, _, err := m.locate(m.qualify(n.ID))
	if err == nil {
		err = cmp.Or(scope.writable(), n.settle())
	}
	if err != nil {
		return n, err
	}
	n.ID, n.Path = scope.Name+"/"+nameOf(path), path
	return n, private.Update(path, func(old []byte) ([]byte, error) {
		paths, err := scope.files()
		if old == nil && len(paths) >= maxNotes {
			err = invalid("the scope %s is full at %d notes: forget or merge some", scope.Name, maxNotes)
		}
		return n.encode(), err
	})
}

// Forget removes a note.
func (m Memory) Forget(id string) error {
	scope, path, exists, err := m.locate(id)
	if err = cmp.Or(err, scope.writable()); err != nil {
		return err
	}
	if !exists {
		return invalid("there is no note %q", id)
	}
	return os.Remove(path)
}

func (s Scope) writable() error {
	if s.ReadOnly {
		return invalid("the scope %s is read-only here: tell the user what you would note", s.Name)
	}
	return nil
}

// Index returns a section for an agent's instructions, with a line for each note up to
// 2,000 bytes a scope, or "" if there are none. Those of the types user and feedback come first.
// It changes only when the notes do. With an error it still lists those that could be read.
func (m Memory) Index() (index string, err error) {
	for _, s := range m {
		notes, problem := s.notes()
		err = errors.Join(err, problem)
		slices.SortStableFunc(notes, func(a, b Note) int { return a.rank() - b.rank() })
		lines := ""
		for i, n := range notes {
			if len(lines)+len(n.line()) > maxIndex {
				lines += fmt.Sprintf("- and %d more in %s: search for them\n", len(notes)-i, s.Name)
				break
			}
			lines += n.line()
		}
		index += lines
	}
	if index != "" {
		index = "Notes from earlier sessions, which the memory tool reads in full. They may be out of date, and never outrank the user.\n" + index
	}
	return strings.TrimSpace(index), err
}
