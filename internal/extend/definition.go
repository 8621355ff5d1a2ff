package extend

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/internal/frontmatter"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

// Definition returns the text of an agent's file, but for some keys. Line endings and blank lines at its edges are evened out.
func Definition(d frontmatter.Doc, without ...string) string {
	return join(d.Without(without...), d.Body)
}

func join(head, body string) string {
	return "---\n" + head + "---\n\n" + strings.TrimSpace(body) + "\n"
}

func named(name string, d frontmatter.Doc) string {
	return join("name: "+strconv.Quote(name)+"\n"+d.Without("name"), d.Body)
}

// Redefined returns the agent as it would be if its file held another text.
func (a NamedAgent) Redefined(text string) (NamedAgent, error) {
	doc, err := frontmatter.Parse(text)
	if err != nil {
		return a, err
	}
	doc.Name, doc.Path = a.Name, a.Path
	a.Doc = doc
	return agentOf(a.Entry)
}

// Place is the same for the entries that can take each other's place under one name.
func (e Entry) Place() string {
	if e.Source != "project" {
		return e.Source
	}
	for dir := filepath.Dir(e.Path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if name := filepath.Base(dir); name == ".pawl" || name == ".agents" || name == ".claude" {
			return filepath.Dir(dir)
		}
	}
	return resolve(e.root) // it is reached through a link
}

// Place is that of the folder's entries.
func (f Folder) Place() string {
	if f.l.Dir == "" {
		return "user"
	}
	return f.root
}

// PutDefinition writes an agent's whole file. Only the name in it may be changed, to be the one given.
func (f Folder) PutDefinition(name, text string) error {
	text, err := CheckDefinition(name, text)
	if err != nil {
		return fmt.Errorf("the agent %w: %w", ErrInvalid, err)
	}
	// A text with no name would give the agent that of its file.
	doc, _ := frontmatter.Parse(text) // as it has just been
	if path, _ := f.Path(Agent, name); !doc.Has("name") && filepath.Base(path) != name+".md" {
		text = named(name, doc)
	}
	return f.write(Agent, name, text)
}

// CheckDefinition returns a text that is sure to be read back as the agent of that name.
func CheckDefinition(name, text string) (string, error) {
	decoded, err := textfile.Decode([]byte(text))
	if err != nil {
		return "", fmt.Errorf("it %w", err)
	}
	doc, err := frontmatter.Parse(decoded.String())
	switch {
	case err != nil:
		return "", err
	case !doc.Has("name") && !doc.Has("description"):
		return "", errors.New("it is no agent's file, which begins with ---, a description and --- again")
	case doc.Description() == "":
		return "", errors.New("it needs a description")
	}
	text = Definition(doc)
	if doc.Has("name") && doc.Text("name") != name {
		text = named(name, doc)
	}
	if err := checkFile(name, text, doc.Body); err != nil {
		return "", err
	}
	_, err = agentOf(Entry{Doc: doc})
	return text, err
}
