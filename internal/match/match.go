// Package match finds the text that a model quoted, and explains when it cannot.
//
// Models misquote white space and punctuation, so a quote that is not in the
// text may still match: see [Fold]. Nothing looser is ever applied. Similarity
// only picks the lines that an error shows.
package match

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/internal/textfile"
)

// The ways in which a quote fails to name one place.
var (
	ErrMissing   = errors.New("was not found")
	ErrAmbiguous = errors.New("matches more than one place")
)

// Replace returns the edits that put replacement in the place of quote, which
// is not empty, and whether they rest on a near match. Without all, the quote
// must occur once. A near match must be the only one in either case.
func Replace(text, quote, replacement string, all bool) (edits []textfile.Edit, near bool, err error) {
	step := 1 // overlapping places are ambiguous too
	if all {
		step = len(quote)
	}
	places := occurrences(text, quote, step)
	if len(places) == 0 {
		edit, err := replaceNear(text, quote, replacement)
		if err != nil {
			return nil, false, err
		}
		return []textfile.Edit{edit}, true, nil
	}
	if len(places) > 1 && !all {
		return nil, false, ambiguous(text, places)
	}
	for _, at := range places {
		edits = append(edits, textfile.Edit{Start: at, End: at + len(quote), New: replacement})
	}
	return edits, false, nil
}

// MaxPlaces is the most places that one quote is followed to.
const MaxPlaces = 100_000

// occurrences stops one place after MaxPlaces.
func occurrences(text, quote string, step int) []int {
	var places []int
	for at := 0; at < len(text) && len(places) <= MaxPlaces; at += step {
		i := strings.Index(text[at:], quote)
		if i < 0 {
			break
		}
		at += i
		places = append(places, at)
	}
	return places
}

func replaceNear(text, quote, replacement string) (textfile.Edit, error) {
	folded, want := Fold(text), Fold(quote)
	if strings.TrimSpace(want) == "" {
		return textfile.Edit{}, Missing(text, quote)
	}
	// Folding drops the blanks around a quote, but they still say that it starts or ends a word.
	opens, closes := indent(quote) != "", endsBlank(quote)
	gap := func(i int) bool { return i < 0 || i >= len(folded) || folded[i] == ' ' || folded[i] == '\n' }
	places := slices.DeleteFunc(occurrences(folded, want, 1), func(at int) bool {
		end := at + len(want)
		return opens && !gap(at) && !gap(at-1) || closes && !gap(end-1) && !gap(end)
	})
	if len(places) == 0 {
		return textfile.Edit{}, Missing(text, quote)
	}
	if len(places) > 1 {
		return textfile.Edit{}, ambiguous(folded, places) // folding keeps line numbers
	}
	start, end := unfold(text, places[0], places[0]+len(want))
	if opens {
		start = len(strings.TrimRightFunc(text[:start], isBlank))
	}
	if closes {
		end += len(indent(text[end:]))
	}
	adapted, ok := Adapt(text[start:end], quote, replacement, start == 0 || text[start-1] == '\n')
	if !ok {
		return textfile.Edit{}, Missing(text, quote)
	}
	return textfile.Edit{Start: start, End: end, New: adapted}, nil
}

func ambiguous(text string, places []int) error {
	lines := make([]int, len(places))
	line, last := 1, 0
	for i, at := range places {
		line += strings.Count(text[last:at], "\n")
		lines[i], last = line, at
	}
	return Ambiguous(lines)
}

// Ambiguous returns an [ErrAmbiguous] for a quote that starts on each of lines.
func Ambiguous(lines []int) error {
	const shown = 10
	var list []string
	for _, line := range lines[:min(len(lines), shown)] {
		list = append(list, strconv.Itoa(line))
	}
	if len(lines) > shown {
		list = append(list, "…")
	}
	count := strconv.Itoa(len(lines))
	if len(lines) > MaxPlaces {
		count = fmt.Sprint("over ", MaxPlaces)
	}
	return fmt.Errorf("%w (%s, at lines %s)", ErrAmbiguous, count, strings.Join(list, ", "))
}
