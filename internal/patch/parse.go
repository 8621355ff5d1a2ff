// Package patch reads and applies the patch format that OpenAI's models are trained to write:
//
//	*** Begin Patch
//	*** Add File: notes.txt
//	+every line of the new file
//	*** Delete File: old.txt
//	*** Update File: main.go
//	*** Move to: cmd/main.go
//	@@ func main() {
//	 a line that stays
//	-a line that goes
//	+a line that comes
//	*** End of File
//	*** End Patch
//
// A hunk has no line numbers. It is found by its lines, after the hunk before it
// and after the lines that its @@ headers name. The package touches no file.
package patch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pawl-runtime/pawl/internal/textfile"
)

// A Kind is what a patch does to a file.
type Kind int

// The kinds of section.
const (
	Add Kind = iota
	Delete
	Update
)

// A File is one section of a patch.
type File struct {
	Kind    Kind
	Path    string
	Content string // of an Add
	MoveTo  string // optional in an Update
	Hunks   []Hunk // of an Update; none if it only moves
}

// A Hunk is one change to a file.
type Hunk struct {
	Anchors  []string // lines to pass first, in order
	Old, New []string // with the lines that stay, each ending in a newline
	AtEnd    bool     // Old ends the file
}

const (
	beginPatch = "*** Begin Patch"
	endPatch   = "*** End Patch"
	addFile    = "*** Add File:"
	deleteFile = "*** Delete File:"
	updateFile = "*** Update File:"
	moveTo     = "*** Move to:"
	endOfFile  = "*** End of File"
)

// Parse reads a patch. An error names the line at fault.
func Parse(text string) ([]File, error) {
	lines := strings.Split(strings.TrimSpace(textfile.LF(text)), "\n")
	p := parser{lines: lines}
	// Models wrap a patch as they would for a shell or a chat.
	if first := lines[0]; len(lines) > 2 && (strings.Contains(first, "<<") || strings.HasPrefix(first, "```")) {
		p.at = 1
		if strings.TrimSpace(lines[len(lines)-1]) != endPatch {
			p.lines = lines[:len(lines)-1]
		}
	}
	if strings.TrimSpace(p.line()) != beginPatch {
		return nil, fmt.Errorf("the patch must start with the line %q", beginPatch)
	}
	last := len(p.lines) - 1
	if strings.TrimSpace(p.lines[last]) != endPatch {
		return nil, fmt.Errorf("the patch must end with the line %q", endPatch)
	}
	p.lines = p.lines[:last]
	p.at++

	var files []File
	for p.skipBlank(); p.more(); p.skipBlank() {
		f, err := p.file()
		if err != nil {
			return nil, fmt.Errorf("line %d of the patch: %w", p.at+1, err)
		}
		files = append(files, f)
	}
	if len(files) == 0 {
		return nil, errors.New("the patch names no file")
	}
	return files, nil
}

type parser struct {
	lines []string
	at    int
}

func (p *parser) more() bool   { return p.at < len(p.lines) }
func (p *parser) line() string { return p.lines[p.at] }

// inSection reports whether there is a line, and it is not a marker.
func (p *parser) inSection() bool { return p.more() && !strings.HasPrefix(p.line(), "***") }

func (p *parser) skipBlank() {
	for p.more() && strings.TrimSpace(p.line()) == "" {
		p.at++
	}
}

// header takes the next line if it is marker and a path.
func (p *parser) header(marker string) (path string, ok bool) {
	if !p.more() {
		return "", false
	}
	path, ok = strings.CutPrefix(strings.TrimSpace(p.line()), marker)
	if !ok || path == "" {
		return "", false
	}
	p.at++
	return strings.TrimSpace(path), true
}

func (p *parser) file() (File, error) {
	if path, ok := p.header(addFile); ok {
		content, err := p.content()
		return File{Kind: Add, Path: path, Content: content}, err
	}
	if path, ok := p.header(deleteFile); ok {
		return File{Kind: Delete, Path: path}, nil
	}
	path, ok := p.header(updateFile)
	if !ok {
		return File{}, fmt.Errorf("expected %q, %q or %q and a path, not %.80q", addFile, deleteFile, updateFile, p.line())
	}
	f := File{Kind: Update, Path: path}
	f.MoveTo, _ = p.header(moveTo)
	for p.inSection() {
		h, err := p.hunk()
		if err != nil {
			return File{}, err
		}
		if len(h.Old)+len(h.New) > 0 {
			f.Hunks = append(f.Hunks, h)
		}
	}
	if len(f.Hunks) == 0 && f.MoveTo == "" {
		return File{}, fmt.Errorf("the update of %s has no hunk", path)
	}
	return f, nil
}

// content reads the lines of a new file. An empty line is a line that lost its
// + if more follow, and otherwise only sets the next section apart.
func (p *parser) content() (string, error) {
	var out strings.Builder
	for empty := 0; p.inSection(); p.at++ {
		line, ok := strings.CutPrefix(p.line(), "+")
		switch {
		case ok:
			out.WriteString(strings.Repeat("\n", empty) + line + "\n")
			empty = 0
		case strings.TrimSpace(line) == "":
			empty++
		default:
			return "", fmt.Errorf("each line of a new file must start with +, unlike %.80q", line)
		}
	}
	return out.String(), nil
}

// hunk takes at least one line. Empty lines are read as in content.
func (p *parser) hunk() (Hunk, error) {
	var h Hunk
	for ; p.inSection() && strings.HasPrefix(p.line(), "@@"); p.at++ {
		if a := anchor(p.line()); a != "" {
			h.Anchors = append(h.Anchors, a)
		}
	}
	for empty := 0; p.inSection() && !strings.HasPrefix(p.line(), "@@"); p.at++ {
		line := p.line()
		if line == "" {
			empty++
			continue
		}
		if line == `\ No newline at end of file` {
			continue
		}
		for ; empty > 0; empty-- {
			h.Old, h.New = append(h.Old, "\n"), append(h.New, "\n")
		}
		switch text := line[1:] + "\n"; line[0] {
		case ' ':
			h.Old, h.New = append(h.Old, text), append(h.New, text)
		case '-':
			h.Old = append(h.Old, text)
		case '+':
			h.New = append(h.New, text)
		default:
			return Hunk{}, fmt.Errorf("each line of a hunk must start with a space, - or +, unlike %.80q", line)
		}
	}
	if p.more() && strings.TrimSpace(p.line()) == endOfFile {
		h.AtEnd = true
		p.at++
	}
	return h, nil
}

// anchor returns the text of an @@ line, without the ranges of a unified diff.
func anchor(line string) string {
	text := strings.TrimPrefix(line, "@@")
	if ranges, rest, ok := strings.Cut(text, "@@"); ok && strings.Trim(ranges, " +-,0123456789") == "" {
		text = rest
	}
	return strings.TrimSpace(text)
}
