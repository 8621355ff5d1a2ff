// Package unidiff reads a unified diff into numbered rows, for showing.
package unidiff

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Diff is the rows of one or more files.
type Diff struct {
	Rows                  []Row
	Files, Added, Removed int
	Last                  int // the highest number of a line
}

// A Row is a line of a diff. Its sign is that of a line of code, or one of those below.
type Row struct {
	Sign   byte
	Number int
	Text   string
	Path   string // of a file's row
}

// The signs of rows that are no code.
const (
	File  = 'f'
	Hunk  = '@'
	Other = '?'
)

// Parse keeps what it does not understand, as rows of the kind Other.
func Parse(text string) Diff {
	var d Diff
	var before, after side
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i := 0; i < len(lines) && text != ""; i++ {
		line := strings.TrimSuffix(lines[i], "\r")
		// Only the counts tell a header from a removed line that starts with two dashes.
		inHunk, sign := before.left > 0 || after.left > 0, (line + " ")[0]
		r := Row{Sign: sign, Text: line[min(len(line), 1):]}
		switch {
		case !inHunk && strings.HasPrefix(line, "--- ") && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "+++ "):
			i++
			d.dropGitHeader()
			r, d.Files = fileOf(line, lines[i]), d.Files+1
		case sign == '@' && parseHunk(line, &before, &after):
			r = Row{Sign: Hunk}
		case sign == '+':
			r.Number, d.Added = after.next(), d.Added+1
		case sign == '-':
			r.Number, d.Removed = before.next(), d.Removed+1
		case sign == ' ' && inHunk:
			before.next()
			r.Number = after.next()
		default:
			r = Row{Sign: Other, Text: line}
		}
		d.Rows, d.Last = append(d.Rows, r), max(d.Last, r.Number)
	}
	return d
}

// dropGitHeader takes away the lines that say no more than the file's own row will.
func (d *Diff) dropGitHeader() {
	for _, prefix := range []string{"index ", "diff --git "} {
		if n := len(d.Rows) - 1; n >= 0 && d.Rows[n].Sign == Other && strings.HasPrefix(d.Rows[n].Text, prefix) {
			d.Rows = d.Rows[:n]
		}
	}
}

// A side is the old or the new lines of a hunk.
type side struct{ number, left int }

func (s *side) next() int {
	if s.left <= 0 {
		return 0
	}
	s.number, s.left = s.number+1, s.left-1
	return s.number - 1
}

func parseHunk(line string, before, after *side) bool {
	fields := strings.Fields(line)
	if len(fields) < 4 || fields[0] != "@@" || fields[3] != "@@" {
		return false
	}
	for i, s := range []*side{before, after} {
		start, size, sized := strings.Cut(fields[i+1][1:], ",")
		s.number, _ = strconv.Atoi(start)
		s.left, _ = strconv.Atoi(size)
		if !sized {
			s.left = 1
		}
	}
	return true
}

func fileOf(minus, plus string) Row {
	from := strings.TrimPrefix(unquote(minus[4:]), "a/")
	to := strings.TrimPrefix(unquote(plus[4:]), "b/")
	switch {
	case from == "/dev/null":
		return Row{Sign: File, Path: to, Text: " (new)"}
	case to == "/dev/null":
		return Row{Sign: File, Path: from, Text: " (deleted)"}
	case from != to:
		return Row{Sign: File, Path: to, Text: " (was " + from + ")"}
	}
	return Row{Sign: File, Path: to}
}

// unquote reads a name as Git writes it: in quotes unless it is plain ASCII, and before a tab if it has a space.
func unquote(name string) string {
	name = strings.TrimRight(name, "\t\r")
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// A Part is the diff of one file. For a file that has none, such as a binary one, it has a note of what changed.
type Part struct{ Path, Diff, Note string }

// Split cuts a diff in Git's form at each file, and at each line "# NOTE: PATH" that stands for one.
// No line of a hunk can pass for either, since each begins with its sign.
func Split(text string) (parts []Part) {
	starts := regexp.MustCompile(`(?m)^(?:diff --git (.*)|# ([^:\n]+): (.+))`).FindAllStringSubmatchIndex(text, -1)
	for i, at := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		if at[2] < 0 {
			parts = append(parts, Part{Path: unquote(text[at[6]:at[7]]), Note: text[at[4]:at[5]]})
			continue
		}
		names := text[at[2]:at[3]] // the file's, twice
		part := Part{Path: strings.TrimPrefix(unquote(names[(len(names)+1)/2:]), "b/"), Diff: text[at[0]:end]}
		if rows := Parse(part.Diff).Rows; slices.ContainsFunc(rows, isFile) {
			part.Path = rows[slices.IndexFunc(rows, isFile)].Path
		}
		parts = append(parts, part)
	}
	return parts
}

func isFile(r Row) bool { return r.Sign == File }
