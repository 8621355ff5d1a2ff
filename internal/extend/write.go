package extend

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/frontmatter"
)

// maxText is what [frontmatter.Finder] reads.
const maxText = 256 << 10

// ErrInvalid marks an entry that cannot be written as it is, or where it should go.
var ErrInvalid = errors.New("cannot be saved")

// A Head is the front matter of an agent or of a skill.
type Head struct {
	Description string `yaml:"description,omitempty"`

	Model  string    `yaml:"model,omitempty"`
	Effort string    `yaml:"effort,omitempty"`
	Mode   string    `yaml:"permissionMode,omitempty"`
	Tools  *[]string `yaml:"tools,omitempty,flow"` // nil for all
	Denied []string  `yaml:"disallowedTools,omitempty,flow"`

	ArgumentHint string   `yaml:"argument-hint,omitempty"`
	Arguments    []string `yaml:"arguments,omitempty,flow"`
	NotForModel  bool     `yaml:"disable-model-invocation,omitempty"`
	ForUser      *bool    `yaml:"user-invocable,omitempty"`
}

// A Folder is where entries are written: a project's directory, or Pawl's own. No symbolic link below it is followed.
type Folder struct {
	root   string
	places []string // below root; a new entry goes in the first
	l      Library
}

// ProjectFolder returns that of the library's Dir.
func (l Library) ProjectFolder() Folder {
	l.Root, l.Home, l.ConfigDir, l.Plugins = l.Dir, "", "", nil
	return Folder{resolve(l.Dir), []string{".pawl", ".agents", ".claude"}, l}
}

// UserFolder returns that of the library's ConfigDir. What other programs keep in the user's home is left to them.
func (l Library) UserFolder() Folder {
	l.Root, l.Dir, l.Home, l.Plugins = "", "", "", nil
	return Folder{resolve(l.ConfigDir), []string{""}, l}
}

// Holds reports whether an entry's file is one that the folder can replace.
func (f Folder) Holds(e Entry) bool {
	return e.plugin == nil && slices.ContainsFunc(f.places, func(place string) bool {
		_, inside := disk.Within(filepath.Join(f.root, place, string(e.Kind)+"s"), e.Path)
		return inside
	})
}

// Path returns the file of the entry with a name, and whether there is such an entry.
func (f Folder) Path(kind Kind, name string) (string, bool) {
	if e, ok := f.find(kind, name); ok {
		return e.Path, true
	}
	if kind == Skill {
		return filepath.Join(f.root, f.places[0], "skills", name, "SKILL.md"), false
	}
	return filepath.Join(f.root, f.places[0], string(kind)+"s", name+".md"), false
}

func (f Folder) find(kind Kind, name string) (Entry, bool) {
	for _, e := range f.l.Find(kind) {
		if strings.EqualFold(e.Name, name) && f.Holds(e) {
			return e, true
		}
	}
	return Entry{}, false
}

// Put writes an entry. Front matter that a [Head] has no field for stays. The name must be one that can stand in a path.
func (f Folder) Put(kind Kind, name string, head Head, body string) error {
	was, _ := f.find(kind, name)
	text, err := compose(kind, name, head, body, was)
	if err != nil {
		return fmt.Errorf("the %s %w: %w", kind, ErrInvalid, err)
	}
	return f.write(kind, name, text)
}

func (f Folder) write(kind Kind, name, text string) error {
	path, exists := f.Path(kind, name)
	if !f.Holds(Entry{Kind: kind, Doc: frontmatter.Doc{Path: path}}) {
		return fmt.Errorf("the %s %w: its name is a path", kind, ErrInvalid)
	}
	fsys := disk.Confine([]string{f.root}, nil)
	defer fsys.Close()
	old, err := fsys.Lstat(path)
	if err == nil && !exists {
		return fmt.Errorf("the %s %w: its place is taken by a link, or by a file that defines none of that name", kind, ErrInvalid)
	}
	draft := disk.NewDraft(fsys, path, rand.Text())
	defer draft.Discard()
	if err = draft.Write([]byte(text), old); err == nil {
		err = draft.Commit()
	}
	return refusal(kind, err)
}

func refusal(kind Kind, err error) error {
	switch {
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, disk.ErrSwapped):
		return fmt.Errorf("the %s %w: a symbolic link or a file stands where its directory should be", kind, ErrInvalid)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("the %s %w: its directory is read-only", kind, ErrInvalid)
	}
	return err
}

// over returns what is to be written of a head, and the lines of an entry that stay beside it. A value that
// means what it did stays as it was spelt, since another program may read the file: "model: sonnet" is none to Pawl.
func (h Head) over(kind Kind, was Entry) (_ Head, rest string) {
	replaced := []string{"name"}
	change := func(value *string, old string, keys ...string) {
		if *value == old {
			*value = ""
		} else {
			replaced = append(replaced, keys...)
		}
	}
	if was.Has("description") {
		change(&h.Description, was.Description(), "description", "when_to_use")
	} else {
		replaced = append(replaced, "description", "when_to_use")
	}
	if kind != Agent {
		return h, was.Without(append(replaced, "argument-hint", "arguments", "disable-model-invocation", "user-invocable")...)
	}
	replaced = append(replaced, "tools", "disallowedTools")
	a, err := agentOf(was)
	if err != nil {
		return h, was.Without(append(replaced, "model", "effort", "permissionMode")...)
	}
	change(&h.Model, a.Model, "model")
	change(&h.Effort, a.Effort, "effort")
	change(&h.Mode, string(a.Mode), "permissionMode")
	return h, was.Without(replaced...)
}

// compose returns a file that is sure to be read back.
func compose(kind Kind, name string, head Head, body string, was Entry) (string, error) {
	head.Description = strings.Join(strings.Fields(head.Description), " ")
	head, rest := head.over(kind, was)
	front, err := yaml.Marshal(struct {
		Name string `yaml:"name"`
		Head `yaml:",inline"`
	}{name, head})
	if err != nil {
		return "", err
	}
	text := join(string(front)+rest, body)
	doc, err := frontmatter.Parse(text)
	switch err = cmp.Or(err, checkFile(name, text, body)); {
	case err != nil:
		return "", err
	case doc.Text("description") == "":
		return "", errors.New("it needs a description")
	case head.Model != "" && !strings.Contains(head.Model, "/"):
		return "", errors.New("a model's name is provider/model")
	case kind != Agent:
		return text, nil
	}
	a, err := agentOf(Entry{Doc: doc})
	if err == nil && a.narrowed != nil {
		err = fmt.Errorf("an agent has a whole tool or none of it, so it cannot have %s", a.narrowed[0])
	}
	return text, err
}

func checkFile(name, text, body string) error {
	switch {
	case strings.EqualFold(name, "README") || name == "node_modules":
		return errors.New("files of that name are passed over")
	case len(text) > maxText:
		return errors.New("it is over 256 KiB")
	case strings.ContainsFunc(body, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\r", r) }):
		return errors.New("its text holds a control character")
	}
	return nil
}

// Delete removes an entry's file, and a skill's directory if that leaves it empty. With no such entry it returns [fs.ErrNotExist].
func (f Folder) Delete(kind Kind, name string) error {
	path, exists := f.Path(kind, name)
	if !exists {
		return fs.ErrNotExist
	}
	fsys := disk.Confine([]string{f.root}, nil)
	defer fsys.Close()
	err := disk.Remove(fsys, path)
	if err == nil && kind == Skill {
		_ = fsys.Remove(filepath.Dir(path))
	}
	return refusal(kind, err)
}
