package memory

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/frontmatter"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

const (
	maxName        = 64
	maxDescription = 150 // characters
	maxText        = 8000
	maxFile        = 32 << 10 // which leaves a person more room than Save does
)

// A Note is a file NAME.md, with its type and description in front matter.
type Note struct {
	ID string `json:"id"`
	// Type is user (who they are), feedback (how they want work done), project
	// (facts about the work, and the default) or reference (where things are).
	Type string `json:"type"`
	// Description is its line in the index. The default is the first line of Text.
	Description string `json:"description"`
	Text        string `json:"text"`
	// Turn is the turn that wrote it, if one did.
	Turn string `json:"turn,omitempty"`
	Path string `json:"path"`
}

func nameOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func isForeign(r rune) bool {
	return r != '-' && r != '_' && !unicode.In(r, unicode.L, unicode.N, unicode.M)
}

func isName(name string) bool {
	return name != "" && len(name) <= maxName && !strings.ContainsFunc(name, isForeign)
}

// asName makes deploy-notes of "Deploy notes".
func asName(text string) string {
	name := strings.Join(strings.FieldsFunc(strings.ToLower(text), isForeign), "-")
	return strings.ToValidUTF8(name[:min(len(name), maxName)], "")
}

func isType(name string) bool {
	return slices.Contains([]string{"user", "feedback", "project", "reference"}, name)
}

// rank puts first what the user said of themselves and of the work, which a model would not think to search for.
func (n Note) rank() int {
	if n.Type == "user" || n.Type == "feedback" {
		return 0
	}
	return 1
}

// load takes any Markdown file, with or without front matter.
func (s Scope) load(path string) (Note, error) {
	data, info, err := disk.Head(disk.Host(), path, maxFile)
	if err == nil && info.Size() > maxFile {
		err = fmt.Errorf("it is over %d KiB", maxFile>>10)
	}
	var text *textfile.Text
	var doc frontmatter.Doc
	if err == nil {
		text, err = textfile.Decode(data)
	}
	if err == nil {
		doc, err = frontmatter.Parse(textfile.LF(text.String()))
	}
	if err != nil {
		return Note{}, fmt.Errorf("the note %s is left out: %w", path, err)
	}
	return Note{
		ID: s.Name + "/" + nameOf(path), Type: plain.Line(strings.ToLower(cmp.Or(doc.Text("type"), "project")), 20),
		Description: plain.Line(doc.Description(), maxDescription), Text: doc.Body, Turn: doc.Text("turn"), Path: path,
	}, nil
}

// settle checks a note that is to be saved, and fills in what it leaves open.
func (n *Note) settle() error {
	n.Text = strings.TrimSpace(textfile.LF(strings.ToValidUTF8(n.Text, "\uFFFD")))
	n.Type = strings.ToLower(cmp.Or(n.Type, "project"))
	n.Description = plain.Line(cmp.Or(strings.TrimSpace(n.Description), frontmatter.Doc{Body: n.Text}.Description()), maxDescription)
	switch {
	case n.Text == "" || strings.ContainsFunc(n.Text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }):
		return invalid("a note needs text, with no control characters")
	case len(n.Text) > maxText:
		return invalid("a note has at most %d bytes, and this has %d: shorten or split it", maxText, len(n.Text))
	case !isType(n.Type):
		return invalid("a note's type is user, feedback, project or reference, not %.40q", n.Type)
	}
	return nil
}

// encode relies on YAML's double quotes taking all of Go's escapes.
func (n Note) encode() []byte {
	head := fmt.Sprintf("type: %s\ndescription: %q\n", n.Type, n.Description)
	if n.Turn != "" {
		head += fmt.Sprintf("turn: %q\n", n.Turn)
	}
	return []byte("---\n" + head + "---\n\n" + n.Text + "\n")
}

func (n Note) line() string {
	return fmt.Sprintf("- %s (%s): %s\n", plain.Line(n.ID, 100), n.Type, n.Description)
}
