package patch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/match"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

// Edits returns what hunks do to text, in order. A text that does not end in a
// newline still does not afterwards.
func Edits(text string, hunks []Hunk) ([]textfile.Edit, error) {
	open := text != "" && !strings.HasSuffix(text, "\n")
	if open {
		text += "\n"
	}
	s := newSeeker(text)
	var edits []textfile.Edit
	for i, h := range hunks {
		e, err := s.place(h)
		if err != nil {
			return nil, fmt.Errorf("hunk %d %w", i+1, err)
		}
		edits = append(edits, e)
	}
	// A hunk that appends may have come before others.
	slices.SortStableFunc(edits, func(a, b textfile.Edit) int { return cmp.Compare(a.Start, b.Start) })
	if open {
		edits = reopen(edits, len(text))
	}
	return edits, nil
}

// reopen takes back the newline that made a text size bytes long.
func reopen(edits []textfile.Edit, size int) []textfile.Edit {
	if len(edits) == 0 || edits[len(edits)-1].End < size {
		return edits
	}
	last, edits := edits[len(edits)-1], edits[:len(edits)-1]
	for len(edits) > 0 && edits[len(edits)-1].End == last.Start {
		before := edits[len(edits)-1]
		last.Start = before.Start
		last.New = before.New + last.New
		edits = edits[:len(edits)-1]
	}
	if last.Start > 0 {
		last.Start, last.New = last.Start-1, "\n"+last.New
	}
	last.End, last.New = size-1, strings.TrimSuffix(last.New, "\n")
	return append(edits, last)
}

// A seeker moves down a text, hunk by hunk.
type seeker struct {
	text    string
	lines   []string
	folded  []string // made when first needed
	offsets []int    // of each line, and of the end
	next    int      // the first line that no hunk has passed
}

func newSeeker(text string) *seeker {
	s := &seeker{text: text, lines: slices.Collect(strings.Lines(text)), offsets: []int{0}}
	for i, line := range s.lines {
		s.offsets = append(s.offsets, s.offsets[i]+len(line))
	}
	return s
}

func (s *seeker) foldedLines() []string {
	if s.folded == nil {
		s.folded = foldAll(s.lines)
	}
	return s.folded
}

func foldAll(lines []string) []string {
	folded := make([]string, len(lines))
	for i, line := range lines {
		folded[i] = match.Fold(line)
	}
	return folded
}

func (s *seeker) place(h Hunk) (textfile.Edit, error) {
	from, after, lost := s.next, s.next, ""
	for _, a := range h.Anchors {
		i := s.findAnchor(a, after)
		if i < 0 {
			lost = a
			break
		}
		from, after = i, i+1 // a hunk may quote its anchor again
	}
	quote, replacement := strings.Join(h.Old, ""), strings.Join(h.New, "")

	if len(h.Old) == 0 {
		if lost != "" {
			return textfile.Edit{}, fmt.Errorf("has the header @@ %.80s, which %w", lost, match.Missing(s.text, lost))
		}
		at := len(s.lines)
		if len(h.Anchors) > 0 && !h.AtEnd {
			at, s.next = after, after
		}
		return textfile.Edit{Start: s.offsets[at], End: s.offsets[at], New: replacement}, nil
	}

	if h.AtEnd {
		from = max(from, len(s.lines)-len(h.Old))
	}
	// The format gives an exact hunk to the first place that fits. One that
	// needed forgiving, in its lines or its header, must fit only one.
	places, near := find(s.lines, h.Old, from), false
	if len(places) == 0 {
		places, near = find(s.foldedLines(), foldAll(h.Old), from), true
	}
	switch {
	case len(places) == 0 && len(find(s.lines, h.Old, 0)) > 0:
		return textfile.Edit{}, errors.New("is out of place: its lines must come after the previous hunk and its @@ header, and last if it says " + endOfFile)
	case len(places) == 0:
		return textfile.Edit{}, match.Missing(s.text, quote)
	case len(places) > 1 && (near || lost != ""):
		for i := range places {
			places[i]++
		}
		return textfile.Edit{}, match.Ambiguous(places)
	}
	s.next = places[0] + len(h.Old)
	e := textfile.Edit{Start: s.offsets[places[0]], End: s.offsets[s.next], New: replacement}
	if near {
		var ok bool
		if e.New, ok = match.Adapt(s.text[e.Start:e.End], quote, replacement, true); !ok {
			return textfile.Edit{}, match.Missing(s.text, quote)
		}
	}
	return e, nil
}

// findAnchor returns the first line, from the given one on, that is the anchor,
// or failing that starts with it, or -1.
func (s *seeker) findAnchor(anchor string, from int) int {
	anchor = match.Fold(anchor)
	lines := s.foldedLines()[from:]
	i := slices.Index(lines, anchor+"\n")
	if i < 0 {
		i = slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, anchor) })
	}
	if i < 0 {
		return -1
	}
	return from + i
}

func find(lines, want []string, from int) (places []int) {
	for i := from; i+len(want) <= len(lines) && len(places) <= match.MaxPlaces; i++ {
		if slices.Equal(lines[i:i+len(want)], want) {
			places = append(places, i)
		}
	}
	return places
}
