package conversation

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/internal/syntax"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/unidiff"
)

// Diff returns the lines of a whole unified diff. Long lines are folded, and what it does not understand is shown as it is.
func Diff(t look.Theme, diff string, width int) []string {
	p := page{Theme: t, width: width}
	lines, _ := parseDiff(diff).lines(p, math.MaxInt)
	return p.within(lines)
}

type (
	diff unidiff.Diff
	row  unidiff.Row
)

func parseDiff(text string) diff { return diff(unidiff.Parse(text)) }

// under returns the diff as it is shown below its call, whose line has named a single file already.
func (d diff) under(p page) []string {
	p.width -= 2
	most := diffRows
	if p.open {
		most = math.MaxInt
	}
	lines, left := d.lines(p, most)
	if d.Files == 1 && d.Rows[0].Sign == unidiff.File && (d.Rows[0].Text == "" || d.Rows[0].Text == " (new)") {
		lines = lines[min(len(row(d.Rows[0]).title(p)), len(lines)):]
	}
	if left > 0 {
		lines = append(lines, p.more(left, "more"))
	}
	return hang("  ", "  ", lines)
}

func (r row) title(p page) []string {
	flow := look.Flow{Theme: p.Theme, Width: p.width, Verbatim: true}
	flow.Write(r.Path, look.Bold)
	flow.Write(r.Text, look.Dim)
	return flow.Close()
}

// lines lays out rows until there are most lines, and counts the rows that are not shown in full.
func (d diff) lines(p page, most int) (lines []string, left int) {
	digits := len(strconv.Itoa(d.Last))
	if p.width < digits+12 {
		digits = 0
	}
	var language, before, after syntax.Highlighter
	var signs []byte // of each line
	widest := 0
	for i, r := range d.Rows {
		var laid []string
		switch r.Sign {
		case unidiff.File:
			language, laid = syntax.For(r.Path), row(r).title(p)
			if i > 0 {
				laid = slices.Insert(laid, 0, "")
			}
		case unidiff.Hunk:
			before, after = language, language
			if i > 0 && d.Rows[i-1].Sign != unidiff.File {
				laid = []string{p.Dim(fmt.Sprintf("%*s", digits, "⋮"))}
			}
		case unidiff.Other:
			flow := look.Flow{Theme: p.Theme, Width: p.width, Verbatim: true}
			flow.Write(r.Text+"\n", look.Dim)
			laid = flow.Close()
		case '-':
			laid = row(r).code(p, digits, &before)
		default:
			laid = row(r).code(p, digits, &after)
			if r.Sign == ' ' {
				before = after
			}
		}
		if len(lines)+len(laid) > most {
			laid, left = laid[:most-len(lines)], len(d.Rows)-i
		}
		for _, line := range laid {
			lines, signs, widest = append(lines, line), append(signs, r.Sign), max(widest, look.Width(line))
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
	sign := string(r.Sign)
	first, rest := sign+" ", sign+" "
	if digits > 0 {
		rest = strings.Repeat(" ", digits+1) + rest
		first = rest
		if r.Number > 0 {
			first = p.Dim(fmt.Sprintf("%*d", digits, r.Number)) + rest[digits:]
		}
	}
	flow := look.Flow{Theme: p.Theme, Width: p.width - look.Width(rest), Verbatim: true}
	h.Line(r.Text, flow.Code)
	flow.Break()
	return hang(first, rest, flow.Take())
}
