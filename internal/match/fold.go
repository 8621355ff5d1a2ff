package match

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Fold returns s without the differences that a near match forgives: white
// space at either end of a line is dropped, other runs of it become one space,
// and typographic quotes, dashes and ellipses become ASCII.
func Fold(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	for u := range units(s) {
		out.WriteString(u.folded)
	}
	return out.String()
}

// A unit is a character or a run of blanks, with what it folds to.
type unit struct {
	start, end int
	folded     string // never empty
}

func units(s string) iter.Seq[unit] {
	return func(yield func(unit) bool) {
		for start := 0; start < len(s); {
			r, n := utf8.DecodeRuneInString(s[start:])
			u := unit{start, start + n, s[start : start+n]}
			switch r {
			case '‘', '’', '‚', '‛':
				u.folded = "'"
			case '“', '”', '„', '‟':
				u.folded = `"`
			case '‐', '‑', '‒', '–', '—', '―', '−':
				u.folded = "-"
			case '…':
				u.folded = "..."
			}
			if isBlank(r) {
				u.end, u.folded = start+len(indent(s[start:])), " "
				if start == 0 || s[start-1] == '\n' || u.end == len(s) || s[u.end] == '\n' {
					start = u.end
					continue
				}
			}
			if !yield(u) {
				return
			}
			start = u.end
		}
	}
}

// unfold returns where the bytes from start to end of Fold(s) are in s.
func unfold(s string, start, end int) (from, to int) {
	from, at := len(s), 0
	for u := range units(s) {
		if at >= end {
			break
		}
		at += len(u.folded)
		if at > start {
			from, to = min(from, u.start), u.end
		}
	}
	return from, to
}

func isBlank(r rune) bool { return r != '\n' && unicode.IsSpace(r) }

// indent returns the blanks that s starts with.
func indent(s string) string { return s[:len(s)-len(strings.TrimLeftFunc(s, isBlank))] }

func endsBlank(s string) bool {
	r, _ := utf8.DecodeLastRuneInString(s)
	return isBlank(r)
}
