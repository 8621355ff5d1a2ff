package match

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pawl-runtime/pawl/internal/textfile"
)

// Adapt takes the change from quote to replacement and makes it to found, which
// is what the quote nearly matched. So the model's slips do not reach the file:
// what it did not change stays as found, and new lines are indented as the file
// is. lineStart says whether found starts a line.
//
// Adapt fails if the quote's lines are nested differently from those found.
func Adapt(found, quote, replacement string, lineStart bool) (string, bool) {
	if Fold(found) != Fold(quote) {
		return "", false
	}
	have, quoted := strings.SplitAfter(found, "\n"), strings.SplitAfter(quote, "\n")
	skip := 0
	if !lineStart {
		skip = 1 // the first line's indentation is outside the quote
	}
	rule, ok := inferIndent(quoted[skip:], have[skip:])
	if !ok {
		return "", false
	}

	var out strings.Builder
	next := 0
	for _, e := range udiff.Lines(quote, replacement) {
		first := strings.Count(quote[:e.Start], "\n")
		removed, added := countLines(quote[e.Start:e.End]), countLines(e.New)
		out.WriteString(strings.Join(have[next:first], ""))
		next = first + removed
		i := first
		for line := range strings.Lines(e.New) {
			lead := indent(line)
			body := line[len(lead):]
			if removed == added {
				body = merge(have[i][len(indent(have[i])):], quoted[i][len(indent(quoted[i])):], body)
			}
			if (lineStart || out.Len() > 0) && line != "\n" {
				lead = rule.apply(lead)
			}
			out.WriteString(lead + body)
			i++
		}
	}
	out.WriteString(strings.Join(have[next:], ""))
	return out.String(), true
}

func countLines(s string) (n int) {
	for range strings.Lines(s) {
		n++
	}
	return n
}

// merge is Adapt within one line, after its indentation.
func merge(found, quote, replacement string) string {
	prefix, suffix := textfile.Shared(quote, replacement)
	head := strings.TrimRightFunc(quote[:prefix], isBlank)
	tail := strings.TrimLeftFunc(quote[len(quote)-suffix:], isBlank)
	all := len(Fold(found))
	_, headEnd := unfold(found, 0, len(Fold(head)))
	tailStart, _ := unfold(found, all-len(Fold(tail)), all)
	merged := found[:headEnd] + replacement[len(head):len(replacement)-len(tail)] + found[tailStart:]
	if Fold(merged) != Fold(replacement) {
		return replacement // the change cut through an ellipsis
	}
	return merged
}

// An indentRule turns the model's indentation into the file's: one level is
// respelled, and then all lines shift by the same amount.
type indentRule struct {
	from, to  string
	add, drop string
}

func (r indentRule) apply(lead string) string {
	lead = strings.ReplaceAll(lead, r.from, r.to)
	shared, _ := textfile.Shared(lead, r.drop)
	return r.add + lead[shared:]
}

// inferIndent returns the plainest rule that explains every line.
func inferIndent(quoted, have []string) (indentRule, bool) {
	const two, four, eight = "  ", "    ", "        "
	for _, level := range [][2]string{
		{"\t", "\t"}, {four, "\t"}, {two, "\t"}, {eight, "\t"}, {"\t", four}, {"\t", two}, {two, four}, {four, two},
	} {
		rule, shifted, fits := indentRule{from: level[0], to: level[1]}, false, true
		for i, line := range quoted {
			if strings.TrimSpace(line) == "" {
				continue
			}
			want := indent(have[i])
			if got := rule.apply(indent(line)); !shifted {
				shifted = true
				if extra, ok := strings.CutSuffix(want, got); ok {
					rule.add = extra
				} else if extra, ok := strings.CutSuffix(got, want); ok {
					rule.drop = extra
				}
			}
			fits = fits && rule.apply(indent(line)) == want
		}
		if fits {
			return rule, true
		}
	}
	return indentRule{}, false
}
