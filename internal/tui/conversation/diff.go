package conversation

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/syntax"
)

// Diff returns the lines of a whole unified diff. Long lines are folded, and what it does not understand is shown as it is.
func Diff(t look.Theme, diff string, width int) []string {
	p := page{Theme: t, width: width}
	lines, _ := parseDiff(diff).lines(p, math.MaxInt)
	return p.within(lines)
}

type diff struct {
	rows                  []row
	files, added, removed int
	last                  int // the highest number of a line
}

// A row is a line of a diff. Its sign is that of a line of code, or one of those below.
type row struct {
	sign   byte
	number int
	text   string
	path   string // of a file's row
}

const (
	fileRow  = 'f'
	hunkRow  = '@'
	otherRow = '?'
)

func parseDiff(text string) diff {
	var d diff
	var before, after side
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i := 0; i < len(lines) && text != ""; i++ {
		line := strings.TrimSuffix(lines[i], "\r")
		// Only the counts tell a header from a removed line that starts with two dashes.
		inHunk, sign := before.left > 0 || after.left > 0, (line + " ")[0]
		r := row{sign: sign, text: line[min(len(line), 1):]}
		switch {
		case !inHunk && strings.HasPrefix(line, "--- ") && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "+++ "):
			i++
			d.dropGitHeader()
			r, d.files = fileOf(line, lines[i]), d.files+1
		case sign == '@' && parseHunk(line, &before, &after):
			r = row{sign: hunkRow}
		case sign == '+':
			r.number, d.added = after.next(), d.added+1
		case sign == '-':
			r.number, d.removed = before.next(), d.removed+1
		case sign == ' ' && inHunk:
			before.next()
			r.number = after.next()
		default:
			r = row{sign: otherRow, text: line}
		}
		d.rows, d.last = append(d.rows, r), max(d.last, r.number)
	}
	return d
}

// dropGitHeader takes away the lines that say no more than the file's own row will.
func (d *diff) dropGitHeader() {
	for _, prefix := range []string{"index ", "diff --git "} {
		if n := len(d.rows) - 1; n >= 0 && d.rows[n].sign == otherRow && strings.HasPrefix(d.rows[n].text, prefix) {
			d.rows = d.rows[:n]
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
		if s.left, _ = strconv.Atoi(size); !sized {
			s.left = 1
		}
	}
	return true
}

func fileOf(minus, plus string) row {
	from, to := strings.TrimPrefix(minus[4:], "a/"), strings.TrimPrefix(strings.TrimSuffix(plus[4:], "\r"), "b/")
	switch {
	case from == "/dev/null":
		return row{sign: fileRow, path: to, text: " (new)"}
	case to == "/dev/null":
		return row{sign: fileRow, path: from, text: " (deleted)"}
	case from != to:
		return row{sign: fileRow, path: to, text: " (was " + from + ")"}
	}
	return row{sign: fileRow, path: to}
}

// under returns the diff as it is shown below its call, whose line has named a single file already.
func (d diff) under(p page) []string {
	p.width -= 2
	most := diffRows
	if p.open {
		most = math.MaxInt
	}
	lines, left := d.lines(p, most)
	if d.files == 1 && d.rows[0].sign == fileRow && (d.rows[0].text == "" || d.rows[0].text == " (new)") {
		lines = lines[min(len(d.rows[0].title(p)), len(lines)):]
	}
	if left > 0 {
		lines = append(lines, p.more(left, "more"))
	}
	return hang("  ", "  ", lines)
}

func (r row) title(p page) []string {
	flow := look.Flow{Theme: p.Theme, Width: p.width, Verbatim: true}
	flow.Write(r.path, look.Bold)
	flow.Write(r.text, look.Dim)
	return flow.Close()
}

// lines lays out rows until there are most lines, and counts the rows that are not shown in full.
func (d diff) lines(p page, most int) (lines []string, left int) {
	digits := len(strconv.Itoa(d.last))
	if p.width < digits+12 {
		digits = 0
	}
	var language, before, after syntax.Highlighter
	var signs []byte // of each line
	widest := 0
	for i, r := range d.rows {
		var laid []string
		switch r.sign {
		case fileRow:
			if language, laid = syntax.For(r.path), r.title(p); i > 0 {
				laid = slices.Insert(laid, 0, "")
			}
		case hunkRow:
			if before, after = language, language; i > 0 && d.rows[i-1].sign != fileRow {
				laid = []string{p.Dim(fmt.Sprintf("%*s", digits, "⋮"))}
			}
		case otherRow:
			flow := look.Flow{Theme: p.Theme, Width: p.width, Verbatim: true}
			flow.Write(r.text+"\n", look.Dim)
			laid = flow.Close()
		case '-':
			laid = r.code(p, digits, &before)
		default:
			if laid = r.code(p, digits, &after); r.sign == ' ' {
				before = after
			}
		}
		if len(lines)+len(laid) > most {
			laid, left = laid[:most-len(lines)], len(d.rows)-i
		}
		for _, line := range laid {
			lines, signs, widest = append(lines, line), append(signs, r.sign), max(widest, look.Width(line))
		}
		if left > 0 {
			break
		}
	}
	// The backgrounds end together, and no further out than they must: a terminal that narrows folds their spaces too.
	for i, line := range lines {
		if padded := line + strings.Repeat(" ", widest-look.Width(line)); signs[i] == '+' && !p.Plain {
			lines[i] = p.Added(padded)
		} else if signs[i] == '-' && !p.Plain {
			lines[i] = p.Removed(padded)
		}
	}
	return lines, left
}

// code repeats the sign on every part of a folded line, which otherwise could pass for context.
func (r row) code(p page, digits int, h *syntax.Highlighter) []string {
	sign := string(r.sign)
	first, rest := sign+" ", sign+" "
	if digits > 0 {
		rest = strings.Repeat(" ", digits+1) + rest
		if first = rest; r.number > 0 {
			first = p.Dim(fmt.Sprintf("%*d", digits, r.number)) + rest[digits:]
		}
	}
	flow := look.Flow{Theme: p.Theme, Width: p.width - look.Width(rest), Verbatim: true}
	h.Line(r.text, flow.Write)
	flow.Break()
	return hang(first, rest, flow.Take())
}
